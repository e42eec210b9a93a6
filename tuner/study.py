"""Runs trials until the budget is spent, and records each in Optuna's storage."""

import time
from collections.abc import Callable, Iterator

import optuna
from optuna.storages import BaseStorage
from optuna.trial import TrialState

from objectives.errors import MachineError, TrialFaultError
from objectives.measurement import Measurement
from objectives.runner import Runner, RunnerName
from tuner import drift
from tuner.experiment import Experiment
from tuner.proposals import DIRECTIONS, Proposal, Proposer
from tuner.record import Context, Entry, read_context, read_entries, study_name, write_context
from tuner.runners import settle_pace

_FAULTS_IN_A_ROW = 3
_REPEATS_WHILE_SLOW = 1
# Optuna wants a number where a failed trial has none. The sampler ranks such trials by their constraints.
_NO_FIGURE = 1e9


class Study:
    def __init__(
        self,
        experiment: Experiment,
        runner_name: RunnerName,
        runner: Runner,
        storage: BaseStorage,
        seed: int,
        on_notice: Callable[[str], None],
    ) -> None:
        self._experiment, self._runner, self._on_notice = experiment, runner, on_notice
        self.name = study_name(experiment, runner_name, runner.identity())
        self._optuna = optuna.create_study(
            study_name=self.name, storage=storage, directions=DIRECTIONS, load_if_exists=True
        )
        self._proposer = Proposer(experiment, self._optuna.get_trials(deepcopy=False), seed)
        self.entries = read_entries(self._optuna)
        self.context = read_context(self._optuna) or self._new_context(runner_name)
        self.update_context(
            prefer=experiment.spec.prefer,
            production_version=experiment.baseline.flink_version,
            baseline_notes=experiment.baseline.notes,
        )

    def _new_context(self, runner_name: RunnerName) -> Context:
        experiment, baseline = self._experiment, self._experiment.baseline
        pace = settle_pace(experiment, self._runner)
        return Context(
            name=experiment.spec.name,
            runner=runner_name,
            created_s=time.time(),
            updated_s=time.time(),
            prefer=experiment.spec.prefer,
            require=experiment.job.require,
            container=baseline.container,
            production=baseline.production,
            production_options=baseline.production_options,
            rate_eps=pace.rate_eps,
            calibration_speed=pace.machine_speed,
            rate_note=pace.note,
        )

    def update_context(self, **fields: object) -> None:
        self.context = self.context.model_copy(update={**fields, "updated_s": time.time()})
        write_context(self._optuna, self.context)

    def run(self, trials: int, deadline_s: float) -> Iterator[Entry]:
        """Starts no trial that would end after the deadline, on the monotonic clock, except the first baseline."""
        faults, longest_s = 0, max((sum(entry.phases_s.values()) for entry in self.entries), default=0.0)
        while len(self.entries) < trials and (not self.entries or time.monotonic() + longest_s < deadline_s):
            started_s = time.monotonic()
            if drift.needs_baseline(self.entries):
                proposal = Proposal(dict(self._experiment.job.baseline))
            else:
                proposal = self._proposer.propose()
            try:
                entry = self._record(proposal, *self._measure(proposal))
            except TrialFaultError as fault:
                faults += 1
                if faults == _FAULTS_IN_A_ROW:
                    raise MachineError(f"{faults} trials in a row broke, so the study stopped. {fault}") from fault
                self._on_notice(f"A trial broke and is not scored. {fault}")
                continue
            faults = 0
            # Its own phases, where it has them: the first trial also waits for the state to be built.
            longest_s = max(longest_s, sum(entry.phases_s.values()) or time.monotonic() - started_s)
            self.entries.append(entry)
            yield entry

    def _measure(self, proposal: Proposal) -> tuple[Measurement, bool]:
        """The measurement, and whether it failed on a slow machine even when it was repeated."""
        usual_speed = drift.usual_speed(self.entries, self.context.calibration_speed)
        for repeats_left in range(_REPEATS_WHILE_SLOW, -1, -1):
            measurement = self._runner.measure(proposal.options, self.context.rate_eps)
            if not drift.failed_while_slow(measurement, usual_speed):
                return measurement, False
            if repeats_left:
                self._on_notice("A trial failed while the machine was slow. It is repeated.")
        return measurement, True

    def _record(self, proposal: Proposal, measurement: Measurement, slowed: bool) -> Entry:
        entry = Entry(
            **dict(measurement),
            number=len(self.entries),
            params=proposal.params,
            changes=proposal.changes,
            removals=proposal.removals,
            is_baseline=proposal.asked is None,
            slowed=slowed,
        )
        timings = [_NO_FIGURE if value is None else value for value in (entry.latency_p99_ms, entry.checkpoint_s)]
        trial = optuna.create_trial(
            state=TrialState.FAIL if slowed else TrialState.COMPLETE,
            values=None if slowed else [*timings, entry.headroom_bytes or 0],
            constraints=entry.constraints,
            params=proposal.asked.params if proposal.asked else {},
            distributions=proposal.asked.distributions if proposal.asked else {},
            user_attrs={"entry": entry.model_dump(mode="json")},
        )
        self._optuna.add_trial(trial)  # one transaction: a kill leaves all of the trial or none
        self._proposer.learn(trial)
        return entry
