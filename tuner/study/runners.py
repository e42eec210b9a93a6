"""Makes the runner that was asked for, and settles the rate at which it offers input."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from flink_config.errors import InputError
from flink_config.keys import MEMORY, ROCKSDB
from objectives.job import Job
from objectives.real.runner import RealRunner
from objectives.real.runners import docker_runner, local_runner
from objectives.request import TrialRequest
from objectives.runner import KubernetesTarget, PhaseListener, ProgressListener, Runner, RunnerName
from objectives.surrogate import SurrogateRunner
from objectives.workloads import has_own_code
from tuner.experiment import Experiment
from tuner.experiment.baseline import with_defaults
from tuner.experiment.units import Share
from tuner.records.context import Pace


def require_isolation(job: Job) -> None:
    """Refuses a job for the local runner if it has code of the user's."""
    if has_own_code(job.workload):
        raise InputError(
            "The local runner cannot keep this job from the systems that its code names."
            " Use --runner docker, or accept that with --no-isolation."
        )


def make_runner(
    name: RunnerName,
    job: Job,
    home: Path,
    on_phase: PhaseListener,
    *,
    on_progress: ProgressListener = lambda _: None,
    on_notice: Callable[[str], None] = lambda _: None,
    target: KubernetesTarget | None = None,
    unisolated: bool = False,
    deadline_s: float = math.inf,
) -> Runner:
    """The caller closes it."""
    if name == "surrogate":
        return SurrogateRunner()
    if name == "local" and not unisolated:
        require_isolation(job)
    runner: RealRunner
    if name == "kubernetes":
        from objectives.real.kubernetes_runner import kubernetes_runner  # late, because its client is slow to import

        target = target or KubernetesTarget()
        runner = kubernetes_runner(job, target, home, on_phase, on_notice, unisolated=unisolated, deadline_s=deadline_s)
    else:
        runner = {"docker": docker_runner, "local": local_runner}[name](job, home, on_phase, deadline_s)
    runner.on_progress = on_progress
    return runner


def settle_pace(experiment: Experiment, runner: Runner) -> Pace:
    rate, job = experiment.rate, experiment.job
    if not isinstance(rate, Share):
        return Pace(rate_eps=rate)
    request = TrialRequest(job, job.baseline, kind="capacity", load=rate.fraction)
    calibration, note = runner.run(request), None
    if not calibration.capacity_eps:
        # A job that runs out of memory today is the one that most needs a study.
        note = f"Today's settings ended in {calibration.outcome}, so the rate is a share of the capacity on defaults."
        others = {key: value for key, value in job.baseline.items() if not key.startswith((MEMORY, ROCKSDB))}
        calibration = runner.run(replace(request, options=with_defaults(others, job.container.memory_bytes)))
    if not calibration.capacity_eps:
        raise InputError(
            f"neither today's settings nor Flink's defaults have a capacity to take a share of"
            f" ({calibration.detail or 'no event was processed'}); give the rate in events a second",
            key="workload.rate",
        )
    rate_eps = max(1, round(rate.fraction * calibration.capacity_eps))
    return Pace(rate_eps=rate_eps, machine_speed=calibration.machine_speed, note=note)
