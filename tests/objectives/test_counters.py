"""From the helper's answers to the counters for each event, and to the wait for other programs."""

import math
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectives.real.counters import Counters, ThreadTimes
from objectives.real.readings.load import Clocks, crowded_share
from objectives.real.readings.per_event import Reading, per_event
from objectives.real.readings.rocksdb_metrics import RocksDbReading
from objectives.real.running_job import RunningJob


def test_an_answer_is_read():
    answer = [
        "metric\t12\tv/0.numRecordsIn\tv/0.Join[7].numRecordsIn",
        "thread\t41\t2000000000 500000000 9\tstate",
        "thread\t42\t\t",
        "stat\t1 (java (a) b) S 0 1 1 0 -1 4194560 90 8 7 6 1250 50 3 4 20 0",
        "io\trchar: 7 read_bytes: 4096",
    ]
    assert Counters.parse(answer) == Counters(
        {"v/0.numRecordsIn": 12, "v/0.Join[7].numRecordsIn": 12},
        {"41": ThreadTimes("state", 2, 0.5)},
        {"rchar": 7, "read_bytes": 4096},
        13,
    )
    assert Counters.parse(["io\t"]).io == {}


def reading(events, cpu_s, misses=None):
    """Of the CPU time, a half is the state thread's and a quarter the compiler's."""
    metrics = {} if misses is None else {"v/0.op.rocksdb_block_cache_miss": misses}
    threads = {"1": ThreadTimes("state", cpu_s / 2, 0), "2": ThreadTimes("C2 CompilerThre", cpu_s / 4, 0)}
    counters = Counters(metrics, threads, {"read_bytes": 4096 * events})
    return Reading(events, counters, RocksDbReading.of(metrics, shared_by="slot"), Clocks(cpu_s=cpu_s))


@given(st.integers(0, 10**7), st.integers(1, 10**6), st.integers(1, 10**6))
def test_what_came_before_the_first_reading_does_not_count(before, burst, paced):
    first = reading(before, 50, misses=10**9)
    burst_end = reading(before + burst, 50 + 100e-6 * burst, 10**9 + 3 * burst)
    last = reading(before + burst + paced, 5000, 10**9 + 3 * (burst + paced))
    each = per_event(first, last, 20 * (burst + paced), (first, burst_end))
    assert (each.events, each.block_misses, each.disk_read_bytes, each.uploaded_bytes) == (burst + paced, 3, 4096, 20)
    assert (each.cpu_us, each.task_cpu_us) == pytest.approx((75, 50))


def test_a_counter_that_is_off_is_not_zero():
    first, last = reading(0, 0), reading(10, 1)
    assert per_event(first, last, 0, (first, last)).block_misses is None
    assert per_event(first, first, 0, (first, first)) is None


@pytest.mark.parametrize(
    ("spent", "waiting_s", "cores", "crowded"),
    [
        (Clocks(10, 19, 20), 4, 2, False),  # it waits for its own compactions
        (Clocks(10, 9, 20), 5, 2, True),
        (Clocks(10, 9, 20), 5, 32, False),  # it waits for its own CPU limit
        (Clocks(10, 5, 5, io_wait_s=5, disk_bytes=1000), 0, 2, False),  # the disk is busy with its own reads
        (Clocks(10, 5, 5, io_wait_s=5, disk_bytes=9000), 0, 2, True),
    ],
)
def test_only_a_wait_for_other_programs_is_crowding(spent, waiting_s, cores, crowded):
    before = Counters({}, {}, {"read_bytes": 0, "write_bytes": 0})
    after = Counters({}, {"1": ThreadTimes("state", 4, waiting_s)}, {"read_bytes": 700, "write_bytes": 300})
    assert (crowded_share(spent, after, before, cores) > 0.15) == crowded


def test_an_answer_that_is_read_while_it_is_rewritten_is_read_again(tmp_path):
    reads = [b"0\nmetric\t7\tx\n1\n", b"1\nmetric\t11\n", b"1\nmetric\t9\tx\n1\n"]
    running = RunningJob(Mock(**{"exchange.read.side_effect": reads}), tmp_path, Mock(), frozenset(), math.inf)
    running.check_health = Mock()
    assert running.counters().metrics == {"x": 9}
