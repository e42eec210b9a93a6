"""Edits to settings that are written one to a line."""

from __future__ import annotations

from flink_config.edit.placement import best_neighbour
from flink_config.edit.splice import Splice, add_line, drop_lines
from flink_config.files.line_syntax import PROPERTIES_PREFIX
from flink_config.files.model import Entry, Section
from flink_config.files.source import Source


def replace_value(source: Source, section: Section, entry: Entry, value: str) -> Splice:
    return Splice(*entry.value_span, value)


def remove(source: Source, section: Section, entry: Entry) -> Splice:
    if source.text[source.line_start(entry.start) : entry.start].strip() == PROPERTIES_PREFIX:
        return Splice(entry.start, entry.value_span[1], "")
    return drop_lines(source, entry.start, entry.start)


def add(source: Source, section: Section, key: str, value: str) -> Splice:
    neighbours = [(entry.key, entry.value_span[1]) for entry in section.entries]
    last = len(source.text[: section.span[1]].rstrip())
    after = best_neighbour(source, section, key, neighbours, section.entries[0].start) if neighbours else last
    return add_line(source, after, f"{section.indent}{key}: {value}")
