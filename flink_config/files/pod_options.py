"""The Flink options that add to a TaskManager's pod, in the shape of the fields that they add to."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from flink_config import keys
from flink_config.errors import InputError
from flink_config.files.model import Entry, FlinkConfig
from flink_config.files.pod_fields import Field
from flink_config.files.source import Source
from flink_config.files.tree import Node, parse_documents
from flink_config.lookup import current_name
from flink_config.values import parse_list, parse_map


@dataclass(frozen=True)
class PodOptions:
    source: Source
    config: FlinkConfig

    def variables(self) -> dict[str, Node]:
        return {name: field.node for name, field in self._under(keys.TASK_MANAGER_ENV).items()}

    def node_selector(self) -> dict[str, Field]:
        """Flink takes a map whole, or else one option for each of its keys."""
        if whole := self.field(keys.NODE_SELECTOR):
            return _as_map(_as_yaml(whole)).pairs()
        return self._under(keys.NODE_SELECTOR + ".")

    def tolerations(self) -> list[Field]:
        return [_as_map(item) for item in _as_list(self.field(keys.TOLERATIONS))]

    def pull_secrets(self) -> list[Field]:
        return _as_list(self.field(keys.PULL_SECRETS))

    def field(self, key: str) -> Field:
        if not (entry := self._entries.get(key)):
            return Field(self.source, Node("absent"), key)
        is_list = entry.trail and entry.trail[-1][2].kind == "list"
        return Field(self.source, entry.trail[-1][2] if is_list else _scalar(entry.value, entry.start), key)

    def _under(self, prefix: str) -> dict[str, Field]:
        return {key.removeprefix(prefix): self.field(key) for key in self._entries if key.startswith(prefix)}

    @cached_property
    def _entries(self) -> Mapping[str, Entry]:
        """Those that are in force."""
        written = ((current_name(entry.key), entry) for section in self.config.sections for entry in section.entries)
        return {key: entry for key, entry in written if self.config.options.get(key) == entry.value}


def _scalar(text: str, start: int) -> Node:
    return Node("scalar", start, text=text, style='"')


def _as_yaml(field: Field) -> Field:
    """Beside its own syntax, Flink reads a YAML list or map in a string."""
    if field.node.kind != "scalar" or not field.text().startswith(("[", "{")):
        return field
    try:
        return Field(field.source, parse_documents(field.source, field.text(), field.node.start)[0], field.key)
    except InputError:
        raise field.error("this starts like a YAML list or map, and is not one; check its brackets") from None


def _as_list(field: Field) -> list[Field]:
    field = _as_yaml(field)
    if field.node.kind != "scalar":
        return field.items()
    return [Field(field.source, _scalar(item, field.node.start), field.key) for item in parse_list(field.text())]


def _as_map(field: Field) -> Field:
    if field.node.kind != "scalar":
        return field
    start = field.node.start
    pairs = [(_scalar(name, start), _scalar(value, start)) for name, value in (field.parsed(parse_map) or {}).items()]
    return Field(field.source, Node("map", start, pairs=pairs), field.key)
