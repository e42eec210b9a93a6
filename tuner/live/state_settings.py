"""What a running job's options mean for RocksDB. A value that cannot be parsed counts as unknown."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from flink_config import keys
from flink_config.budget import RocksDbBudget, budget_mode, rocksdb_budget
from flink_config.errors import InputError
from flink_config.leaks import MANUAL_COMPACTION, STATISTICS, Version, manual_compaction_can_leak, statistics_can_leak
from flink_config.lookup import read
from flink_config.memory import split_memory
from flink_config.sizes import format_size, parse_duration, parse_size
from search_spaces.backends import TITLES, Backend
from tuner.live.reading import Reading, TaskManager

T = TypeVar("T")


def option(reading: Reading, key: str, parse: Callable[[str], T]) -> T | None:
    with suppress(InputError, KeyError):
        return read(reading.options, key, parse)
    return None


def backend_named(name: str) -> Backend | None:
    """From an option's value or from the name of a class, such as EmbeddedRocksDBStateBackend."""
    return next((each for each in TITLES if each in name.lower()), None)


def uses_rocksdb(reading: Reading) -> bool:
    return backend_named(reading.state_backend or reading.options.get(keys.BACKEND, "")) == "rocksdb"


def is_budgeted(reading: Reading) -> bool:
    with suppress(InputError):
        return not uses_rocksdb(reading) or budget_mode(reading.options) == "managed"
    return True


def _budget(reading: Reading, taskmanager: TaskManager) -> RocksDbBudget | None:
    with suppress(InputError):
        split = split_memory({keys.PROCESS_SIZE: format_size(max(taskmanager.process_bytes, 2**30))})
        return rocksdb_budget(reading.options, replace(split, managed=taskmanager.managed_bytes), taskmanager.slots)
    return None


def cache_and_buffer_bytes(reading: Reading, taskmanager: TaskManager) -> tuple[int | None, int | None]:
    """The most that a slot's block cache holds, and the most that a write buffer holds before it is flushed."""
    if not uses_rocksdb(reading) or not (budget := _budget(reading, taskmanager)):
        return None, None
    buffer = option(reading, keys.WRITE_BUFFER_SIZE, parse_size)
    if budget.mode == "unshared":  # each state has a cache of its own
        return None, buffer
    shared = round(budget.flush_at)
    return budget.cache_capacity, min(buffer or shared, shared)


def _version(reading: Reading) -> Version:
    return tuple(int(part) for part in (reading.flink_version or "").split(".")[:3] if part.isdecimal())


def statistics_may_leak(reading: Reading) -> bool:
    return statistics_can_leak(_version(reading))


def known_leaks(reading: Reading) -> dict[str, str]:
    """Flink's own leaks at a restart that these settings and this release can have."""
    found, version = {}, _version(reading)
    if statistics_may_leak(reading) and any(is_on(reading, key) for key in STATISTICS):
        found["FLINK-39923"] = "Turn off RocksDB's statistics metrics, with which this release can leak"
    if option(reading, MANUAL_COMPACTION, parse_duration) and manual_compaction_can_leak(version):
        found["FLINK-39753"] = "Turn off manual compaction, with which this release can keep its block cache"
    return found


def is_on(reading: Reading, key: str) -> bool:
    return reading.options.get(key, "").lower() == "true"
