"""The limits that Flink asks Kubernetes for when it starts a TaskManager's pod."""

from __future__ import annotations

from collections.abc import Mapping

from flink_config import keys
from flink_config.errors import RefusedError
from flink_config.lookup import read
from flink_config.sizes import MIB
from flink_config.values import parse_float


def memory_limit(options: Mapping[str, str], process_bytes: int) -> int | None:
    """None if the limit factor is unusable."""
    factor = memory_limit_factor(options)
    return limit_at(process_bytes, factor) if factor else None


def limit_at(process_bytes: int, factor: float) -> int:
    """The process size times the limit factor, in whole MiB."""
    return int(process_bytes // MIB * factor) * MIB


def memory_limit_factor(options: Mapping[str, str]) -> float | None:
    try:
        factor = read(options, keys.LIMIT_FACTOR, parse_float)
    except RefusedError:
        return None
    return factor if 0 < factor < 1000 else None


def cpu_limit(options: Mapping[str, str], slots: int) -> float | None:
    """The CPU amount times the limit factor. With no amount given, Flink asks for one CPU a slot."""
    try:
        amount = read(options, keys.CPU_AMOUNT, parse_float)
        cpus = (amount if amount > 0 else slots) * read(options, keys.CPU_LIMIT_FACTOR, parse_float)
    except RefusedError:
        return None
    return round(cpus, 3) if 0 < cpus < 100_000 else None
