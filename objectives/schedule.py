"""How long each phase of a trial goes on. The runner follows these rules, and the estimate counts on them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from flink_config import keys
from flink_config.lookup import read
from flink_config.sizes import parse_size
from flink_config.values import parse_int
from objectives.job import Job
from objectives.request import Role

# Each checkpoint flushes, and every fourth flush starts a compaction, which the next checkpoint uploads.
# So many intervals give the same mean wherever in that cycle they start.
LONGEST_CYCLE = 4
LEAST_PACED_INTERVALS = 2
SOAK_SLICES = 10  # each at least one checkpoint interval long
# The last events of a slice wait up to 100 ms in Flink's buffers, which would weigh too much in a shorter one.
LEAST_SLICE_S = 2.0
# RocksDB's files reach twice the state before they are compacted, and so do their checkpoints.
DISK_A_STATE_BYTE = 4.0
CHECKPOINT_AT = 0.05  # of an interval, so that it has ended when the slice does
# Multiples of the golden ratio spread evenly between 0 and 1, however many there are.
EVEN_STEP = 0.618
_MOST_DELAY = 0.2  # of an interval
_WARM_UP_INTERVALS = 2
_FULL = 0.85  # each flush frees a part of the cache for a moment, so it is seldom fuller
_STILL_FILLING = 0.02  # of the cache, in one slice


def cache_is_steady(usages: Sequence[int], capacity: int) -> bool:
    """`usages` has one reading before the first slice, and one after each."""
    if len(usages) < 2:
        return False
    return usages[-1] >= _FULL * capacity or usages[-1] - max(usages[:-1]) < _STILL_FILLING * capacity


def checkpoint_positions(lead_in: float | None) -> Iterator[float]:
    """How far into its interval each measured checkpoint starts. Every other one is late, so the mean interval stays.

    A checkpoint stops the job while it flushes what the write buffers hold. After the same number of events they would
    hold the same every time, be that nearly nothing or nearly all. In production the load varies between intervals.
    """
    for number in count():
        yield CHECKPOINT_AT + _MOST_DELAY * ((0.5 + (lead_in or 0) + number * EVEN_STEP) % 1)
        yield CHECKPOINT_AT


def cycle_of(job: Job, options: Mapping[str, str], table_bytes_an_interval: float) -> int:
    """How many intervals pass between two compactions of the newest files, in a state table that gets so many bytes.

    Each checkpoint flushes, and so do write buffers that fill before the next one. Too long a cycle only costs time.
    With too short a one, every run would have the compaction in the same phase, so the flushes are rounded down.
    """
    in_force = job.in_force(options)
    buffer_bytes = read(in_force, keys.WRITE_BUFFER_SIZE, parse_size)
    merged = max(1, read(in_force, keys.WRITE_BUFFERS_TO_MERGE, parse_int))
    return math.ceil(LONGEST_CYCLE / (1 + table_bytes_an_interval // (buffer_bytes * merged)))


def warm_up_intervals(cycle: int, role: Role) -> int:
    """A trial and its miniature are compared, so they measure the same intervals whatever the cycle."""
    return _WARM_UP_INTERVALS if role in ("trial", "miniature") else min(cycle, _WARM_UP_INTERVALS)


def burst_slices(cycle: int, role: Role) -> int:
    """A miniature and a capacity run have no window. A rerun is one of several, so it can be short."""
    if role == "miniature":  # it covers the very intervals that the full size's counters do
        return burst_slices(cycle, "trial") + window_intervals(cycle)
    least = {"trial": LONGEST_CYCLE - window_intervals(cycle), "capacity": window_intervals(cycle)}
    return max(cycle, least.get(role, 1))


def miniature_intervals(cycle: int) -> int:
    return warm_up_intervals(cycle, "miniature") + burst_slices(cycle, "miniature")


def window_intervals(cycle: int) -> int:
    return max(cycle, LEAST_PACED_INTERVALS)
