"""How much memory RocksDB gets in one slot, and how Flink divides it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from flink_config import keys
from flink_config.errors import RefusedError
from flink_config.lookup import canonical, read
from flink_config.memory import MemorySplit
from flink_config.sizes import KIB, MIB, parse_size
from flink_config.values import parse_bool, parse_float, parse_int, parse_map, parsed

Mode = Literal["managed", "fixed-per-slot", "fixed-per-tm", "unshared"]

_DEFAULT_WEIGHTS = {"OPERATOR": 70, "STATE_BACKEND": 70, "PYTHON": 30}
LARGEST_ARENA_OF_FLINK_2 = MIB
FLUSH_AT_SHARE = 7 / 8  # of the write buffers' capacity


@dataclass(frozen=True)
class RocksDbBudget:
    """Bytes for one slot. Write buffers and the high-priority pool are charged inside the cache.

    With `fixed-per-tm` all slots share one cache, and these are a slot's even share of it.
    """

    mode: Mode
    total: int
    cache_capacity: int
    write_buffer_capacity: int
    high_priority: int

    @property
    def flush_at(self) -> float:
        """RocksDB flushes when the slot's write buffers together hold this much."""
        return self.write_buffer_capacity * FLUSH_AT_SHARE


def arena_bytes(buffer_bytes: int, *, is_flink_1: bool) -> int:
    """A write buffer takes an eighth of its size at once, in whole pages. RocksDB 8, in Flink 2.x, caps that."""
    eighth = math.ceil(buffer_bytes / 8 / (4 * KIB)) * 4 * KIB
    return eighth if is_flink_1 else min(eighth, LARGEST_ARENA_OF_FLINK_2)


def rocksdb_budget(
    options: Mapping[str, str],
    split: MemorySplit,
    slots: int,
    *,
    python: bool = False,
    operator: bool = False,
) -> RocksDbBudget:
    """The budget of one slot. `python` and `operator` say who else in the job uses managed memory."""
    if slots < 1:
        raise RefusedError(f"a TaskManager cannot have {slots} slots; write 1 or more", key=keys.SLOTS)
    options = canonical(options)
    mode = budget_mode(options)
    if mode == "managed":
        total = math.floor(split.managed // slots * managed_share(options, python=python, operator=operator))
    elif mode == "fixed-per-slot":
        total = read(options, keys.FIXED_PER_SLOT, parse_size)
    elif mode == "fixed-per-tm":
        total = read(options, keys.FIXED_PER_TM, parse_size) // slots
    else:
        total = 0
    return divided(mode, total, options)


def divided(mode: Mode, total: int, options: Mapping[str, str]) -> RocksDbBudget:
    """The parts of a budget of `total` bytes, from canonical options."""
    write_ratio, high_ratio = memory_ratios(options)
    cache = int((3 - write_ratio) * total / 3)
    return RocksDbBudget(mode, total, cache, int(2 * total * write_ratio / 3), int(cache * high_ratio))


def ignored_under(mode: Mode) -> tuple[str, ...]:
    """The keys that have no effect with this kind of budget."""
    if mode == "unshared":
        return (keys.WRITE_BUFFER_RATIO, keys.HIGH_PRIORITY_RATIO, keys.PARTITIONED_FILTERS)
    return (keys.BLOCK_CACHE_SIZE, *[keys.FIXED_PER_TM] * (mode != "fixed-per-tm"))


def left_idle(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """The keys that a change leaves as they are, but robs of their effect by choosing another kind of budget."""
    old, new = (ignored_under(budget_mode(options)) for options in (before, after))
    return [key for key in new if key not in old and key in before and before[key] == after.get(key)]


def budget_mode(options: Mapping[str, str]) -> Mode:
    """What bounds RocksDB's memory: the first of these that applies."""
    if keys.FIXED_PER_SLOT in options:
        return "fixed-per-slot"
    if read(options, keys.USE_MANAGED, parse_bool):
        return "managed"
    if keys.FIXED_PER_TM in options and read(options, keys.FIXED_PER_TM, parse_size) > 0:
        return "fixed-per-tm"
    return "unshared"


def memory_ratios(options: Mapping[str, str]) -> tuple[float, float]:
    """The write-buffer ratio and the high-priority pool ratio, which must fit in the cache together."""
    write = read(options, keys.WRITE_BUFFER_RATIO, parse_float)
    high = read(options, keys.HIGH_PRIORITY_RATIO, parse_float)
    for key, ratio in ((keys.WRITE_BUFFER_RATIO, write), (keys.HIGH_PRIORITY_RATIO, high)):
        if not 0 <= ratio < 1:
            raise RefusedError(f"{ratio:g} is not a share of the budget; write a ratio between 0 and 1", key=key)
    if 2 * write / (3 - write) + high >= 1:
        largest = (math.ceil(300 * (1 - high) / (3 - high) - 1e-9) - 1) / 100
        raise RefusedError(
            f"a write-buffer ratio of {write:g} and a high-priority pool ratio of {high:g} do not fit in the "
            f"cache together; lower the write-buffer ratio to {largest:g} or less, or lower the pool ratio",
            key=keys.WRITE_BUFFER_RATIO if keys.WRITE_BUFFER_RATIO in options else keys.HIGH_PRIORITY_RATIO,
        )
    return write, high


def managed_share(options: Mapping[str, str], *, python: bool = False, operator: bool = False) -> float:
    """The state backend's share of a slot's managed memory."""
    weights = _weights(options)
    own = weights.get("STATE_BACKEND", 0)
    everyone = own + python * weights.get("PYTHON", 0) + operator * weights.get("OPERATOR", 0)
    # Flink rounds the share down to 16 decimals.
    return own * 10**16 // everyone / 10**16 if everyone else 0.0


def _weights(options: Mapping[str, str]) -> Mapping[str, int]:
    key = keys.CONSUMER_WEIGHTS
    prefixed = {name.removeprefix(key + "."): text for name, text in options.items() if name.startswith(key + ".")}
    if key not in options and not prefixed:
        return _DEFAULT_WEIGHTS
    written = parsed(key, options[key], parse_map) if key in options else prefixed
    weights = {name: parsed(key, text, parse_int) for name, text in written.items()}
    if any(weight < 0 for weight in weights.values()):
        raise RefusedError("a weight is negative; write 0 or more", key=key)
    if "DATAPROC" in weights:
        return {"OPERATOR": weights["DATAPROC"], "STATE_BACKEND": weights["DATAPROC"], **weights}
    return weights
