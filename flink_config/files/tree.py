"""YAML as a tree of strings that remembers where each node stands in the text."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from flink_config.errors import InputError
from flink_config.files.source import MAX_FILE_BYTES, NO_BREAK_SPACE_FIX, Source
from flink_config.files.templates import UNRENDERED, first_template_offset

MAX_DEPTH = 50
MAX_NODES = 100_000
MAX_CHARACTERS = 4 * MAX_FILE_BYTES


@dataclass
class Node:
    """A scalar, list or map. Looking into something that is absent gives a node that is false."""

    kind: Literal["scalar", "list", "map", "absent"]
    start: int = 0
    end: int = 0
    text: str = ""
    style: str = ""  # A scalar's quote or block sign, or "flow" for a collection in brackets.
    items: list[Node] = field(default_factory=list)
    pairs: list[tuple[Node, Node]] = field(default_factory=list)
    alias_span: tuple[int, int] | None = None
    size: int = 1  # Nodes, with aliases expanded.
    characters: int = 0  # Of all its text, likewise.
    height: int = 1

    def __bool__(self) -> bool:
        is_null = self.kind == "scalar" and not self.style and self.text in ("", "~", "null", "Null", "NULL")
        return self.kind != "absent" and not is_null

    def get(self, *path: str) -> Node:
        node = self
        for name in path:
            node = next((v for k, v in reversed(node.merged_pairs()) if k.text == name), Node("absent"))
        return node

    def merged_pairs(self) -> list[tuple[Node, Node]]:
        """The pairs, after those that `<<` merges in and they do not override."""
        own = [pair for pair in self.pairs if pair[0].text != "<<"]
        seen = {key.text for key, _ in own}
        merged = []
        for key, value in self.pairs:
            for other in (value.items or [value]) if key.text == "<<" else ():
                fresh = [pair for pair in other.merged_pairs() if pair[0].text not in seen]
                seen.update(name.text for name, _ in fresh)
                merged += fresh
        return merged + own

    @property
    def value(self) -> str | None:
        return self.text if self and self.kind == "scalar" else None

    @property
    def span(self) -> tuple[int, int]:
        """Where the node is written: for an alias, the alias and not what it stands for."""
        return self.alias_span or (self.start, self.end)


def parse_documents(source: Source, text: str | None = None, offset: int = 0) -> list[Node]:
    """The documents of the file, or of `text`, which stands at `offset` in it."""
    text = source.text if text is None else text
    builder = _Builder(source, YAML(typ="safe", pure=True).parse(text), offset)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return [document for document in builder.documents() if document]
    # The parser asserts on a %YAML version that it does not know.
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise _syntax_error(source, text, offset, error) from None


def _syntax_error(source: Source, text: str, offset: int, error: Exception) -> InputError:
    """The parser's own message quotes the line, which may hold a secret, so only its place is used."""
    if (template := first_template_offset(text)) is not None:
        return source.error(UNRENDERED, offset + template)
    mark = getattr(error, "problem_mark", None)
    if "scanning" in (getattr(error, "context", None) or ""):
        mark = getattr(error, "context_mark", None) or mark
    index = mark.index if mark else getattr(error, "position", 0)
    line = source.line_text(offset + index)
    no_break = re.search("[:-]\u00a0|^ *\u00a0", text, re.MULTILINE)
    if no_break and no_break.start() <= index + len(line):
        index, fix = no_break.start(), NO_BREAK_SPACE_FIX
    elif line.startswith("```"):
        fix = "remove the Markdown fence"
    elif "\t" in line:
        fix = "replace the tab with spaces"
    elif odd := next((c for c in line.rstrip("\r\n") if not c.isprintable()), None):
        fix = f"remove the invisible character U+{ord(odd):04X}"
    else:
        fix = "check the indentation, the quotes and the space after the colon, here and on the line above"
    return source.error(f"not valid YAML; {fix}", offset + index)


class _Builder:
    def __init__(self, source: Source, stream: Iterator[Any], offset: int) -> None:
        self.source, self.stream, self.offset = source, stream, offset
        self.anchors: dict[str, Node] = {}
        self.nodes = self.characters = 0

    def documents(self) -> Iterator[Node]:
        for event in self.stream:
            if isinstance(event, events.DocumentStartEvent):
                self.anchors = {}
                yield self.node(next(self.stream), 1)

    def node(self, event: Any, depth: int) -> Node:
        start, end = self.offset + event.start_mark.index, self.offset + event.end_mark.index
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.source.error("this alias has no anchor before it; quote a value that starts with *", start)
            node = replace(self.anchors[event.anchor], alias_span=(start, end))
            self.count(node.size, depth + node.height, start)
            self.characters += node.characters
            if self.characters > MAX_CHARACTERS:
                message = f"the YAML's aliases expand to more than {MAX_CHARACTERS:,} characters; use fewer of them"
                raise self.source.error(message, start)
            return node
        self.count(1, depth, start)
        if isinstance(event, events.ScalarEvent):
            node = Node("scalar", start, end, event.value, event.style or "", characters=len(event.value))
        else:
            node = self.collection(event, start, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def collection(self, opening: Any, start: int, depth: int) -> Node:
        children = []
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            children.append(self.node(event, depth + 1))
        is_map = isinstance(opening, events.MappingStartEvent)
        node = Node("map" if is_map else "list", start, style="flow" if opening.flow_style else "")
        node.end = self.offset + event.end_mark.index if opening.flow_style else children[-1].span[1]
        node.size += sum(child.size for child in children)
        node.characters = sum(child.characters for child in children)
        node.height += max((child.height for child in children), default=0)
        if not is_map:
            node.items = children
            return node
        node.pairs = list(zip(children[::2], children[1::2], strict=True))
        # {{ .Values.x }} happens to be valid YAML: a map whose key is a map.
        if any(key.kind == "map" for key, _ in node.pairs):
            raise self.source.error(UNRENDERED, start)
        return node

    def count(self, nodes: int, depth: int, offset: int) -> None:
        self.nodes += nodes
        if depth > MAX_DEPTH or self.nodes > MAX_NODES:
            raise self.source.error(
                f"the YAML is nested deeper than {MAX_DEPTH} levels or expands to more than "
                f"{MAX_NODES:,} values; "
                "give a file with the Flink job's part only",
                offset,
            )
