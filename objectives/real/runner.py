"""The runner behind `docker` and `local`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from flink_config.errors import InputError
from flink_config.options import validate
from flink_config.sizes import human_size
from objectives.engine import engine_errors
from objectives.errors import MachineError
from objectives.job import Job
from objectives.measurement import Measurement
from objectives.real.launch import Launcher, Purpose
from objectives.real.phases import PacedPhases, Phases, drain_rate_eps
from objectives.real.phases.own_input import OwnInputPhases
from objectives.real.phases.paced_input import PacedInput
from objectives.real.running_job import RunningJob
from objectives.real.soak import soak
from objectives.real.state.age import options_without_ageing, workload_without_ageing
from objectives.real.state.cache import BuiltState, StateCache
from objectives.real.state.eviction import state_limit_bytes
from objectives.real.trial import Trial
from objectives.request import TrialRequest
from objectives.runner import PhaseListener, ProgressListener
from objectives.workloads import SqlWorkload
from search_spaces.container import Container


@dataclass(frozen=True)
class Site:
    """Where a job's trials run: on which Flink, how that is started, and the largest container that fits."""

    identity: str
    launcher: Launcher
    cpus: int
    memory_bytes: int

    def require_room(self, wanted: Container) -> None:
        if wanted.cpus > self.cpus or wanted.memory_bytes > self.memory_bytes:
            raise MachineError(
                f"The container needs {wanted.cpus:g} CPUs and {human_size(wanted.memory_bytes)}, and this machine has"
                f" {self.cpus} and {human_size(self.memory_bytes)}. Use a larger machine, or a smaller container."
            )


class RealRunner:
    def __init__(self, site_for: Callable[[Job], Site], home: Path, on_phase: PhaseListener) -> None:
        self.site_for, self._home, self._on_phase = site_for, home, on_phase
        self.on_progress: ProgressListener = lambda _: None  # of a state's build
        state_limit_bytes()  # a bad limit is told now, not at the first trial

    def identity(self, job: Job) -> str:
        return self.site_for(job).identity

    def run(self, request: TrialRequest) -> Measurement:
        job = request.job_as_run()
        validate(job.in_force(request.options), job.container.slots)
        self.site_for(request.job).require_room(job.container)
        with self.restoring(request) as (running, state):
            trial = Trial(job, request.options, running, self._on_phase)
            trial.figures |= {"built_state_bytes": state.size_bytes, "built_state_note": state.record.note}
            measurement = trial.run(state.size_bytes, lambda: _measure(request, job, trial, running))
        _require_work(measurement)
        return measurement if request.kind == "capacity" else job.require.judge(measurement)

    def run_pair(self, first: TrialRequest, second: TrialRequest) -> tuple[Measurement, Measurement]:
        return self.run(first), self.run(second)

    def states(self, job: Job) -> StateCache:
        site = self.site_for(job)
        return StateCache(self._home / "state", site.launcher, site.identity, self._on_phase, self.on_progress)

    @contextmanager
    def restoring(self, request: TrialRequest) -> Iterator[tuple[RunningJob, BuiltState]]:
        """The request's job, launched from the built state."""
        job, in_force = request.job, request.job.in_force(request.options)
        purpose: Purpose = "soak" if request.kind == "soak" else "trial"
        with engine_errors(), self.states(job).state_for(job, in_force) as state:
            workload = workload_without_ageing(job.workload, state.age_s)
            if isinstance(workload, SqlWorkload):
                workload = replace(workload, build_events=state.record.events)
            launched = replace(request.job_as_run(), workload=workload)
            in_force = options_without_ageing(in_force, state.age_s)
            with self.site_for(job).launcher.launch(launched, in_force, state.folder, purpose=purpose) as running:
                yield running, state


def _measure(request: TrialRequest, job: Job, trial: Trial, running: RunningJob) -> None:
    if request.kind == "capacity":
        trial.enter("capacity")
        paced = _paced_input(running)
        trial.figures["capacity_eps"] = drain_rate_eps(running, paced, job.timing.warmup_s, job.timing.burst_s)
    elif request.soak_s:
        soak(trial, running, _phases(job, trial, running, request.rate_eps), request.soak_s, job.container.memory_bytes)
    else:
        trial.measure(_phases(job, trial, running, request.rate_eps))


def _phases(job: Job, trial: Trial, running: RunningJob, rate_eps: float | None) -> Phases:
    if not isinstance(job.workload, SqlWorkload):
        return OwnInputPhases(job, running, trial.figures, rate_eps)
    assert rate_eps is not None
    return PacedPhases(job, running, trial.figures, _paced_input(running), rate_eps)


def _paced_input(running: RunningJob) -> PacedInput:
    return PacedInput(running.exchange, running.exchange.built_position)


def _require_work(m: Measurement) -> None:
    if m.outcome == "ok" and m.operators and not any(each.records_in for each in m.operators):
        raise InputError(
            "The job has nothing to measure: no record reached any of its stateful operators. A job's own source"
            " needs its systems on workload.network; a script needs input that passes its filters."
        )
