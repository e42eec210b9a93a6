"""The shortest whole confirmation on real Flink: three pairs and a soak."""

from dataclasses import replace

import pytest

from flink_config import keys
from flink_config.sizes import GIB
from objectives.measurement import Measurement
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tuner.confirmation.contests import Terms
from tuner.experiment import load_experiment
from tuner.experiment.schema import LEAST_PAIRS
from tuner.records.confirmation import Confirmation, Finalist
from tuner.study.rerunning import Reruns

pytestmark = pytest.mark.docker
RATE_EPS = 200


def taskmanager_states(engine):
    return sorted(each.status for each in engine.containers.list(filters={"label": "flink-tuner.role=taskmanager"}))


def test_the_sides_of_a_pair_take_turns(small, image, engine, real_home, monkeypatch):
    image()
    job, states = load_experiment(small).job, []
    job = replace(job, timing=replace(job.timing, warmup_s=1, window_s=4, burst_s=1))
    monkeypatch.setattr("objectives.real.phases.generated_input._LEAST_GRACE_S", 15)
    monkeypatch.setattr("objectives.schedule.LONGEST_CYCLE", 1)

    def on_phase(phase):
        if phase == "window":
            states.append(taskmanager_states(engine))

    rerun = TrialRequest(job, job.baseline, RATE_EPS, lead_in=0)
    assert [m.outcome for m in docker_runner(job, real_home, on_phase).run_pair(rerun, rerun)] == ["ok", "ok"]
    assert states == [["paused", "running"]] * 2


@pytest.mark.full
def test_pairs_and_a_soak_end_in_a_verdict(small, image, engine, real_home, monkeypatch):
    """Both have a like heap, and the finalist 800 MiB less managed memory, so no timing decides."""
    job = load_experiment(small).job
    job = replace(
        job,
        container=replace(job.container, image=image(), memory_bytes=2 * GIB),
        timing=replace(job.timing, warmup_s=1, window_s=4, burst_s=1),
        # So short a window is mostly warm-up, so only memory is required of it.
        require=replace(job.require, limit_bytes=2 * GIB, capacity_factor=0.01),
    )
    monkeypatch.setattr("objectives.requirements.MAX_GC_TIME", 1.0)
    monkeypatch.setattr("objectives.real.phases.generated_input._LEAST_GRACE_S", 15)
    monkeypatch.setattr("objectives.schedule.LONGEST_CYCLE", 1)
    # A repeat for the machine's speed or load would only add time.
    monkeypatch.setattr("tuner.records.machine_speed.CROWDED", 1)
    monkeypatch.setattr("tuner.confirmation.repeats._SPEED_JUMP", 100)
    saved, states = [], []

    def on_phase(phase):
        if phase == "window":
            states.append(taskmanager_states(engine))

    runner = docker_runner(job, real_home, on_phase)
    today = {**job.baseline, keys.PROCESS_SIZE: "2g", keys.MANAGED_FRACTION: "0.6"}
    changes = {keys.MANAGED_FRACTION: "0.2", **{f"{keys.MEMORY}jvm-overhead.{end}": "1g" for end in ("min", "max")}}
    lean = today | changes
    finalist = Finalist(options=lean, changes=changes, trial=1)
    begun = Confirmation(
        trials=2, prefer="headroom", pairs=LEAST_PAIRS, worker="", hardware="", finalists=[finalist], standing=None
    )
    # After a death in the search, headroom alone decides.
    killed = Measurement(source="measured", outcome="oom_killed", options=today)
    done = Reruns(
        Terms(killed, job.require, usual_speed=None),
        lambda sides, lead_in: runner.run_pair(
            *(TrialRequest(job, each.options, RATE_EPS, lead_in=lead_in) for _, each in sides)
        ),
        lambda _, setting: runner.run(TrialRequest(job, setting.options, RATE_EPS, kind="soak", soak_s=10)),
        lambda latest: saved.append(latest.model_dump_json()),
        print,
    ).finish(begun)

    assert states == [["paused", "running"]] * 2 * LEAST_PAIRS + [["running"]]
    (contest,) = done.contests
    assert len(contest.pairs) == LEAST_PAIRS and contest.pairs[0].finalist_first != contest.pairs[1].finalist_first
    for pair in contest.pairs:
        assert (pair.rival.options, pair.finalist.options, pair.finalist.outcome) == (today, lean, "ok")
        assert pair.finalist.headroom_bytes > pair.rival.headroom_bytes + 0.1 * 2 * GIB
    assert contest.soak.outcome == "ok" and contest.soak.soak.restart_s > 0
    # A JVM this young may still be growing.
    expected = ("climbing", "unconfirmed") if contest.soak.soak.climbing else ("rescues", "change")
    assert (contest.ruling, done.verdict) == expected
    assert Confirmation.model_validate_json(saved[-1]).verdict == done.verdict
