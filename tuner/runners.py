"""Makes the runner that was asked for, and settles the rate at which it offers input."""

from dataclasses import dataclass
from pathlib import Path

from flink_config.errors import InputError
from objectives.job import Job
from objectives.real.backends import docker_runner, local_runner
from objectives.runner import PhaseListener, Runner, RunnerName
from objectives.surrogate import SurrogateRunner
from objectives.workloads import ProgramWorkload
from tuner.experiment.units import Share


def make_runner(
    name: RunnerName, job: Job, home: Path, on_phase: PhaseListener, *, unisolated: bool = False
) -> Runner:
    if name == "surrogate":
        return SurrogateRunner(job)
    if name == "docker":
        return docker_runner(job, home, on_phase)
    if isinstance(job.workload, ProgramWorkload) and not unisolated:
        raise InputError(
            "The local runner cannot keep this job from the systems that its code names."
            " Use --runner docker, or accept that with --no-isolation."
        )
    return local_runner(job, home, on_phase)


@dataclass(frozen=True)
class Pace:
    rate_eps: float | None
    # The machine's speed when the rate was derived from a measured capacity.
    machine_speed: float | None = None


def settle_pace(rate: float | Share | None, runner: Runner) -> Pace:
    if not isinstance(rate, Share):
        return Pace(rate)
    calibration = runner.calibrate()
    if not calibration.capacity_eps:
        raise InputError(
            f"today's settings have no capacity to take a share of ({calibration.detail or 'no event was processed'});"
            " give the rate in events a second",
            key="workload.rate",
        )
    return Pace(max(1, round(rate.fraction * calibration.capacity_eps)), calibration.machine_speed)
