"""The runner behind `docker` and `local`."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from flink_config.errors import InputError
from flink_config.options import validate
from objectives.engine import engine_errors
from objectives.job import Job, Timing
from objectives.measurement import Measurement
from objectives.real.launch import Launcher, Purpose
from objectives.real.phases import PacedPhases, Phases, drain_rate_eps
from objectives.real.phases.own_input import OwnInputPhases
from objectives.real.phases.paced_input import PacedInput
from objectives.real.running_job import RunningJob
from objectives.real.soak import soak
from objectives.real.state.age import options_without_ageing, workload_without_ageing
from objectives.real.state.cache import BuiltState, StateCache
from objectives.real.trial import Trial
from objectives.runner import PhaseListener
from objectives.workloads import SqlWorkload


class RealRunner:
    def __init__(
        self,
        job: Job,
        launcher: Launcher,
        identity: str,
        home: Path,
        on_phase: PhaseListener,
        require_room: Callable[[Job], None],
    ) -> None:
        """`require_room` raises if this machine is too small for a job's container."""
        self._require_room = require_room
        self._job, self.launcher, self._identity, self._on_phase = job, launcher, identity, on_phase
        self.states = StateCache(home / "state", launcher, identity, on_phase)

    def retimed(self, timing: Timing) -> Self:
        other = copy.copy(self)
        other._job = replace(self._job, timing=timing)
        return other

    def identity(self) -> str:
        return self._identity

    def calibrate(self, options: Mapping[str, str]) -> Measurement:
        def drain(trial: Trial, running: RunningJob) -> None:
            trial.enter("capacity")
            timing = self._job.timing
            paced = self._paced_input(running)
            trial.figures["capacity_eps"] = drain_rate_eps(running, paced, timing.warmup_s, timing.burst_s)

        return self._run(self._job, options, drain)

    def measure(self, options: Mapping[str, str], rate_eps: float | None) -> Measurement:
        job = self._job.sized_for(options)

        def body(trial: Trial, running: RunningJob) -> None:
            trial.measure(self._phases(job, trial, running, rate_eps))

        return job.require.judge(self._run(job, options, body))

    def soak(self, options: Mapping[str, str], rate_eps: float | None, seconds: float) -> Measurement:
        job = self._job.sized_for(options)

        def body(trial: Trial, running: RunningJob) -> None:
            soak(trial, running, self._phases(job, trial, running, rate_eps), seconds, job.container.memory_bytes)

        return job.require.judge(self._run(job, options, body, "soak"))

    def _phases(self, job: Job, trial: Trial, running: RunningJob, rate_eps: float | None) -> Phases:
        if not isinstance(job.workload, SqlWorkload):
            return OwnInputPhases(job, running, trial.figures, rate_eps)
        assert rate_eps is not None
        return PacedPhases(job, running, trial.figures, self._paced_input(running), rate_eps)

    def _paced_input(self, running: RunningJob) -> PacedInput:
        return PacedInput(running.exchange, running.exchange.built_position)

    def _run(
        self,
        job: Job,
        options: Mapping[str, str],
        body: Callable[[Trial, RunningJob], None],
        purpose: Purpose = "trial",
    ) -> Measurement:
        validate(job.in_force(options), job.container.slots)
        self._require_room(job)
        with self.restoring(options, purpose, job) as (running, state):
            trial = Trial(job, options, running, self._on_phase)
            trial.figures |= {"built_state_bytes": state.size_bytes, "built_state_note": state.record.note}
            measurement = trial.run(state.size_bytes, lambda: body(trial, running))
        if (
            measurement.outcome == "ok"
            and measurement.operators
            and not any(each.records_in for each in measurement.operators)
        ):
            raise InputError(
                "The job has nothing to measure: no record reached any of its stateful operators. A job's own source"
                " needs its systems on workload.network; a script needs input that passes its filters."
            )
        return measurement

    @contextmanager
    def restoring(
        self, options: Mapping[str, str], purpose: Purpose = "trial", sized: Job | None = None
    ) -> Iterator[tuple[RunningJob, BuiltState]]:
        """A job that has been launched from the built state, in the container of `sized` or else today's."""
        in_force = self._job.in_force(options)
        with engine_errors(), self.states.state_for(self._job, in_force) as state:
            workload = workload_without_ageing(self._job.workload, state.age_s)
            if isinstance(workload, SqlWorkload):
                workload = replace(workload, build_events=state.record.events)
            job = replace(sized or self._job, workload=workload)
            in_force = options_without_ageing(in_force, state.age_s)
            with self.launcher.launch(job, in_force, state.folder, purpose=purpose) as running:
                yield running, state
