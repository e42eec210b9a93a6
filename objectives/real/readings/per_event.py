"""Divides the counters between two moments by the events between them."""

from dataclasses import dataclass

from objectives.measurement import PerEvent
from objectives.real.counters import Counters
from objectives.real.readings.load import Clocks
from objectives.real.readings.rocksdb_metrics import RocksDbReading

_COMPILERS = ("C1 Compiler", "C2 Compiler")


@dataclass(frozen=True)
class Reading:
    """All that is read between two slices of input."""

    events: float
    counters: Counters
    rocksdb: RocksDbReading
    clocks: Clocks


def per_event(first: Reading, last: Reading, uploaded_bytes: float, timed: tuple[Reading, Reading]) -> PerEvent | None:
    """CPU times are taken between the two `timed` readings, because a job that waits for input also uses CPU."""
    events, (start, end) = last.events - first.events, timed
    if events <= 0 or end.events <= start.events:
        return None

    def rocksdb(name: str) -> float | None:
        grown = last.rocksdb.grown(first.rocksdb, name)
        return grown and grown / events

    def threads_s(*roles: str) -> float:
        return sum(each.cpu_s for each in end.counters.threads_since(start.counters, *roles))

    io, to_us = last.counters.io, 1e6 / (end.events - start.events)
    return PerEvent(
        events=round(events),
        block_misses=rocksdb("block_cache_miss"),
        disk_read_bytes=(io["read_bytes"] - first.counters.io["read_bytes"]) / events if io else None,
        written_bytes=rocksdb("bytes_written"),
        compaction_bytes=rocksdb("compact_write_bytes"),
        uploaded_bytes=uploaded_bytes / events,
        cpu_us=to_us * max(0.0, end.clocks.cpu_s - start.clocks.cpu_s - threads_s(*_COMPILERS)) or None,
        task_cpu_us=to_us * threads_s("state") or None,
        stall_us=rocksdb("stall_micros"),
    )
