"""How long the phases go on, and how two trials take turns."""

from itertools import islice, pairwise, product
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config import keys
from flink_config.sizes import MIB
from objectives.real.readings.table_writes import written_to_a_table
from objectives.real.turns import alone, in_turns
from objectives.schedule import CHECKPOINT_AT, EVEN_STEP, cache_is_steady, checkpoint_positions, cycle_of


@pytest.mark.parametrize(
    ("usages", "steady"),
    [
        ([99], False),
        ([5, 30], False),
        ([5, 30, 60], False),
        ([5, 90], True),
        ([5, 30, 31], True),
        ([5, 30, 9, 25], True),
    ],
)
def test_a_cache_is_steady_when_it_is_full_or_has_stopped_filling(usages, steady):
    assert cache_is_steady(usages, 100) == steady


@pytest.mark.parametrize(
    ("written", "buffer", "merged", "cycle"),
    [
        (0, "64m", 1, 4),
        (45, "64m", 1, 4),  # the checkpoint comes before the buffer is full
        (64, "64m", 1, 2),
        (400, "64m", 1, 1),
        (400, "256m", 1, 2),
        (100, "64m", 2, 4),
    ],
)
def test_full_write_buffers_shorten_the_compaction_cycle(experiment, written, buffer, merged, cycle):
    job = experiment("name: x\nworkload: deduplication").job
    options = {keys.WRITE_BUFFER_SIZE: buffer, keys.WRITE_BUFFERS_TO_MERGE: str(merged)}
    assert cycle_of(job, options, written * MIB) == cycle


def metrics_of(databases, slots, written_before):
    """Each database is its written bytes, and then the stored and the buffered bytes of each table."""
    metrics = {}
    for slot, (number, (written, *tables)) in product(range(slots), enumerate(databases)):
        database = f"v/{slot}.op{'1' * number}"
        metrics[f"{database}.rocksdb_bytes_written"] = written_before + written
        for table, (stored, buffered) in enumerate(tables):
            metrics[f"{database}._state/{table}.rocksdb_live-sst-files-size"] = stored
            metrics[f"{database}._state/{table}.rocksdb_cur-size-all-mem-tables"] = buffered
    return metrics


@pytest.mark.parametrize(
    ("databases", "written"),
    [
        ([(90, (1000, 26))], 90),
        ([(90, (1000, 60), (20, 18), (10, 12), (0, 0))], 60),  # an interval join: timers and small tables get a third
        ([(90, (600, 45), (500, 45))], 45),  # two large sides
        ([(90, (1000, 26)), (60, (1000, 60))], 60),
        ([(90, (1000, 26)), (2, (1000, 2))], 90),  # an operator that hardly writes
        ([(90, (1000, 1), (10, 130))], 0),  # a buffer holds more than was written, for each entry's overhead
        ([(90, (0, 45), (0, 45))], 45),
        ([], None),
    ],
)
@pytest.mark.parametrize("slots", [1, 3])
def test_each_table_has_write_buffers_of_its_own(databases, written, slots):
    earlier = metrics_of([(0,)] * len(databases), slots, 7)
    assert written_to_a_table(metrics_of(databases, slots, 7), earlier) == written


def interval_lengths(lead_in, count):
    return [1 + b - a for a, b in pairwise([CHECKPOINT_AT, *islice(checkpoint_positions(lead_in), count)])]


@given(st.none() | st.floats(0, 1), st.integers(1, 10))
def test_checkpoints_come_unevenly_and_keep_productions_mean(lead_in, twos):
    lengths = interval_lengths(lead_in, 2 * twos)
    assert sum(lengths) == pytest.approx(2 * twos) and all(0.8 <= each <= 1.2 for each in lengths)


@given(st.floats(3, 12))
def test_over_the_pairs_a_checkpoint_finds_the_write_buffer_half_full_whatever_the_rate(buffers_an_interval):
    lengths = [each for pair in range(8) for each in interval_lengths(pair * EVEN_STEP % 1, 2)]
    assert sum(each * buffers_an_interval % 1 for each in lengths) / len(lengths) == pytest.approx(0.5, abs=0.2)


def sides(*plans):
    """Trials that note each slice, and that check that no other TaskManager runs meanwhile."""
    taken, frozen = [], set()

    def run(side, phases):
        for phase in phases:
            yield phase
            assert side not in frozen and frozen == set(range(len(plans))) - {side}
            taken.append((side, phase))
        return side

    def running(side):
        return Mock(freeze=lambda: frozen.add(side), thaw=lambda: frozen.discard(side))

    return [(run(side, phases), running(side)) for side, phases in enumerate(plans)], taken


def test_the_order_is_a_b_b_a():
    both, taken = sides(["window"] * 4, ["window"] * 4)
    assert in_turns(both) == [0, 1]
    assert [side for side, _ in taken] == [0, 1, 1, 0, 0, 1, 1, 0]


PHASES = ("warm-up", "burst", "window")
plans = st.lists(st.sampled_from(PHASES), max_size=9).map(lambda phases: sorted(phases, key=PHASES.index))


@given(plans, plans)
def test_a_side_waits_until_the_other_has_reached_its_phase_and_goes_on_if_that_has_ended(first, second):
    both, taken = sides(first, second)
    assert in_turns(both) == [0, 1]
    assert [phase for _, phase in taken] == sorted(first + second, key=PHASES.index)


def test_a_trial_alone_takes_all_its_slices():
    ((run, _),), taken = sides(PHASES)
    assert alone(run) == 0 and len(taken) == 3
