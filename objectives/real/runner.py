"""The runner behind `docker` and `local`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from flink_config.options import validate
from objectives.engine import engine_errors
from objectives.job import Job
from objectives.measurement import Measurement
from objectives.real.ageing import options_without_ageing, workload_without_ageing
from objectives.real.built_state import BuiltState, StateCache
from objectives.real.launch import ClusterFactory, Launcher
from objectives.real.own_input import OwnInputPhases
from objectives.real.paced_input import PacedInput
from objectives.real.phases import PacedPhases, drain_rate_eps
from objectives.real.running_job import RunningJob
from objectives.real.trial import Trial
from objectives.runner import PhaseListener
from objectives.workloads import SqlWorkload


class RealRunner:
    def __init__(
        self, job: Job, new_cluster: ClusterFactory, identity: str, home: Path, on_phase: PhaseListener
    ) -> None:
        self._job, self._identity, self._on_phase = job, identity, on_phase
        self.launcher = Launcher(new_cluster, home / "scratch")
        self.states = StateCache(home / "state", self.launcher, identity, on_phase)

    def identity(self) -> str:
        return self._identity

    def calibrate(self, options: Mapping[str, str]) -> Measurement:
        def drain(trial: Trial, running: RunningJob) -> None:
            trial.enter("capacity")
            timing = self._job.timing
            paced = self._paced_input(running)
            trial.figures["capacity_eps"] = drain_rate_eps(running, paced, timing.warmup_s, timing.burst_s)

        return self._run(options, drain)

    def measure(self, options: Mapping[str, str], rate_eps: float | None) -> Measurement:
        def measure(trial: Trial, running: RunningJob) -> None:
            if isinstance(self._job.workload, SqlWorkload):
                assert rate_eps is not None
                trial.measure(PacedPhases(self._job, running, self._paced_input(running), rate_eps))
            else:
                trial.measure(OwnInputPhases(self._job, running, rate_eps))

        return self._job.require.judge(self._run(options, measure))

    def _paced_input(self, running: RunningJob) -> PacedInput:
        assert isinstance(self._job.workload, SqlWorkload)
        return PacedInput(running.exchange, self._job.workload.build_events)

    def _run(self, options: Mapping[str, str], body: Callable[[Trial, RunningJob], None]) -> Measurement:
        validate(self._job.in_force(options), self._job.container.slots)
        with self.restoring(options) as (running, state):
            trial = Trial(self._job, options, running, self._on_phase)
            return trial.run(state.size_bytes, lambda: body(trial, running))

    @contextmanager
    def restoring(self, options: Mapping[str, str]) -> Iterator[tuple[RunningJob, BuiltState]]:
        """A job that has been launched from the built state."""
        in_force = self._job.in_force(options)
        with engine_errors():
            state = self.states.state_for(self._job, in_force)
            job = replace(self._job, workload=workload_without_ageing(self._job.workload, state.age_s))
            in_force = options_without_ageing(in_force, state.age_s)
            with self.launcher.launch(job, in_force, state.folder, measured=True) as running:
                yield running, state
