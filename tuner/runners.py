"""Makes the runner that was asked for, settles the rate at which it offers input, and says what it runs."""

import math
from pathlib import Path
from typing import get_args

from flink_config.errors import InputError
from flink_config.keys import MEMORY, ROCKSDB
from flink_config.secrets import redact_text
from objectives.job import Job
from objectives.real.backends import docker_runner, image_tag, local_runner
from objectives.runner import PhaseListener, ProgressListener, Runner, RunnerName
from objectives.surrogate import SurrogateRunner
from objectives.workloads import InputNotes, ProgramWorkload
from tuner.experiment import Experiment
from tuner.experiment.baseline import with_defaults
from tuner.experiment.units import Share
from tuner.ran import Kind, Subject
from tuner.record import Pace
from tuner.stand_in import is_stand_in


def require_isolation(job: Job) -> None:
    """Refuses a job for the local runner if it has code of the user's."""
    if isinstance(job.workload, ProgramWorkload) or job.workload.jars:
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
    unisolated: bool = False,
    deadline_s: float = math.inf,
) -> Runner:
    if name == "surrogate":
        return SurrogateRunner(job)
    if name == "local" and not unisolated:
        require_isolation(job)
    runner = (docker_runner if name == "docker" else local_runner)(job, home, on_phase, deadline_s)
    runner.states.on_progress = on_progress
    return runner


def subject_of(experiment: Experiment, runner_name: RunnerName) -> Subject:
    section, workload = experiment.spec.workload, experiment.job.workload
    kind = next(kind for kind in get_args(Kind) if getattr(section, kind) is not None)
    samples = {name: redact_text(table.sample) for name, table in section.tables.items() if table.sample}
    notes = InputNotes() if isinstance(workload, ProgramWorkload) else workload.notes
    return Subject(
        kind=kind,
        name=redact_text(getattr(section, kind)),
        stand_in=is_stand_in(experiment),
        image=image_tag(experiment.job) if runner_name == "docker" else None,
        data="own_source" if isinstance(workload, ProgramWorkload) else "samples" if samples else "generated",
        samples=samples,
        savepoint=section.savepoint is not None,
        # A built-in workload always has a size: its keys give one, or the container does.
        state_asked_bytes=section.state or (workload.profile.state_bytes if kind == "builtin" else None),
        replaced=list(notes.replaced),
        assumed=list(notes.assumed),
    )


def settle_pace(experiment: Experiment, runner: Runner) -> Pace:
    rate, job = experiment.rate, experiment.job
    if not isinstance(rate, Share):
        return Pace(rate_eps=rate)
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
    rate_eps = max(1, round(rate.fraction * calibration.capacity_eps))
    return Pace(rate_eps=rate_eps, machine_speed=calibration.machine_speed, note=note)
