"""Latency and headroom are true: each is checked against something that the test does or reads itself."""

import re
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tuner.experiment import load_experiment

pytestmark = pytest.mark.docker
RATE = 300


def anonymous_bytes(container):
    """From /proc on the host, which the runner does not read."""
    total = 0
    for process in container.top()["Processes"]:
        status = Path(f"/proc/{process[1]}/status").read_text()
        total += 1024 * int(re.search(r"RssAnon:\s+(\d+)", status)[1])
    return total


@pytest.fixture(scope="module")
def job(small, image):
    image()
    return load_experiment(small).job


@pytest.fixture(scope="module")
def calm(job, real_home, own):
    """An undisturbed trial, and what the test saw of it."""
    seen = SimpleNamespace(peak=0)
    ended = threading.Event()

    def watch(taskmanager):
        while not ended.wait(0.3):
            try:
                seen.peak = max(seen.peak, anonymous_bytes(taskmanager))
            except Exception:  # a start-up script, or the container, has just gone
                continue

    def on_phase(phase):
        if phase == "restore":
            taskmanager = own("taskmanager")
            seen.host_config = taskmanager.attrs["HostConfig"]
            seen.interfaces = re.findall(r"(\w+):", taskmanager.exec_run("cat /proc/net/dev").output.decode())
            java = Path(taskmanager.exec_run(["bash", "-c", "grep -slx java /proc/*/comm"]).output.decode()).parent
            seen.jemalloc = b"jemalloc" in taskmanager.exec_run(f"cat {java}/maps").output
            seen.user = taskmanager.exec_run(f"stat -c %u {java}").output.strip()
            threading.Thread(target=watch, args=[taskmanager], daemon=True).start()

    try:
        seen.m = docker_runner(job, real_home, on_phase).run(TrialRequest(job, job.baseline, RATE))
    finally:
        ended.set()
    return seen


def test_the_taskmanager_is_limited_and_has_only_loopback(calm, job):
    limits = calm.host_config
    assert limits["Memory"] == limits["MemorySwap"] == job.container.memory_bytes
    assert limits["NanoCpus"] == 2 * 10**9 and not limits["PortBindings"]
    assert (calm.interfaces, calm.jemalloc, calm.user) == (["lo"], True, b"9999")


def test_headroom_agrees_with_the_kernel(calm, job):
    limit = job.container.memory_bytes
    assert calm.m.outcome == "ok" and calm.peak > limit / 3
    assert calm.m.headroom_bytes + calm.m.unfilled_cache_bytes == pytest.approx(limit - calm.peak, abs=0.03 * limit)


def test_a_freeze_shows_in_the_latency_and_loses_nothing(calm, job, real_home, own):
    def freeze():
        taskmanager = own("taskmanager")
        taskmanager.pause()
        time.sleep(3)
        taskmanager.unpause()

    timers = [threading.Timer(1.5, freeze)]

    def on_phase(phase):
        if phase == "window":
            timers[0].start()

    m = docker_runner(job, real_home, on_phase).run(TrialRequest(job, job.baseline, RATE))
    assert m.outcome == "ok"
    assert m.latency_p99_ms >= 2000 > calm.m.latency_p99_ms
    assert m.latency_median_ms < 1500  # it caught up
    # Half of the events are payments, and nearly each finds its order.
    assert m.output_rows == pytest.approx(calm.m.output_rows, rel=0.02)
    assert m.output_rows > 0.9 * RATE * job.timing.window_s / 2


@pytest.mark.full
def test_twice_the_sustainable_rate_falls_behind(job, real_home):
    # With a longer warm-up the compiler has done its work, so that this capacity is the real one.
    job = replace(job, timing=replace(job.timing, warmup_s=10))
    runner = docker_runner(job, real_home, lambda _: None)
    rate = 2 * runner.run(TrialRequest(job, job.baseline, kind="capacity")).capacity_eps
    m = runner.run(TrialRequest(job, job.baseline, rate))
    assert (m.outcome, m.feasible) == ("fell_behind", False)
    assert m.latency_p99_ms > 3000 and m.capacity_eps < rate


@pytest.mark.full
def test_an_aged_savepoint_gives_the_same_matches(job, real_home, experiment, monkeypatch):
    joined = experiment("name: aged\nworkload: {builtin: regular-join, keys: 20_000}").job.workload
    ttl_s = 70
    job = replace(
        job,
        workload=replace(joined, options={"table.exec.state.ttl": f"{ttl_s} s"}),
        timing=replace(job.timing, warmup_s=0, window_s=6, burst_s=0),
    )
    # Or the unpaced phases would bring so many new orders that no payment names a built one.
    monkeypatch.setattr("objectives.real.phases.generated_input.LEAST_SLICE_S", 0.001)
    runner = docker_runner(job, real_home, lambda _: None)
    fresh = runner.run(TrialRequest(job, job.baseline, RATE))
    with runner.states(job).state_for(job, job.workload.options) as state:
        time.sleep(max(0, ttl_s - state.age_s))
    assert runner.run(TrialRequest(job, job.baseline, RATE)).output_rows == pytest.approx(fresh.output_rows, rel=0.02)
    assert fresh.output_rows > 0.9 * RATE * 6 / 2

    monkeypatch.setattr("objectives.real.runner.options_with_ttl", lambda options, _: options)
    assert runner.run(TrialRequest(job, job.baseline, RATE)).output_rows < fresh.output_rows / 2


@pytest.mark.full
def test_checkpoints_take_as_long_as_their_bandwidth_says(job, real_home):
    bandwidth = 4 << 20
    job = replace(job, checkpoint_bandwidth=bandwidth)
    m = docker_runner(job, real_home, lambda _: None).run(TrialRequest(job, job.baseline, RATE))
    assert m.outcome == "ok" and m.checkpoint_bytes > bandwidth / 2
    assert 0.9 < m.checkpoint_s / (m.checkpoint_bytes / bandwidth) < 2
