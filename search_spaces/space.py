"""A search space: knobs on top of a baseline, and the Flink options of a point in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from flink_config import keys
from flink_config.budget import budget_mode, left_idle
from flink_config.memory import split_memory
from flink_config.options import effective
from flink_config.sizes import MIB, format_size, parse_size
from search_spaces.backends import on_rocksdb
from search_spaces.knob import Knob, Value
from search_spaces.presets import OVERHEAD
from search_spaces.size import Reserves

# With either of these, Flink derives the split from the inside out, and a fraction no longer moves the heap.
_INNER_SIZES = (keys.TASK_HEAP, keys.FLINK_SIZE)
CANCELLED_BY = {
    keys.PROCESS_SIZE: _INNER_SIZES,
    keys.MANAGED_FRACTION: (keys.MANAGED_SIZE, keys.FIXED_PER_SLOT, keys.USE_MANAGED, *_INNER_SIZES),
    OVERHEAD + "fraction": (OVERHEAD + "min", OVERHEAD + "max", *_INNER_SIZES),
    keys.WRITE_BUFFER_RATIO: (keys.USE_MANAGED,),
    keys.HIGH_PRIORITY_RATIO: (keys.USE_MANAGED,),
    keys.PARTITIONED_FILTERS: (keys.USE_MANAGED,),
}


def without_cancelling_keys(baseline: Mapping[str, str], varied_keys: Iterable[str]) -> dict[str, str]:
    cancelling = {key for varied in varied_keys for key in CANCELLED_BY.get(varied, ())}
    if budget_mode({key: value for key, value in baseline.items() if key != keys.FIXED_PER_SLOT}) == "managed":
        cancelling.discard(keys.USE_MANAGED)
    options = {key: value for key, value in baseline.items() if key not in cancelling}
    for key in left_idle(baseline, options):
        del options[key]
    if cancelling.intersection(_INNER_SIZES):
        options.setdefault(keys.PROCESS_SIZE, format_size(split_memory(baseline).process))
    return options


@dataclass(frozen=True)
class SearchSpace:
    baseline: Mapping[str, str]
    knobs: tuple[Knob, ...]
    reserves: Reserves | None = None  # where the TaskManager's size is searched too

    @cached_property
    def common_options(self) -> dict[str, str]:
        return without_cancelling_keys(self.baseline, (knob.key for knob in self.knobs))

    @cached_property
    def by_name(self) -> dict[str, Knob]:
        return {knob.name: knob for knob in self.knobs}

    @property
    def removals(self) -> list[str]:
        return sorted(self.baseline.keys() - self.common_options.keys())

    def options(self, point: Mapping[str, Value]) -> dict[str, str]:
        """All options of a trial. A knob that `point` leaves out keeps the baseline's value."""
        chosen = {knob.key: knob.spell(point[knob.name]) for knob in self.knobs if knob.name in point}
        # A key that cancels only knobs that are left out stays, or their values would not be the baseline's.
        whole = len(chosen) == len(self.knobs)
        options = on_rocksdb(self.common_options if whole else without_cancelling_keys(self.baseline, chosen)) | chosen
        for knob in self.knobs:
            if knob.unset is not None and point.get(knob.name) == knob.unset:
                del options[knob.key]
        if "jvm_overhead" in point:
            # Flink caps the overhead at 1g, which would make the fraction a lie.
            wanted = parse_size(options[keys.PROCESS_SIZE]) * float(point["jvm_overhead"])
            if wanted > parse_size(effective(options, OVERHEAD + "max") or "0"):
                options[OVERHEAD + "max"] = format_size((int(wanted) // MIB + 1) * MIB)
        if "number_to_merge" in point:
            # RocksDB would lower it without a word. The advice names what really ran.
            count = int(effective(options, keys.WRITE_BUFFER_COUNT) or 2)
            options[keys.WRITE_BUFFERS_TO_MERGE] = str(max(1, min(int(point["number_to_merge"]), count - 1)))
        return self.reserves.kept_in(options) if self.reserves else options
