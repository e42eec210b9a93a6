"""Faults of the machine. None is scored against the settings, and none hangs."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace

import pytest
from docker.models.volumes import VolumeCollection

from objectives.errors import MachineError, OutOfTime, TrialFaultError
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tuner.experiment import load_experiment

pytestmark = pytest.mark.docker


@pytest.fixture
def job(small, image):
    image()
    job = load_experiment(small).job
    return replace(job, timing=replace(job.timing, warmup_s=1))


def during_the_window(action):
    return lambda phase: threading.Timer(1, action).start() if phase == "window" else None


@pytest.mark.parametrize("fate", ["kill", pytest.param("pause", marks=pytest.mark.full)])
def test_a_jobmanager_that_dies_or_hangs_is_a_fault(job, real_home, own, fate):
    runner = docker_runner(job, real_home, during_the_window(lambda: getattr(own("jobmanager"), fate)()))
    with pytest.raises(TrialFaultError):
        runner.run(TrialRequest(job, job.baseline, 300))


def test_a_disk_that_fills_stops_the_run(job, real_home, own, monkeypatch):
    def fill():
        own("jobmanager").exec_run(
            ["bash", "-c", "while :; do cat /dev/zero >> /var/tmp/filler; sleep 0.2; done"], detach=True
        )

    runner, create = docker_runner(job, real_home, during_the_window(fill)), VolumeCollection.create
    with runner.states(job).state_for(job, job.baseline):
        small_disk = {"type": "tmpfs", "device": "tmpfs", "o": "size=400m,mode=1777"}
        monkeypatch.setattr(VolumeCollection, "create", lambda *a, **k: create(*a, **k, driver_opts=small_disk))
        with pytest.raises(MachineError, match="disk filled"):
            runner.run(TrialRequest(job, job.baseline, 300))


def test_a_trial_that_would_pass_the_budget_is_dropped(job, real_home):
    with pytest.raises(OutOfTime):
        docker_runner(job, real_home, print, time.monotonic() + 3).run(TrialRequest(job, job.baseline, 300))


class Relay:
    """The test's own way to the engine, which it can cut."""

    def __init__(self, path, engine_path):
        self._server, self._open = socket.socket(socket.AF_UNIX), []
        self._server.bind(str(path))
        self._server.listen()
        threading.Thread(target=self._serve, args=[engine_path], daemon=True).start()

    def _serve(self, engine_path):
        with suppress(OSError):
            while True:
                ends = [self._server.accept()[0], socket.socket(socket.AF_UNIX)]
                ends[1].connect(engine_path)
                self._open += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._copy, args=pair, daemon=True).start()

    @staticmethod
    def _copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        for each in (self._server, *self._open):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def test_an_engine_that_becomes_unreachable_stops_the_run_and_the_next_cleans_up(
    job, real_home, engine, own, tmp_path_factory, monkeypatch
):
    path = tmp_path_factory.mktemp("relay") / "s"
    relay, phases = Relay(path, engine.api.get_adapter("http+docker://").socket_path), []
    with monkeypatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{path}")
        runner = docker_runner(job, real_home, during_the_window(relay.cut))
    with pytest.raises(MachineError, match="Docker engine failed"):
        runner.run(TrialRequest(job, job.baseline, 300))
    assert own("taskmanager")
    docker_runner(job, real_home, phases.append)
    assert phases == ["swept"]
