"""Where a new setting goes."""

from __future__ import annotations

from collections.abc import Sequence

from flink_config.edit.splice import shared_parts
from flink_config.files.source import Source


def best_neighbour(source: Source, key: str, neighbours: Sequence[tuple[str, int]]) -> int:
    """The offset below which to add `key`, from (key, offset of its end) of the settings there are.

    It goes below the last of its closest relatives. A last line with no line end is avoided: it would change too.
    """

    def merit(neighbour: tuple[str, int]) -> tuple[bool, int, int]:
        name, end = neighbour
        return source.line_at(end) < source.line_at(len(source.text)), shared_parts(name, key), end

    return max(neighbours, key=merit)[1]
