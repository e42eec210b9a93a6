"""Edits to settings in a YAML map, made in the text so that nothing else moves."""

from __future__ import annotations

import re

from flink_config.edit.placement import best_neighbour
from flink_config.edit.quoting import yaml_scalar
from flink_config.edit.splice import Splice, add_line, drop_lines, indent_at
from flink_config.files.model import Entry, Section
from flink_config.files.source import Source
from flink_config.files.tree import Node
from flink_config.values import parse_list

_COLON = re.compile(r"\s*:?")
_COMMENT = re.compile(r"(?:\r\n|\r|\n)[ \t]*#[^\r\n]*|[ \t]+#[^\r\n]*")
_COMMENT_LINE = re.compile(r"(?<=[\r\n])[ \t]*#[^\r\n]*(?:\r\n|\r|\n)")
_NEXT_COMMA = re.compile(r"(?P<gap>(?:\s|#[^\r\n]*+)*+)(?P<comma>,)[ \t]*")
_ENDS_LINE = re.compile(r"[ \t]*(?:#[^\r\n]*)?[\r\n]")


def replace_value(source: Source, section: Section, entry: Entry, value: str) -> Splice:
    _, name, node = entry.trail[-1]
    text = yaml_scalar(value, node.style, strings_only=section.strings_only)
    if node.kind == "list" and node.style == "flow" and not section.strings_only:
        text = f"[{', '.join(map(yaml_scalar, parse_list(value)))}]"
    start, end = node.span[0], _end(source, name, node)
    on_several_lines = source.line_at(end) != source.line_at(name.end)
    if start != node.span[1] and not on_several_lines:
        return Splice(start, end, text)
    # The comments above a value, and between the items of a list, stay.
    comments = "".join(_COMMENT.findall(source.text, name.end, start if node.kind == "scalar" else end))
    if comments and not _ENDS_LINE.match(source.text + "\n", end):
        comments += source.newline + indent_at(source, name.start)
    return Splice(name.end, end, f": {text}{comments}")


def remove(source: Source, section: Section, entry: Entry) -> Splice:
    # A map that is left with no keys would be a null, so it goes too.
    depth = len(entry.trail) - 1
    while depth > 0 and len(entry.trail[depth][0].pairs) == 1:
        depth -= 1
    parent, name, node = entry.trail[depth]
    end = _end(source, name, node)
    if parent.style == "flow":
        return _remove_from_flow(source, parent, name, end)
    dropped = drop_lines(source, name.start, end)
    if node.kind == "scalar":
        return dropped
    # A comment on a line of its own may be about anything, so it outlives the lines around it.
    return dropped._replace(text="".join(_COMMENT_LINE.findall(source.text, name.start, end)))


def _remove_from_flow(source: Source, parent: Node, name: Node, end: int) -> Splice:
    """Takes out the pair and one comma. If that empties a line, the line goes too, with its own comment."""
    text, start = source.text, name.start
    index = next((i for i, pair in enumerate(parent.pairs) if pair[0] is name), 0)
    comma = _NEXT_COMMA.match(text, end)
    if comma and source.line_at(comma.end() - 1) == source.line_at(end):
        end = comma.end()
    elif comma:
        return Splice(start, comma.end(), comma["gap"])
    if not text[source.line_start(start) : start].strip() and _ENDS_LINE.match(text, end):
        start, end, _ = drop_lines(source, start, end)
    elif comma and _ENDS_LINE.match(text, end):
        start, end = len(text[:start].rstrip(" ")), comma.end("comma")
    if comma or index == 0:
        return Splice(start, end, "")
    # JSON allows no comma after what is now the last pair.
    earlier = _NEXT_COMMA.match(text, _end(source, *parent.pairs[index - 1]))
    assert earlier
    between = text[earlier.end("comma") : start]
    return Splice(earlier.start("comma"), end, between if between.strip(" \t") else "")


def add(source: Source, section: Section, key: str, value: str) -> Splice:
    text = yaml_scalar(value, '"' if section.strings_only else "")
    if section.root is None:
        return _add_first(source, section, f"{key}: {text}")
    parent, rest = _deepest_map(section.root, key)
    if parent.style == "flow":
        return _add_to_flow(source, section, parent, rest, text)
    indent = indent_at(source, parent.pairs[0][0].start)
    return add_line(source, _place_in(source, section, parent, rest), f"{indent}{rest}: {text}")


def _place_in(source: Source, section: Section, parent: Node, key: str) -> int:
    neighbours = [(name.text, _end(source, name, node)) for name, node in parent.pairs]
    return best_neighbour(source, section, key, neighbours, parent.pairs[0][0].start)


def _deepest_map(parent: Node, key: str) -> tuple[Node, str]:
    """The innermost existing map that the key belongs in, and the rest of the key."""
    for name, node in sorted(parent.pairs, key=lambda pair: -len(pair[0].text)):
        if node.pairs and not node.alias_span and key.startswith(name.text + "."):
            return _deepest_map(node, key.removeprefix(name.text + "."))
    return parent, key


def _add_to_flow(source: Source, section: Section, parent: Node, key: str, text: str) -> Splice:
    # A quoted key shows that this may be JSON, which must stay JSON.
    quote = '"' if parent.pairs and parent.pairs[0][0].style == '"' else ""
    if not parent.pairs:
        return Splice(parent.end - 1, parent.end - 1, f"{key}: {text}")
    setting, (last, value) = f"{quote}{key}{quote}: {text}", parent.pairs[-1]
    # Below the opening brace or a comma, a line of its own leaves every other line and comment as it is.
    commas = ((name.text, _NEXT_COMMA.match(source.text, _end(source, name, node))) for name, node in parent.pairs)
    places = [("", parent.start + 1), *((name, comma.end("comma")) for name, comma in commas if comma)]
    if places := [place for place in places if _ENDS_LINE.match(source.text, place[1])]:
        line = source.line_text(last.start)
        indent = line[: len(line) - len(line.lstrip(" "))]
        return add_line(source, best_neighbour(source, section, key, places), f"{indent}{setting},")
    end = _end(source, last, value)
    return Splice(end, end, f", {setting}")


def _add_first(source: Source, section: Section, setting: str) -> Splice:
    """The first setting, where the map that holds them is absent or has no value."""
    if section.home is None:
        return add_line(source, len(source.text[: section.span[1]].rstrip()), section.indent + setting)
    parent, holder = section.home
    if parent.style == "flow":
        return _add_to_flow(source, section, parent, holder, f"{{{setting}}}")
    indent = indent_at(source, parent.pairs[0][0].start)
    below = f"{source.newline}{indent}{indent or '  '}{setting}"
    for name, node in parent.pairs:
        if name.text == holder and node.text:
            return Splice(name.end, node.end, f":{below}")
        if name.text == holder:
            return add_line(source, name.end, below.removeprefix(source.newline))
    return add_line(source, _place_in(source, section, parent, holder), f"{indent}{holder}:{below}")


def _end(source: Source, name: Node, node: Node) -> int:
    """Where a pair's own text ends, before any comment or blank line that the parser counts in."""
    if node.alias_span or node.style == "flow":
        return node.span[1]
    if node.pairs:
        return _end(source, *node.pairs[-1])
    if node.items and (node.items[-1].pairs or node.items[-1].text):
        return _end(source, name, node.items[-1])
    if node.start == node.end:
        colon = _COLON.match(source.text, name.end)
        return colon.end() if colon else name.end
    return len(source.text[: node.end].rstrip())
