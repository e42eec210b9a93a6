"""The input of one table, as JSON templates that the helper jar fills.

All tables share one log. A table with `share` s has its row k at position k / s, and event time follows the
position, not the wall clock, so it continues where the state build ended however long ago that was.

A feed file has a header line, then templates. In a template, tabs set the slots apart from the text; JSON never
holds a raw tab. A table's rows take its `roles` in turn, such as an order and then a payment. Each role has the same
number of templates, which follow each other, and a row takes one of them at random.
"""

import base64
import zlib
from dataclasses import astuple, dataclass

EPOCH_MS = 1_704_067_200_000  # a midnight, so that windows start with the log
STILL_BUILDING = 10**15  # stands for the position at which the build ends, while that is not known
NEW_KEY_SHARE = 0.9  # of the rows that build the state; the others repeat a key
SQL_TIME = "yyyy-MM-dd HH:mm:ss.SSS"


@dataclass(frozen=True)
class Changes:
    """Makes a feed a change log. Its first rows insert `keys` keys; zero is as many as the build has rows."""

    retracts: bool  # an update comes with the row that it replaces
    keys: int
    power: float
    updates: float
    deletes: float


@dataclass(frozen=True)
class Feed:
    share: float
    templates: tuple[str, ...]
    event_ms_per_position: float = 1.0
    first_position: int = 0
    start_ms: int = EPOCH_MS
    roles: int = 1
    changes: Changes | None = None

    def render(self, name: str) -> str:
        seed = zlib.crc32(name.encode()) << 30
        header: list[float] = [self.share, self.first_position, self.start_ms, self.event_ms_per_position, seed]
        if self.roles > 1 or self.changes:
            header += [self.roles, *map(float, astuple(self.changes) if self.changes else ())]
        return "\n".join([" ".join(map(repr, header)), *self.templates]) + "\n"


def _slot(*words: object) -> str:
    return "\t" + " ".join(map(str, words)) + "\t"


def power(skew: float) -> float:
    # count * u ** power, for uniform u, has a density that falls as rank ** -skew: Zipf's law.
    return 1 / (1 - skew)


def row() -> str:
    """The row's number."""
    return _slot("row")


def recent(span: int, skew: float) -> str:
    """The number of one of the last `span` rows. Skew favours the newest."""
    return _slot("recent", span, power(skew))


def key(count: int, skew: float, walk: int = 0) -> str:
    """One of `count` keys. The first `walk` rows take one key after the other, to fill the state quickly."""
    return _slot("key", count, power(skew), walk)


def fixed(draw: int, naming: int, count: int, skew: float, per_row: float = 0, reach: float = 1) -> str:
    """Chooses one of `count` keys for the `number` after it. Zero is as many as the build has brought.

    Columns with one `draw` choose alike in a row, and those with one `naming` then give the same number. While the
    state is built, `per_row` keys a row are taken one after the other. A `reach` over 1 adds keys that others lack.
    """
    return _slot("fixed", draw, naming, count, power(skew), per_row, reach)


def moving(draw: int, per_row: float, behind: int, span: int, skew: float) -> str:
    """Chooses among keys of which each row brings `per_row` new ones: one of `span`, `behind` the newest."""
    return _slot("moving", draw, per_row, behind, span, power(skew))


def changing(naming: int, count: int) -> str:
    """Chooses the key that a change log's row is about."""
    return _slot("changing", naming, count)


def number(different: int, first: int, step: int = 1) -> str:
    """Prints the chosen key as one of so many `different` numbers."""
    return _slot("number", different, first, step)


def between(low: int, high: int, decimals: int) -> str:
    """Any number from `low` to `high`, which count in units of the last decimal."""
    return _slot("between", low, high, decimals)


def text(length: int, compressibility: float, *, of_key: bool = False, letters: int = 64) -> str:
    """Text of which the share `compressibility` is a repeated pattern. `of_key` ties it to the key before it."""
    return _slot("text", length, round(length * (1 - compressibility)), int(of_key), *[letters] * (letters != 64))


def late(share: float, by_ms: int) -> str:
    """Prints nothing, and sets back the times after it in a share of the rows."""
    return _slot("late", share, by_ms)


def epoch(unit_ms: int = 1, offset_ms: int = 0) -> str:
    """The event time as a number."""
    return _slot("epoch", offset_ms, unit_ms)


def clock(pattern: str = SQL_TIME, offset_ms: int = 0) -> str:
    """The event time in a pattern of Java's DateTimeFormatter."""
    return _slot("clock", base64.b64encode(pattern.encode()).decode(), offset_ms)
