"""The smallest unit of an edit: one stretch of text replaced by another."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from flink_config.files.source import LINE_END, Source


class Splice(NamedTuple):
    start: int
    end: int
    text: str

    def applied_to(self, source: Source) -> Source:
        return replace(source, text=source.text[: self.start] + self.text + source.text[self.end :])


def add_line(source: Source, after: int, line: str) -> Splice:
    """A new line below the one that holds the offset `after`. A missing final line end stays missing."""
    end = LINE_END.search(source.text, after)
    if end is None:
        return Splice(len(source.text), len(source.text), source.newline + line)
    return Splice(end.end(), end.end(), line + end[0])


def drop_lines(source: Source, first: int, last: int) -> Splice:
    """Removes the lines from the one that holds the offset `first` to the one that holds `last`."""
    start, end = source.line_start(first), source.next_line_start(last)
    if end == len(source.text) and not source.text.endswith(("\n", "\r")):
        start = len(source.text[:start].removesuffix("\n").removesuffix("\r"))
    return Splice(start, end, "")


def indent_at(source: Source, offset: int) -> str:
    return " " * (offset - source.line_start(offset))


def shared_parts(left: str, right: str) -> int:
    """How many leading parts two dotted keys have in common."""
    pairs = list(zip(left.split("."), right.split("."), strict=False))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))
