"""Checks that this machine can run `docker` or `local` trials, and makes their runner."""

import math
import os
import re
import sys
from functools import partial
from pathlib import Path

from docker.errors import ImageNotFound

from flink_config.sizes import human_size
from objectives.distribution import flink_home, flink_version, require_java
from objectives.engine import connect, engine_errors
from objectives.errors import MachineError
from objectives.image import image_tag
from objectives.job import Job
from objectives.real.clusters.cgroup import own_limit
from objectives.real.clusters.docker import DockerCluster, remove_homeless_trials, remove_trial, trial_folders
from objectives.real.clusters.local import LocalCluster
from objectives.real.clusters.scratch import sweep
from objectives.real.launch import Launcher
from objectives.real.runner import RealRunner
from objectives.runner import PhaseListener
from objectives.workloads import ProgramWorkload


def docker_runner(job: Job, home: Path, on_phase: PhaseListener, deadline_s: float = math.inf) -> RealRunner:
    python = job.workload.profile.python
    tag, client = image_tag(job), connect()
    with engine_errors():
        if sweep(home / "scratch", trial_folders(client), partial(remove_trial, client)):
            on_phase("swept")
        remove_homeless_trials(client)
        try:
            image_id = str(client.images.get(tag).id)
        except ImageNotFound:
            step = f"docker pull {tag}" if job.container.image else f"flink-tuner image{' --python' * python}"
            raise MachineError(f"The engine has no image {tag}. Run: {step}") from None
        engine = client.info()
    if not engine["MemoryLimit"]:
        raise MachineError("The Docker engine cannot limit memory. Enable the memory cgroup, or use --runner local.")
    require_room = partial(_require_room, cpus=engine["NCPU"], memory_bytes=engine["MemTotal"])
    require_room(job)
    network = job.workload.network if isinstance(job.workload, ProgramWorkload) else None
    launcher = Launcher(partial(DockerCluster, client, image_id, network=network), home / "scratch", deadline_s)
    return RealRunner(job, launcher, image_id, home, on_phase, require_room)


def local_runner(job: Job, home: Path, on_phase: PhaseListener, deadline_s: float = math.inf) -> RealRunner:
    if sys.platform != "linux":
        raise MachineError("The local runner reads memory as Linux reports it. Run it on Linux.")
    require_java()
    for folder, step in ((home, "Set FLINK_TUNER_HOME to another."), (flink_home(), "Install in another.")):
        if not re.fullmatch(r"[\w/.@+=~-]+", str(folder)):
            raise MachineError(f"Flink's scripts cannot use {folder}, which has a space or symbol in it. {step}")
    cpus, memory_bytes = len(os.sched_getaffinity(0)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    _require_room(job, cpus, memory_bytes)
    if sweep(home / "scratch"):
        on_phase("swept")
    limit = own_limit()
    launcher = Launcher(LocalCluster, home / "scratch", deadline_s, roomy=limit is None)
    # The limit sets the page cache, so trials in a pod do not compare with those on a host.
    identity = f"pyflink {flink_version(flink_home())}" + (f" in {limit[1]} bytes" if limit else "")
    # A pod is sized for today's limit, so a trial under a higher one would be ended at the pod's.
    most_bytes = job.container.memory_bytes if limit else memory_bytes
    return RealRunner(
        job, launcher, identity, home, on_phase, partial(_require_room, cpus=cpus, memory_bytes=most_bytes)
    )


def _require_room(job: Job, cpus: int, memory_bytes: int) -> None:
    wanted = job.container
    if wanted.cpus > cpus or wanted.memory_bytes > memory_bytes:
        raise MachineError(
            f"The container needs {wanted.cpus:g} CPUs and {human_size(wanted.memory_bytes)}, and this machine has"
            f" {cpus} and {human_size(memory_bytes)}. Use a larger machine, or a smaller container."
        )
