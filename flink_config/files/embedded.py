"""Settings that stand inside another file's string, command line or environment."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from flink_config.errors import InputError
from flink_config.files.model import Entry, Section
from flink_config.files.source import Source
from flink_config.files.tree import Node

SectionReader = Callable[[Source, str, int], Section]

_BLOCK_HEADER = re.compile(r"(?:[&!]\S*\s+)*\|")
_DYNAMIC_OPTION = re.compile(r"""(?:^|\s)["']?-D\s*([\w.-]+)=["']?([^\s"']*)""")


def embedded_section(source: Source, node: Node, read: SectionReader) -> Section:
    """The settings in a YAML string. Only a `|` block maps line for line onto the file, and can be edited."""
    if node and node.kind != "scalar":
        raise source.error("expected a block of text here; put `|` after the colon", node.start)
    header = _BLOCK_HEADER.match(source.text, node.start) if node.style == "|" else None
    if header and node.text.strip():
        start = source.next_line_start(header.end() - 1)
        indent = re.search(r"(?m)(?:^|\r)( *)[^ \r\n]", source.text[start : node.end])
        assert indent
        # The parser's end can lie past comments that follow the block.
        body = re.compile(rf"(?:(?:{indent[1]}[^\r\n]*| *)(?:\r\n|\r|\n|\Z))*").match(source.text, start, node.end)
        assert body
        section = read(source, body[0], start)
        section.indent = indent[1]
        return section

    line = source.line_at(node.start)
    try:
        section = read(Source(source.path, node.text), node.text, 0)
    except InputError as error:
        raise source.error(error.message, node.start, error.key) from None
    return Section(
        "fixed",
        [Entry(entry.key, entry.value, node.start) for entry in section.entries],
        [replace(finding, line=line) for finding in section.findings],
        span=node.span,
        obstacle=("these settings are in a quoted or folded string; rewrite it as a `|` block, one setting a line"),
    )


def command_words(*commands: Node) -> list[Node]:
    """The scalars of commands that may each be a string or a list."""
    return [word for command in commands for word in (command.items or [command]) if word.value]


def runs(role: str, words: list[Node]) -> bool:
    """Whether a container's command starts that Flink process."""
    return any(re.search(rf"(?<![\w.=-])(?:{role})(?:\.sh)?(?![\w.:=-])", word.text) for word in words)


def command_section(words: list[Node]) -> Section:
    """`-D key=value` arguments, which beat every file."""
    entries = []
    for before, word in zip([None, *words], words, strict=False):
        text = "-D" + word.text if before and before.text == "-D" else word.text
        entries += [Entry(key, value, word.start) for key, value in _DYNAMIC_OPTION.findall(text)]
    obstacle = "this key is set with -D on the command line; move it to the other settings"
    return Section("fixed", entries, obstacle=obstacle)
