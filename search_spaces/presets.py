"""The named knobs, and the ranges that a container leaves them."""

import math
from collections.abc import Mapping

from flink_config import keys
from flink_config.errors import InputError
from flink_config.keys import ROCKSDB
from flink_config.memory import largest_managed_fraction, split_memory
from flink_config.sizes import KIB, MIB, format_size, parse_size
from flink_config.values import parse_bool, parse_float, parse_int, parse_list
from search_spaces.container import Container
from search_spaces.knob import Choices, Domain, Knob, Range, Value

CORE = (
    "managed_fraction",
    "write_buffer_ratio",
    "write_buffer_size",
    "write_buffer_count",
    "compaction_threads",
    "compression",
)
PRESETS = {
    "core": CORE,
    "default": (
        *CORE,
        "jvm_overhead",
        "bloom_filter",
        "block_size",
        "number_to_merge",
        "high_priority_ratio",
        "partitioned_index",
    ),
}

# A codec a level, from level 0. The last one repeats downward.
LAYOUTS = {
    "snappy": ("SNAPPY",),
    "lz4": ("LZ4",),
    "zstd": ("ZSTD",),
    "none": ("NO",),
    "lz4-zstd": ("LZ4", "LZ4", "ZSTD"),
    "none-lz4": ("NO", "NO", "LZ4"),
    "none-lz4-zstd": ("NO", "LZ4", "ZSTD"),
}
OVERHEAD = "taskmanager.memory.jvm-overhead."
_MIN_TASK_HEAP_A_SLOT = 32 * MIB
_MIN_BUDGET_A_SLOT = 64 * MIB


def _spell_layout(name: Value) -> str:
    return ";".join(f"{codec}_COMPRESSION" for codec in LAYOUTS[str(name)])


def _parse_layout(text: str) -> str:
    for name in LAYOUTS:
        if text.lower() == name or ";".join(parse_list(text.upper())) == _spell_layout(name):
            return name
    raise InputError(f"{text!r} is not a layout; write one of {', '.join(LAYOUTS)}")


def _share(name: str, key: str, low: float, high: float, step: float = 0.01) -> Knob:
    return Knob(name, key, Range(low, high, step), lambda value: f"{float(value):.6g}", parse_float)


def _count(name: str, key: str, low: int, high: int) -> Knob:
    return Knob(name, ROCKSDB + key, Range(low, high), str, parse_int)


def _switch(name: str, key: str) -> Knob:
    return Knob(name, ROCKSDB + key, Choices((False, True)), lambda value: str(value).lower(), parse_bool)


def _size(name: str, key: str, domain: Domain, unit: int) -> Knob:
    """Counted in `unit`s, so that the advice is a round size."""

    def parse(text: str) -> int:
        count, rest = divmod(parse_size(text), unit)
        if rest or not count:
            raise InputError(
                f"{text} is not a multiple of {format_size(unit)}; write a size such as {format_size(16 * unit)}"
            )
        return count

    return Knob(name, ROCKSDB + key, domain, lambda value: format_size(int(value) * unit), parse)


def named_knobs(options: Mapping[str, str], container: Container) -> dict[str, Knob]:
    """`options` are the baseline's without the keys that would cancel a knob."""
    split = split_memory({**options, keys.MANAGED_FRACTION: "0"})
    task_heap = min(_MIN_TASK_HEAP_A_SLOT * container.slots, split.task_heap // 2)
    most = min(0.85, largest_managed_fraction(options, task_heap))
    least = min(
        round(most / 2, 2), max(0.1, math.ceil(100 * _MIN_BUDGET_A_SLOT * container.slots / split.total_flink) / 100)
    )
    # A buffer that is larger than what the write-buffer manager allows never fills.
    largest_buffer_mib = min(512, max(64, int(0.5 * most * split.total_flink / container.slots / MIB)))
    least_overhead = min(0.3, max(0.05, math.floor(100 * 192 * MIB / split.process) / 100))
    knobs = (
        _share("managed_fraction", keys.MANAGED_FRACTION, least, most),
        _share("write_buffer_ratio", keys.WRITE_BUFFER_RATIO, 0.1, 0.9, 0.05),
        _size("write_buffer_size", "writebuffer.size", Range(8, largest_buffer_mib, log=True), MIB),
        _count("write_buffer_count", "writebuffer.count", 2, 6),
        # RocksDB runs one flush and one compaction even with one thread, so 1 is the same as 2.
        _count("compaction_threads", "thread.num", 2, min(16, max(4, 2 * math.ceil(container.cpus)))),
        Knob("compression", ROCKSDB + "compression.per.level", Choices(tuple(LAYOUTS)), _spell_layout, _parse_layout),
        _share("jvm_overhead", OVERHEAD + "fraction", least_overhead, 0.3),
        _switch("bloom_filter", "use-bloom-filter"),
        _size("block_size", "block.blocksize", Choices((4, 8, 16, 32)), KIB),
        _count("number_to_merge", "writebuffer.number-to-merge", 1, 3),
        _share("high_priority_ratio", keys.HIGH_PRIORITY_RATIO, 0.05, 0.3, 0.05),
        _switch("partitioned_index", "memory.partitioned-index-filters"),
    )
    return {knob.name: knob for knob in knobs}
