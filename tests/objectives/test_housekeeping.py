"""The bound on built state, the sweep of abandoned trials, and the soak's arithmetic."""

import os
import random
import subprocess
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectives.locks import locked
from objectives.measurement import MemorySample
from objectives.real.clusters.scratch import HAS_CONTAINERS, owned_folder, sweep
from objectives.real.readings.load import subtask_skew
from objectives.real.soak import is_climbing, memory_growth_bytes, soak
from objectives.real.state.eviction import evict


def test_the_state_used_longest_ago_goes_first_unless_it_is_in_use(tmp_path):
    cache = tmp_path / "state"
    for age, name in enumerate(("new", "middle", "old", "oldest", "half.evicted")):
        (cache / name).mkdir(parents=True)
        (cache / name / "_metadata").write_bytes(bytes(100))
        os.utime(cache / name, (1000 - age, 1000 - age))
    with locked(cache / "oldest.lock", shared=True):
        evict(cache, 250)
    assert sorted(each.name for each in cache.iterdir() if each.is_dir()) == ["new", "oldest"]


def test_a_sweep_takes_only_what_nobody_holds(tmp_path):
    def process(folder):
        return subprocess.Popen(["sleep", "30"], env={**os.environ, "FLINK_TUNER_EXCHANGE": str(folder / "exchange")})

    scratch, removed = tmp_path / "scratch", []
    with owned_folder(scratch) as abandoned:
        (abandoned / HAS_CONTAINERS).touch()
    with owned_folder(scratch) as living:
        orphan, running = process(abandoned), process(living)
        assert sweep(scratch) == 0 and abandoned.exists()  # it takes an engine to remove its containers
        assert sweep(scratch, [tmp_path], lambda folder: not removed.append(folder)) == 1
        assert (removed, list(scratch.iterdir())) == ([abandoned], [living])
        assert orphan.poll() is not None and running.poll() is None
    running.kill()
    running.wait()


@given(st.floats(1e3, 1e6), st.integers(0, 1000))
def test_steady_growth_is_measured_through_scatter(bytes_a_second, seed):
    noise = random.Random(seed)
    samples = [(50 * n, 1e9 + bytes_a_second * (50 * n + noise.uniform(-5, 5))) for n in range(6)]
    assert memory_growth_bytes(samples) == pytest.approx(250 * bytes_a_second, rel=0.15)


@pytest.mark.parametrize(
    "mebibytes", [(900, 900, 900, 900, 900, 900), (900, 940, 890, 950, 895, 930), (9, 8, 7, 6, 5, 4)]
)
def test_memory_that_swings_or_falls_does_not_climb(mebibytes):
    assert memory_growth_bytes(list(enumerate(size << 20 for size in mebibytes))) == 0


@pytest.mark.parametrize(
    ("growth", "headroom", "climbing"), [(21, 900, True), (9, 900, False), (9, 210, True), (3, 20, False)]
)
def test_a_slow_rise_counts_where_headroom_is_short(growth, headroom, climbing):
    assert is_climbing(growth << 20, 250, headroom << 20, 2 << 30) == climbing


def test_skew_is_within_a_task_that_has_work():
    records = {"a/0.numRecordsIn": 900, "a/1.numRecordsIn": 300, "a/1.op.numRecordsIn": 5, "b/0.numRecordsIn": 2000}
    idle = {"c/0.numRecordsIn": 40, "c/1.numRecordsIn": 0}
    assert subtask_skew(records | idle) == 3 and subtask_skew({"b/0.numRecordsIn": 5}) is None


@pytest.mark.parametrize(
    ("mebibytes", "slices", "growth"),
    [
        ([900] * 6, 10, 0),
        ([900, 910, 920, 930, 940, 950], 10, 50),
        ([900, 910, 920, 850, 860, 870, 880, 890, 900, 910, 920, 930], 16, 50),  # one release
        ([900, 940, 935, 930, 980, 975, 970, 1020, 1015, 1010, 1060, 1055], 16, 147),  # steps
        ([900, 910, 920, 930] * 3, 16, 0),  # a sawtooth
    ],
)
def test_a_soak_goes_on_while_it_is_unclear_whether_memory_climbs(monkeypatch, mebibytes, slices, growth):
    sizes, memory = iter([800] * 4 + mebibytes), []
    monkeypatch.setattr("objectives.real.soak.time", SimpleNamespace(time=lambda: 25 * len(memory)))
    monkeypatch.setattr("objectives.real.soak._restart", lambda *_: 5)
    running, measuring = Mock(failures=list), Mock(checkpoints=Mock(interval_s=1))
    trial = Mock(figures={}, running=running, **{"job.container.memory_bytes": 2 << 30})
    measuring.warm_up.return_value, measuring.phases.catch_up.return_value = (), 1
    measuring.slice = lambda completed: nullcontext(completed.append({"end_to_end_duration": 100}))
    measuring.read().rocksdb.unfilled_bytes, running.sampling.memory = 0, memory
    measuring.phases.window = lambda _: memory.extend([MemorySample(0, next(sizes) << 20, None)] * 2)

    list(soak(trial, measuring, 600))
    found = trial.figures["soak"]
    assert (found.seconds, found.climbing) == (60 * slices, growth > 0)
    assert found.growth_bytes == pytest.approx(growth << 20, rel=0.05)
