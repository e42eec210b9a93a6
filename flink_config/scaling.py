"""The same settings for a smaller TaskManager."""

from collections.abc import Mapping

from flink_config import keys
from flink_config.memory import split_memory
from flink_config.sizes import GIB, MIB, format_size, parse_size

_ABSOLUTE_PARTS = (keys.FLINK_SIZE, keys.TASK_HEAP)
_BOUNDS = tuple(f"{keys.MEMORY}{part}.{end}" for part in ("network", "jvm-overhead") for end in ("min", "max"))


def scaled_options(options: Mapping[str, str], memory_scale: float, slot_scale: float) -> dict[str, str]:
    """The process shrinks with the limit. Its fixed costs do not, so what is inside shrinks by more."""
    if memory_scale == slot_scale == 1:
        return dict(options)

    def scaled(size: float) -> str:
        return format_size(max(1, round(size / MIB)) * MIB)

    split = split_memory(options)
    smaller = {key: value for key, value in options.items() if key not in (*_ABSOLUTE_PARTS, keys.MANAGED_SIZE)}
    smaller[keys.PROCESS_SIZE] = format_size(int(split.process * memory_scale) // MIB * MIB)
    for key in smaller.keys() & _BOUNDS:
        del smaller[key]
    # However production arrives at these two parts, they keep their proportion, down to Flink's floors.
    smaller[keys.MEMORY + "network.fraction"] = f"{split.network / split.total_flink:.4g}"
    smaller[keys.MEMORY + "jvm-overhead.fraction"] = f"{split.jvm_overhead / split.process:.4g}"
    if split.jvm_overhead * memory_scale > GIB:
        smaller[keys.MEMORY + "jvm-overhead.max"] = scaled(split.jvm_overhead * memory_scale)
    total_flink = split_memory({**smaller, keys.MANAGED_FRACTION: "0"}).total_flink
    inner_scale = total_flink / split.total_flink
    if keys.MANAGED_SIZE in options:
        smaller[keys.MANAGED_SIZE] = scaled(split.managed * inner_scale)
    for key, scale in (
        (keys.FIXED_PER_TM, inner_scale),
        (keys.FIXED_PER_SLOT, inner_scale / slot_scale),
        (keys.BLOCK_CACHE_SIZE, inner_scale / slot_scale),
    ):
        if key in options and parse_size(options[key]):
            smaller[key] = scaled(parse_size(options[key]) * scale)
    return smaller
