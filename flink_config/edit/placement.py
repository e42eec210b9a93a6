"""Where a new setting goes."""

from __future__ import annotations

from collections.abc import Sequence

from flink_config.edit.harmless import harmless_lines, is_frame
from flink_config.edit.splice import shared_parts
from flink_config.files.model import Section
from flink_config.files.source import Source


def best_neighbour(
    source: Source, section: Section, key: str, neighbours: Sequence[tuple[str, int]], first: int = 0
) -> int:
    """The offset below which to add `key`, from (key, offset of its end) of the settings there are.

    It goes below the last of its closest relatives, among the places where a diff may show the next line, which
    `git apply` needs. That may be above the setting that starts at `first`. A last line with no line end is avoided:
    it would change too.
    """
    harmless, top = harmless_lines(source, [section]), source.line_start(first)
    if top and not source.text[top:first].strip() and is_frame(source.line_text(top - 1)):
        neighbours = [("", source.line_start(top - 1)), *neighbours]

    def merit(neighbour: tuple[str, int]) -> tuple[bool, bool, bool, int, int]:
        name, end = neighbour
        has_line_end = source.line_at(end) < source.line_at(len(source.text))
        above, below = source.line_text(end), source.line_text(source.next_line_start(end))
        suits_git = (not below or below in harmless) and any(
            line in harmless and any(map(str.isalnum, line)) for line in (above, below)
        )
        return has_line_end, suits_git, suits_git or above in harmless, shared_parts(name, key), end

    return max(neighbours, key=merit)[1]
