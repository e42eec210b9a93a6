"""Checks that this machine can run `docker` or `local` trials, and makes their runner.

The job that is given here is only checked, so that a run fails before it has waited or stored anything.
The runner does not keep it, and takes any job.
"""

import math
import os
import re
import sys
from functools import cache, partial
from pathlib import Path

from docker.errors import ImageNotFound

from objectives.distribution import flink_home, flink_version, require_java
from objectives.engine import connect, engine_errors
from objectives.errors import MachineError
from objectives.image import image_tag
from objectives.job import Job
from objectives.real.clusters.cgroup import own_limit_bytes
from objectives.real.clusters.docker import DockerCluster
from objectives.real.clusters.docker_limits import require_limiting_engine
from objectives.real.clusters.docker_removal import remove_homeless_trials, remove_trial, trial_folders
from objectives.real.clusters.local import LocalCluster
from objectives.real.clusters.scratch import sweep
from objectives.real.launch import Launcher
from objectives.real.runner import RealRunner
from objectives.real.site import Site, ThisMachine
from objectives.runner import PhaseListener
from objectives.workloads import ProgramWorkload


def docker_runner(job: Job, home: Path, on_phase: PhaseListener, deadline_s: float = math.inf) -> RealRunner:
    image_tag(job)  # a slip in the file is told before a fault of the machine
    client = connect()
    with engine_errors():
        if sweep(home / "scratch", trial_folders(client), partial(remove_trial, client)):
            on_phase("swept")
        remove_homeless_trials(client)
        engine = client.info()
        require_limiting_engine(engine, client.version())

    @cache  # or a pull during a study would change what its trials run on
    def id_of(tag: str) -> str:
        return str(client.images.get(tag).id)

    def site_for(job: Job) -> Site:
        tag, python = image_tag(job), job.workload.profile.python
        with engine_errors():
            try:
                image_id = id_of(tag)
            except ImageNotFound:
                step = f"docker pull {tag}" if job.container.image else f"flink-tuner image{' --python' * python}"
                raise MachineError(f"The engine has no image {tag}. Run: {step}") from None
        network = job.workload.network if isinstance(job.workload, ProgramWorkload) else None
        new_cluster = partial(DockerCluster, client, image_id, network=network, pod=job.pod)
        launcher = Launcher(new_cluster, home / "scratch", deadline_s)
        return ThisMachine(image_id, launcher, home, engine["NCPU"], engine["MemTotal"])

    return _checked(RealRunner(site_for, on_phase), job)


def local_runner(job: Job, home: Path, on_phase: PhaseListener, deadline_s: float = math.inf) -> RealRunner:
    if sys.platform != "linux":
        raise MachineError("The local runner reads memory as Linux reports it. Run it on Linux.")
    require_java()
    for folder, step in ((home, "Set FLINK_TUNER_HOME to another."), (flink_home(), "Install in another.")):
        if not re.fullmatch(r"[\w/.@+=~-]+", str(folder)):
            raise MachineError(f"Flink's scripts cannot use {folder}, which has a space or symbol in it. {step}")
    cpus, memory_bytes = len(os.sched_getaffinity(0)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if sweep(home / "scratch"):
        on_phase("swept")
    limit = own_limit_bytes()
    # The limit sets the page cache, so trials in a pod do not compare with those on a host.
    identity = f"pyflink {flink_version(flink_home())}" + (f" in {limit} bytes" if limit else "")

    def site_for(job: Job) -> Site:
        if job.pod.volume.kind == "memory":
            raise MachineError(
                "This job keeps RocksDB's files on a memory volume, which the local runner cannot make."
                " Use --runner docker or --runner kubernetes."
            )
        launcher = Launcher(partial(LocalCluster, pod=job.pod), home / "scratch", deadline_s, roomy=limit is None)
        # A pod is sized for today's limit, so a trial under a higher one would be ended at the pod's.
        most_bytes = min(job.container.memory_bytes, limit) if limit else memory_bytes
        return ThisMachine(identity, launcher, home, cpus, most_bytes)

    return _checked(RealRunner(site_for, on_phase), job)


def _checked(runner: RealRunner, job: Job) -> RealRunner:
    runner.site_for(job).require_room(job.container)
    return runner
