import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flink_config import keys
from flink_config.budget import managed_share, rocksdb_budget
from flink_config.collector import collector
from flink_config.errors import RefusedError
from flink_config.memory import largest_managed_fraction, split_memory
from flink_config.sizes import GIB, MIB

SIZED = {keys.PROCESS_SIZE: "4g", keys.MANAGED_SIZE: "1200m"}


def budget(slots=2, python=False, **rocksdb_memory):
    options = SIZED | {f"{keys.ROCKSDB}memory.{k.replace('_', '-')}": v for k, v in rocksdb_memory.items()}
    return rocksdb_budget(options, split_memory(options), slots, python=python)


def test_the_shipped_size_splits_with_float_rounding():
    split = split_memory({keys.PROCESS_SIZE: "1728m"})
    assert (split.total_flink, split.managed, split.network) == (1280 * MIB, 512 * MIB + 8, 128 * MIB + 2)


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(st.integers(1000, 200_000), st.integers(0, 200))
def test_the_largest_fraction_fits_and_the_next_does_not(process_mib, heap_mib):
    options = {keys.PROCESS_SIZE: f"{process_mib}m"}
    fraction = largest_managed_fraction(options, heap_mib * MIB)
    split = split_memory(options | {keys.MANAGED_FRACTION: str(fraction)})
    assert split.process == process_mib * MIB
    assert 0 <= split.task_heap - heap_mib * MIB <= split.total_flink * 0.010001


def test_no_fraction_fits_a_tiny_process():
    with pytest.raises(RefusedError, match="exceed"):
        largest_managed_fraction({keys.PROCESS_SIZE: "600m"})


def test_managed_budget_is_divided_by_slots_and_weights():
    alone = budget()
    assert (alone.mode, alone.total, alone.cache_capacity) == ("managed", 600 * MIB, 500 * MIB)
    assert (alone.write_buffer_capacity, alone.high_priority) == (200 * MIB, 50 * MIB)
    assert budget(python=True).total == pytest.approx(420 * MIB, abs=1)
    assert managed_share({keys.CONSUMER_WEIGHTS: "STATE_BACKEND:1,PYTHON:3"}, python=True) == 0.25


def test_the_first_mode_that_applies_wins():
    assert budget(fixed_per_slot="0m").total == 0
    assert budget(fixed_per_tm="1g").mode == "managed"
    assert budget(managed="false", fixed_per_tm="1g").total == GIB // 2
    assert (budget(managed="false").mode, budget(managed="false").total) == ("unshared", 0)


def test_ratios_must_fit_in_the_cache():
    assert budget(write_buffer_ratio="0.93").total == 600 * MIB
    with pytest.raises(RefusedError, match=r"to 0\.93 or less"):
        budget(write_buffer_ratio="0.94")


@pytest.mark.parametrize(
    ("options", "limit_mib", "cpus", "expected"),
    [
        ({}, 1792, 1.5, "G1"),
        ({}, 1791, 4, "Serial"),
        ({}, 8192, 1, "Serial"),
        ({}, 8192, None, "G1"),
        ({"env.java.opts": "-XX:+UseZGC"}, 1024, 1, "Z"),
        ({"env.java.opts.jobmanager": "-XX:+UseG1GC"}, 1024, 1, "Serial"),
        (
            {
                "env.java.opts.all": "-XX:+UseG1GC",
                "env.java.opts.taskmanager": "-XX:-UseG1GC -XX:+UseParallelGC",
            },
            4096,
            2,
            "Parallel",
        ),
        ({"env.java.opts.all": "-XX:ActiveProcessorCount=2"}, 4096, 1, "G1"),
    ],
)
def test_collector(options, limit_mib, cpus, expected):
    assert collector(options, {}, limit_mib * MIB, cpus) == expected
