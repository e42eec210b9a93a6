"""What a sample tells about each column: which values repeat, how keys are skewed, and how text compresses."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from objectives.workloads.sql.data.key_links import KeyLinks
from objectives.workloads.sql.data.pieces import Pieces
from objectives.workloads.sql.data.samples import Sample, parsed_json
from objectives.workloads.sql.query.expressions import Column, Step
from objectives.workloads.sql.settings import ColumnSettings
from objectives.workloads.sql.tables import DataType, Table

# A key with so few values, nearly all seen more than once, is a category such as a country: it has no others.
_MOST_CATEGORIES, _MOST_SEEN_ONCE = 256, 0.1
_LEAST_REPEATS = 20
_BLOCK_BYTES = 16 * 1024  # RocksDB compresses blocks of 4 to 32 KiB
_SHORTEST_TEXT = 12
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Texture:
    """Generated text with these arguments compresses as the sample's does."""

    compressibility: float
    letters: int = 64


@dataclass
class Learnt:
    keys: dict[Column, ColumnSettings] = field(default_factory=dict)  # a category has `values`; other keys grow
    own_values: dict[Column, list[Any]] = field(default_factory=dict)  # of each key that does not grow
    textures: dict[Column, Texture] = field(default_factory=dict)
    # Text that the sample has once stands for new text in each row. Values that repeat stay, with their shares.
    seen_once: dict[Column, set[str]] = field(default_factory=dict)

    def grows(self, column: Column) -> bool:
        return column in self.keys and not self.keys[column].values


def learn(
    samples: Mapping[str, tuple[Table, Sample]],
    links: KeyLinks,
    pieces: Pieces,
    inspected: Collection[Column],
    *,
    must_grow: bool,
) -> Learnt:
    """`inspected` columns keep their text, because the query looks into it. With `must_grow`, some key does."""
    values: dict[Column, list[Any]] = defaultdict(list)
    for feed, (table, sample) in samples.items():
        for _, row in sample.rows:
            for column, value in _leaves(Column(feed, ()), DataType("ROW", children=table.columns), row, pieces):
                values[column].append(value)
    counts = {column: Counter(map(str, seen)) for column, seen in values.items()}
    keys = [column for column in links.columns if column in values]
    categories = {links.equal[each]: each for each in keys if _is_category(counts[each])}
    if must_grow and categories and all(links.equal[each] in categories for each in links.columns):
        del categories[max(categories, key=lambda group: len(counts[categories[group]]))]

    learnt = Learnt()
    for column, seen in values.items():
        texts = [each for each in seen if isinstance(each, str) and len(each) >= _SHORTEST_TEXT]
        if (category := categories.get(links.equal[column])) and column in keys:
            learnt.keys[column] = ColumnSettings(values=tuple(values[category]))
            learnt.own_values[column] = seen
        elif column in keys:
            length = round(statistics.fmean(len(str(each).encode()) for each in seen))
            learnt.keys[column] = ColumnSettings(skew=skew_of(list(map(str, seen))), length=length)
            learnt.textures[column] = texture_of(list(dict.fromkeys(texts)))
        elif column not in inspected and (once := [each for each in texts if counts[column][each] == 1]):
            learnt.seen_once[column], learnt.textures[column] = set(once), texture_of(once)
    return learnt


def _leaves(column: Column, kind: DataType | None, value: Any, pieces: Pieces) -> Iterator[tuple[Column, Any]]:
    """`kind` is None inside a string of JSON."""
    if kind and isinstance(value, str) and pieces.holds_json(column):
        kind, value = None, parsed_json(value)
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            step = {"ROW": "field", "MAP": "item", "ARRAY": "element"}.get(kind.root, "") if kind else "json"
            inner_kind = kind and kind.children.get({"field": str(name), "item": "1"}.get(step, "0"))
            yield from _leaves(pieces.inner(column, Step(step, name)), inner_kind, inner, pieces)
    elif value not in (None, ""):
        yield column, value


def _is_category(counts: Counter[str]) -> bool:
    once = sum(count == 1 for count in counts.values())
    return len(counts) <= _MOST_CATEGORIES and once <= _MOST_SEEN_ONCE * counts.total()


def skew_of(keys: Sequence[str]) -> float | None:
    """Zipf's exponent, from the share of the hottest tenth. None where too few keys repeat to tell.

    One half of the rows ranks the keys and the other counts them, or luck would pass for skew.
    """
    ranked = [key for key, _ in Counter(keys[::2]).most_common()]
    known, hottest = set(ranked), set(ranked[: math.ceil(len(ranked) / 10)])
    repeats = [key in hottest for key in keys[1::2] if key in known]
    if len(repeats) < _LEAST_REPEATS or len(hottest) == len(known):
        return None
    exponent = 1 - math.log(max(1, sum(repeats)) / len(repeats)) / math.log(len(hottest) / len(known))
    return round(min(0.95, max(0.0, exponent)), 2)


def texture_of(texts: Sequence[str]) -> Texture:
    """LZ4 gains from repeats alone, and Zstandard also from a small alphabet, so the two tell these apart."""
    import pyarrow  # it takes a moment, and only a sample needs it

    data = "".join(texts).encode(errors="replace")[:_MOST_BYTES]
    blocks = [data[start : start + _BLOCK_BYTES] for start in range(0, len(data), _BLOCK_BYTES)]
    if not blocks:
        return Texture(0.0)
    lz4, zstd = (
        sum(len(pyarrow.compress(block, codec)) for block in blocks) / len(data) for codec in ("lz4_raw", "zstd")
    )
    random_share = min(1.0, max(lz4, zstd * 8 / 6))  # a letter carries six bits at most
    return Texture(round(1 - random_share, 3), min(64, max(16, math.ceil(2 ** min(6, 8 * zstd / random_share)))))
