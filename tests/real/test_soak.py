"""The soak, and a whole confirmation, on real Flink."""

import itertools
from dataclasses import replace

import pytest

from flink_config.sizes import GIB, MIB
from objectives.real.phases.generated_input import GeneratedPhases
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tests.real.test_endings import TOO_BIG, hold
from tuner.experiment import load_experiment

pytestmark = pytest.mark.docker


@pytest.mark.parametrize("version", ["2.x", pytest.param("1.20", marks=pytest.mark.full)])
def test_the_job_restarts_in_the_living_taskmanager_and_a_leak_shows(
    version, request, small, image, real_home, own, monkeypatch
):
    tag = image(request.getfixturevalue("flink_1_20") if version == "1.20" else None)
    job, started, slices, window = load_experiment(small).job, [], itertools.count(1), GeneratedPhases.window
    roomy = replace(job.container, image=tag, memory_bytes=3 * GIB)
    job = replace(job, container=roomy, timing=replace(job.timing, warmup_s=1, window_s=8))

    def leaking(phases, intervals):
        if next(slices) > 4:  # each step is more than the TaskManager gives back by itself
            hold(own("taskmanager"), 100 * MIB)
        started.append(own("taskmanager").attrs["State"]["StartedAt"])
        window(phases, intervals)

    monkeypatch.setattr(GeneratedPhases, "window", leaking)
    monkeypatch.setattr("objectives.real.phases.generated_input._LEAST_GRACE_S", 15)
    m = docker_runner(job, real_home, print).run(TrialRequest(job, job.baseline, 300, kind="soak", soak_s=18))
    assert m.outcome == "ok" and started[0] == started[-1]
    assert m.soak.restart_s > 1 and m.soak.catch_up_s > 0 and len(m.soak.checkpoints_s) >= 6
    assert m.soak.climbing and m.soak.growth_bytes == pytest.approx(500 * MIB, rel=0.4)
    assert m.checkpoint_phases_s["sync"] > 0 and m.soak.visible_leak_bytes_per_h > 0
    # RocksDB's statistics leak at a restart, so they are off.
    assert m.per_event.block_misses is None and m.per_event.uploaded_bytes > 0


@pytest.mark.full
def test_a_job_that_is_killed_today_gets_a_confirmed_change(command, image, tmp_path):
    image()
    (tmp_path / "e.yaml").write_text(TOO_BIG.replace("too-big", tmp_path.name) + "confirm: {soak: 2m}\n")
    result = command("run", tmp_path / "e.yaml", "--trials", 2, "--json").json
    assert (result["verdict"], result["baseline"]["outcome"], result["recommended"]["reruns"]) == (
        "change",
        "oom_killed",
        3,
    )
