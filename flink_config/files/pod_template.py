"""The TaskManager's pod template, as Flink's operator merges it from a FlinkDeployment's two."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest

from flink_config.files.tree import Node

MAIN_CONTAINER = "flink-main-container"
_ABSENT = Node("absent")


def merged(common: Node, own: Node, *, by_name: bool) -> Node:
    """Maps merge by key, and `own` wins. Lists merge by position, or by name if asked and every item has one."""
    if common.kind == own.kind == "map":
        names = {name.text: name for node in (common, own) for name, _ in node.merged_pairs()}
        first, second = ({name.text: value for name, value in node.merged_pairs()} for node in (common, own))
        pairs = [
            (name, merged(first.get(text, _ABSENT), second.get(text, _ABSENT), by_name=by_name))
            for text, name in names.items()
        ]
        return replace(own, pairs=pairs)
    if common.kind == own.kind == "list":
        # Of two plain values at one position, the operator keeps the common one.
        items = [
            one if one.kind == "scalar" else merged(one, other, by_name=by_name)
            for one, other in _partners(common.items, own.items, by_name=by_name)
        ]
        return replace(own, items=items)
    return own or common


def _partners(common: list[Node], own: list[Node], *, by_name: bool) -> list[tuple[Node, Node]]:
    if not (by_name and own and all(item.get("name") for item in (*common, *own))):
        return list(zip_longest(common, own, fillvalue=_ABSENT))
    first, second = ({item.get("name").text: item for item in items} for items in (common, own))
    return [(first.get(name, _ABSENT), second.get(name, _ABSENT)) for name in first | second]
