"""Trials that run out of memory, and runs that are interrupted."""

import signal
import time
from dataclasses import replace

import pytest

from flink_config.sizes import GIB, MIB
from objectives.real.clusters.cgroup import READ_OWN_CGROUP, parse_usage
from objectives.real.runners import docker_runner, local_runner
from objectives.request import TrialRequest
from tests.services import until
from tuner.experiment import load_experiment

# The heap alone is more than the limit.
TOO_BIG = """
name: too-big
workload: {builtin: interval-join, keys: 20_000, rate: 300}
container: {memory: 1g, cpus: 2}
flink: {execution.checkpointing.incremental: true, taskmanager.memory.process.size: 3g}
search: {preset: core, managed_fraction: 0.2, write_buffer_ratio: 0.5, taskmanager.memory.process.size: 1g}
measure: {warmup: 2s, window: 6s, burst: 2s}
"""


def hold(container, size_bytes):
    """Starts a process in the container that holds this much memory: `tail` keeps a line until it ends."""
    done = f"/tmp/held-{time.time_ns()}"
    container.exec_run(["bash", "-c", f"(head -c {size_bytes} /dev/zero; touch {done}; sleep 600) | tail"], detach=True)
    until(lambda: container.exec_run(["test", "-e", done]).exit_code == 0)


@pytest.mark.docker
def test_a_setting_over_the_limit_is_killed_and_the_study_goes_on(command, image, tmp_path):
    image()
    (tmp_path / "too-big.yaml").write_text(TOO_BIG)
    killed, survivor = command("run", tmp_path / "too-big.yaml", "--trials", 2, "--no-confirm", "--json").json["trials"]
    assert (killed["outcome"], killed["feasible"], killed["is_baseline"]) == ("oom_killed", False, True)
    assert killed["headroom_bytes"] <= 0 and killed["latency_p99_ms"] is None
    assert survivor["outcome"] == "ok"


@pytest.mark.flink
def test_the_local_runner_ends_a_taskmanager_that_passes_the_limit(experiment, real_home):
    job = experiment(TOO_BIG).job
    assert (
        local_runner(job, real_home, lambda _: None).run(TrialRequest(job, job.baseline, 300)).outcome == "oom_killed"
    )


@pytest.mark.docker
def test_a_killed_child_process_is_a_kill(small, image, real_home, own):
    image()
    job, alive = load_experiment(small).job, []

    def on_phase(phase):
        if phase == "warm-up":
            taskmanager = own("taskmanager")
            hog = "echo 1000 > /proc/self/oom_score_adj; exec tail /dev/zero"
            assert taskmanager.exec_run(["bash", "-c", hog]).exit_code == 137
            taskmanager.reload()
            alive.append(taskmanager.status == "running")

    assert docker_runner(job, real_home, on_phase).run(TrialRequest(job, job.baseline, 300)).outcome == "oom_killed"
    assert alive == [True]


@pytest.mark.docker
@pytest.mark.full
def test_alive_at_the_limit_and_crawling_is_thrashing(small, image, real_home, own):
    image()
    job = load_experiment(small).job
    # The last twentieth of this limit is far more than the TaskManager gives back in a flush.
    limit = 3 * GIB
    job = replace(job, container=replace(job.container, memory_bytes=limit), timing=replace(job.timing, window_s=6))

    def room(taskmanager):
        return limit - parse_usage(taskmanager.exec_run(["bash", "-c", READ_OWN_CGROUP]).output.decode()).resident_bytes

    def on_phase(phase):
        # Memory that stays just under the limit for long is luck, so the test supplies both halves itself.
        if phase == "window":
            taskmanager = own("taskmanager")
            while (excess := room(taskmanager) - 65 * MIB) > 10 * MIB:
                hold(taskmanager, int(0.9 * excess))
            engine_api = taskmanager.client.api
            engine_api.post(
                f"{engine_api.base_url}/containers/{taskmanager.id}/update", json={"NanoCpus": 2 * 10**7}
            ).raise_for_status()

    m = docker_runner(job, real_home, on_phase).run(TrialRequest(job, job.baseline, 1000))
    assert (m.outcome, m.feasible) == ("thrashing", False)
    assert 0 < m.headroom_bytes < 0.05 * limit


@pytest.mark.parametrize(
    ("runner", "number"),
    [
        pytest.param("docker", signal.SIGINT, marks=pytest.mark.docker),
        pytest.param("local", signal.SIGTERM, marks=[pytest.mark.flink, pytest.mark.full]),
    ],
)
def test_an_interrupted_run_cleans_up(runner, number, request, small, command, real_home):
    if runner == "docker":
        request.getfixturevalue("image")()
    # A shell that starts the tests in the background has them ignore Ctrl-C, and children inherit that.
    ignored = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = command("run", small, "--runner", runner, "--json", wait=False)
    signal.signal(signal.SIGINT, ignored)
    while not any(log.stat().st_size for log in real_home.glob("scratch/*/exchange/gc.log")):
        assert process.poll() is None
        time.sleep(0.1)
    process.send_signal(number)
    time.sleep(0.1)
    process.send_signal(number)  # as an impatient user does
    out, err = process.communicate(timeout=30)
    assert (process.returncode, out) == (130, "") and "Traceback" not in err
