"""The input of one table, as JSON templates that the helper jar fills.

All tables share one log. A table with `share` s has its row k at position k / s, and event time follows the
position, not the wall clock, so it continues where the state build ended however long ago that was.

A feed file has a header line, then templates that are used in turn. In a template, tabs set the slots apart
from the text; JSON never holds a raw tab.
"""

import re
import zlib
from dataclasses import dataclass, replace

EPOCH_MS = 1_704_067_200_000  # a midnight, so that windows start with the log


@dataclass(frozen=True)
class Feed:
    share: float
    templates: tuple[str, ...]
    event_ms_per_position: float = 1.0
    first_position: int = 0

    def walking_until(self, position: int) -> "Feed":
        """With keys drawn by their skew from `position` on, even those that the build had no room to walk."""
        rows = int(position * self.share)

        def shortened(slot: re.Match[str]) -> str:
            return f"{slot[1]}{min(rows, int(slot[2]))}"

        return replace(self, templates=tuple(re.sub(r"(\tkey \S+ \S+ )(\d+)", shortened, t) for t in self.templates))

    def render(self, name: str) -> str:
        seed = zlib.crc32(name.encode()) << 30
        header = f"{self.share!r} {self.first_position} {EPOCH_MS} {self.event_ms_per_position!r} {seed}"
        return "\n".join([header, *self.templates]) + "\n"


def _slot(*words: object) -> str:
    return "\t" + " ".join(map(str, words)) + "\t"


def _power(skew: float) -> float:
    # count * u ** power, for uniform u, has a density that falls as rank ** -skew: Zipf's law.
    return 1 / (1 - skew)


def row() -> str:
    """The row's number."""
    return _slot("row")


def recent(span: int, skew: float) -> str:
    """The number of one of the last `span` rows. Skew favours the newest."""
    return _slot("recent", span, _power(skew))


def key(count: int, skew: float, walk: int = 0) -> str:
    """One of `count` keys. The first `walk` rows take one key after the other, to fill the state quickly."""
    return _slot("key", count, _power(skew), walk)


def text(length: int, compressibility: float, *, of_key: bool = False) -> str:
    """Text of which the share `compressibility` is a repeated pattern. `of_key` ties it to the key before it."""
    return _slot("text", length, round(length * (1 - compressibility)), int(of_key))


def late(share: float, by_ms: int) -> str:
    """Prints nothing, and sets back the times after it in a share of the rows."""
    return _slot("late", share, by_ms)


def epoch(unit_ms: int = 1, offset_ms: int = 0) -> str:
    """The event time as a number."""
    return _slot("epoch", offset_ms, unit_ms)


def clock(offset_ms: int = 0) -> str:
    """The event time as SQL writes it."""
    return _slot("clock", offset_ms)
