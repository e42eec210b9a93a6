"""Makes the runner that was asked for, and settles the rate at which it offers input."""

from dataclasses import dataclass
from pathlib import Path

import optuna
from optuna.storages import BaseStorage

from flink_config.errors import InputError
from flink_config.keys import MEMORY, ROCKSDB
from objectives.job import Job
from objectives.real.backends import docker_runner, local_runner
from objectives.runner import PhaseListener, Runner, RunnerName
from objectives.surrogate import SurrogateRunner
from objectives.workloads import ProgramWorkload
from tuner.experiment import Experiment
from tuner.experiment.baseline import with_defaults
from tuner.experiment.units import Share
from tuner.record import read_context


def make_runner(name: RunnerName, job: Job, home: Path, on_phase: PhaseListener, *, unisolated: bool = False) -> Runner:
    if name == "surrogate":
        return SurrogateRunner(job)
    if name == "docker":
        return docker_runner(job, home, on_phase)
    if (isinstance(job.workload, ProgramWorkload) or job.workload.jars) and not unisolated:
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
    note: str | None = None


def studied_pace(storage: BaseStorage, study_name: str) -> Pace | None:
    """The rate of a study that exists. Measuring it again would give another, and figures that do not compare."""
    if study_name not in optuna.get_all_study_names(storage):
        return None
    context = read_context(optuna.load_study(study_name=study_name, storage=storage))
    return Pace(context.rate_eps, context.calibration_speed, context.rate_note) if context else None


def settle_pace(experiment: Experiment, runner: Runner) -> Pace:
    rate, job = experiment.rate, experiment.job
    if not isinstance(rate, Share):
        return Pace(rate)
    calibration, note = runner.calibrate(job.baseline), None
    if not calibration.capacity_eps:
        # A job that runs out of memory today is the one that most needs a study.
        note = f"Today's settings ended in {calibration.outcome}, so the rate is a share of the capacity on defaults."
        others = {key: value for key, value in job.baseline.items() if not key.startswith((MEMORY, ROCKSDB))}
        calibration = runner.calibrate(with_defaults(others, job.container.memory_bytes))
    if not calibration.capacity_eps:
        raise InputError(
            f"neither today's settings nor Flink's defaults have a capacity to take a share of"
            f" ({calibration.detail or 'no event was processed'}); give the rate in events a second",
            key="workload.rate",
        )
    return Pace(max(1, round(rate.fraction * calibration.capacity_eps)), calibration.machine_speed, note)
