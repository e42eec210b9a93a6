"""The production benchmark resumes, keeps predictions out of its records, and sums up rightly."""

import pytest

from experiments.benchmarks.production.__main__ import main
from experiments.benchmarks.production.records import CASES, Records, cases, stored
from experiments.benchmarks.production.summary import summary
from objectives.measurement import Measurement, PerEvent
from tests.tuner.sized_world import Needs, SizedRunner
from tuner.experiment import load_experiment
from tuner.experiment.stand_in import is_stand_in
from tuner.records.setting import setting_at
from tuner.records.trial import Entry
from tuner.study.machine import host


def run(outcome="ok", **figures):
    return stored(Measurement(source="measured", outcome=outcome, options={}, feasible=outcome == "ok", **figures))


@pytest.mark.parametrize("case", sorted({each for each in cases() if "short" not in each} - {"script", "small-state"}))
def test_a_case_is_of_production_size_and_can_be_confirmed(case):
    made = load_experiment(CASES / f"{case}.yaml")
    assert made.job.workload.profile.state_bytes >= (16e9 if case == "large" else 3e9)
    assert (made.job.interval_s, made.job.container.memory_bytes) == (180 if case == "large" else 60, 4 << 30)
    assert not is_stand_in(made)


def test_a_step_goes_on_after_a_cut_in_the_middle_of_a_line(tmp_path, monkeypatch):
    monkeypatch.setenv("FLINK_TUNER_HOME", str(tmp_path / "home"))
    arguments = ["same", "short", "--runner", "surrogate", "--records", str(tmp_path), "--count", "2"]
    records = Records(tmp_path, "short")
    main(arguments)
    whole, lines = records.rows(), records.file.read_text().splitlines(keepends=True)
    records.file.write_text("".join(lines[:3]) + lines[3][:40])
    main(arguments)
    assert records.rows()[:3] == whole[:3]
    assert [row["step"] for row in records.rows()] == [row["step"] for row in whole]
    assert [(row["rulings"], row["soaked"]) for row in records.rows("same")] == [(["no_gain"], False)] * 2
    assert "They are no measurements" in summary([records])


def test_each_rule_is_sized_and_a_step_less_than_ours_is_tried(tmp_path, monkeypatch, scripted):
    monkeypatch.setenv("FLINK_TUNER_MACHINE_LOCK", str(tmp_path / "machine"))
    scripted(runner=SizedRunner(Needs(memory_bytes=1500 << 20)))
    records = Records(tmp_path, "cost-window-aggregate")
    ours = setting_at(load_experiment(CASES / f"{records.case}.yaml"), {"memory": 1536, "cpus": 1.0})
    records.add("verdict", attempt="a", rate_eps=1000, options=ours.options, params=ours.params, cost_ratio=0.475)
    main(["sizes", records.case, "--records", str(tmp_path), "--count", "1"])
    assert [(row["memory"], row["cpus"]) for row in records.rows("smallest")] == [(1536, 1)] * 2
    assert records.first("size", rule="a step less memory", memory=1280)["run"]["outcome"] == "oom_killed"


def test_predictions_are_refused_for_the_real_records(capsys):
    with pytest.raises(SystemExit):
        main(["same", "short", "--runner", "surrogate"])
    assert "give --records another folder" in capsys.readouterr().err


def test_a_record_names_no_host_and_no_path():
    detail = f"{host()} lost /home/someone/state/1.sst at 900 events/s"
    row = stored(Entry(source="measured", outcome="ok", options={}, number=0, worker=host(), detail=detail))
    assert row["detail"] == "HOST lost PATH at 900 events/s" and "worker" not in row


def test_the_summary_of_known_figures(tmp_path):
    records = Records(tmp_path, "interval-join")
    for attempt, phase, seconds in (("lost", "search", 999), ("a", "search", 600), ("a", "pairs", 1200)):
        records.add("study", attempt=attempt, phase=phase, seconds=seconds)
    records.add("verdict", attempt="a", verdict="change", estimate_s=2160)
    for ours, theirs in ((50, run(latency_p99_ms=100)), (100, run(latency_p99_ms=200))):
        records.add("compare", rival="defaults", ours=run(latency_p99_ms=ours), theirs=theirs)
    records.add("compare", rival="defaults", ours=run(latency_p99_ms=1), theirs=run("fell_behind", latency_p99_ms=9e3))
    for number, misses in enumerate((1.9, 2.2, 3.0)):
        full, small = (PerEvent(events=9, block_misses=each, compaction_bytes=0) for each in (2, misses))
        records.add("full size", seed=1, number=number, seconds=100, run=run(per_event=full))
        records.add("miniature", seed=1, number=number, seconds=20, run=run(per_event=small, scale=8))
    text = summary([records])
    assert "| `change` | 30.0 min | 0.0 min | 10.0 min | 20.0 min | 0.0 min | 0.0 min | 36.0 min (+20%) |" in text
    assert "| defaults | 2 of 3 | -50% (-50% to -50%) | - | - | - | 0 | 1 fell_behind |" in text
    assert "| strong rule | not yet run |" in text and "searches\n\nNot yet run: interval-join." in text
    assert "| 1 | 8 | 3 | 0 | 0 | 10.0% | - | - | - | - | - | 100 s | 20 s |" in text
