"""The estimate of a study's time and disk, against recorded trials."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuner.experiment import load_experiment
from tuner.result.figure_text import duration
from tuner.study.durations import Durations
from tuner.study.estimate import Done, Estimate, estimate

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
JOB = "name: job\nworkload: {builtin: deduplication, state: 1g}\n"


def test_each_kind_of_run_is_estimated_near_the_recorded_ones():
    made = load_experiment(EXPERIMENTS / "production/window-aggregate.yaml")
    rows = map(json.loads, (EXPERIMENTS / "records/production-window-aggregate.jsonl").read_text().splitlines())
    runs = [row for row in rows if row["step"] == "study" and row["run"]]
    baseline, twin = runs[:2]
    durations = Durations(made.job, baseline["run"]["rate_eps"], baseline["run"]["capacity_eps"])
    pairs_s = [row["seconds"] for row in runs if row["phase"] == "pairs"]

    assert durations.trial_s() == pytest.approx(baseline["seconds"], rel=0.3)
    assert durations.trial_s(twin["run"]["scale"]) == pytest.approx(sum(twin["run"]["phases_s"].values()), rel=0.3)
    assert durations.soak_s(600) == pytest.approx(runs[-1]["seconds"], rel=0.3)
    # The estimate takes the finalist to be no faster than the baseline, and this one was nearly twice as fast.
    assert 1 < durations.pair_s / (2 * statistics.fmean(pairs_s)) < 1.4
    # The savepoint, and for each side of a pair RocksDB's files and a checkpoint of them.
    needed = baseline["run"]["built_state_bytes"] + 4 * baseline["run"]["state_bytes"]
    assert needed < estimate(made).disk_bytes < 3 * needed


def test_its_parts_are_for_a_reader(experiment):
    assert estimate(experiment(JOB)).lines() == [
        "Estimate: about 59 min and up to 5.1 GiB of disk.",
        "  Building the state, unless an earlier run has left it: 106 s",
        "  Measuring the capacity of today's settings: 67 s",
        "  16 trials of 102 s: 27 min",
        "  Reruns and a soak, if a trial promises a gain (longer if the gain is unclear): 29 min",
    ]


def test_the_budget_bounds_it(experiment):
    bounded = estimate(experiment(JOB + "budget: {time: 20m}"))
    assert bounded.seconds == 1200 and "the next run goes on" in bounded.lines()[-1]


def test_reruns_at_productions_interval_count_unless_the_workload_stands_in(experiment):
    slow = JOB + "flink: {execution.checkpointing.interval: 5 min}"
    assert estimate(experiment(slow)).seconds > 3 * 2 * 2 * 300 + 10 * 300
    unconfirmed = estimate(experiment(slow + "\nconfirm: false")).seconds
    assert estimate(experiment(slow.replace("1g", "1g, stand_in: true"))).seconds == unconfirmed < 2 * 3600


def test_a_study_that_is_resumed_has_only_the_rest_before_it(experiment):
    made = experiment(JOB + "budget: {trials: 25}")
    assert estimate(made, Done(20, 100, has_rate=True)).parts[0] == ("5 trials of 100 s", 500)
    assert estimate(made, Done(25, 100, has_rate=True, confirmed=True)).seconds == 0
    whole, rest = (estimate(made, Done(25, 100, has_rate=True, rerun_pairs=n)).seconds for n in (0, 2))
    assert whole - rest == pytest.approx(5 * 100 + 2 * Durations(made.job, 6300, 9000).pair_s, abs=1)


def test_a_jar_takes_its_prefill_and_has_no_capacity_run(experiment):
    def parts(prefill):
        return estimate(experiment(f"name: x\nworkload: {{jar: 'local:///a.jar', prefill: {prefill}}}")).parts

    assert parts("11m")[0][1] - parts("1m")[0][1] == pytest.approx(600) and len(parts("1m")) == 3


@given(st.lists(st.floats(0, 1e6)), st.floats(1, 1e6))
def test_it_is_the_sum_of_its_parts_within_the_budget(seconds, budget_s):
    made = Estimate(tuple(("step", each) for each in seconds), 0, budget_s)
    assert made.seconds <= budget_s and abs(made.seconds - min(sum(seconds), budget_s)) < 1


@given(st.floats(10, 1e7))
def test_a_duration_reads_back(seconds):
    number, unit = duration(seconds).split()
    assert float(number) * {"s": 1, "min": 60, "h": 3600}[unit] == pytest.approx(seconds, rel=0.17)


def test_it_imports_nothing_heavy():
    code = "import sys, tuner.study.estimate; print({'optuna', 'mlflow', 'docker', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
