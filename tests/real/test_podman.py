"""Trials through the Docker API of a Podman service that the tests start."""

import os
import resource
import shutil
import subprocess
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import docker
import pytest

from flink_config.keys import PROCESS_SIZE
from flink_config.pod import Pod, Volume
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tests.services import until
from tuner.experiment import load_experiment

pytestmark = [pytest.mark.docker, pytest.mark.full]


@pytest.fixture(scope="module")
def podman():
    """The address of a service whose files are all in a folder of its own."""
    if not shutil.which("podman"):
        pytest.skip("Podman is not installed")
    with tempfile.TemporaryDirectory() as name:  # a short path, as a socket needs
        folder, most = Path(name), min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 16384)
        # Podman's own ulimits are more than a sandbox may have, and crun refuses a mix of both cgroup versions.
        (folder / "containers.conf").write_text(
            f'[containers]\ndefault_ulimits = ["nofile={most}:{most}", "nproc={most}:{most}"]\n'
            '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
        )
        command = ["podman", *(f"--{flag}={folder / flag}" for flag in ("root", "runroot", "tmpdir"))]
        if program := shutil.which("fuse-overlayfs"):
            command += ["--storage-driver=overlay", f"--storage-opt=overlay.mount_program={program}"]
        place = {"cwd": folder, "env": os.environ | {"CONTAINERS_CONF": str(folder / "containers.conf")}}
        address = f"unix://{folder}/socket"
        with subprocess.Popen([*command, "system", "service", "--time=0", address], **place) as service:
            try:
                until((folder / "socket").exists, 30)
                yield address
            finally:
                service.terminate()
                service.wait()
                subprocess.run([*command, "rm", "--all", "--force", "--depend", "--time=0"], check=True, **place)


@pytest.fixture(scope="module")
def loaded(podman, engine, image):
    """A client of that service, which now has the Flink image."""
    with closing(docker.DockerClient(podman, timeout=600)) as client:
        (copy,) = client.images.load(engine.images.get(image()).save(named=image()))
        copy.tag(*f"docker.io/{image()}".split(":"))  # where Podman's Docker API looks for a short name
        yield client


@pytest.fixture
def run(podman, loaded, small, real_home, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", podman)
    job = load_experiment(small).job
    job = replace(job, timing=replace(job.timing, warmup_s=1, window_s=6))

    def trial(options, pod=job.pod):
        request = TrialRequest(replace(job, pod=pod), {**job.baseline, **options}, 300, container=job.size)
        return docker_runner(job, real_home, print).run(request)

    yield trial
    assert not loaded.api.containers(all=True) and not loaded.api.volumes()["Volumes"]


def test_a_trial_has_its_memory_figures_also_on_a_memory_volume(run):
    m = run({}, Pod({"MALLOC_CONF": "narenas:2"}, Volume("memory")))
    assert m.outcome == "ok" and m.block_cache_bytes and m.page_cache_bytes is not None
    assert m.container.memory_bytes / 3 < m.peak_resident_bytes < m.container.memory_bytes


def test_an_oom_kill_is_a_result(run):
    assert run({PROCESS_SIZE: "3g"}).outcome == "oom_killed"  # the heap alone is more than the limit
