"""Asks the sampler for settings that Flink will accept."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import optuna
from optuna.samplers import TPESampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from flink_config.errors import InputError, RefusedError
from flink_config.options import effective, validate
from flink_config.values import same_value
from search_spaces.knob import Choices, Knob, Value
from tuner.experiment import Experiment

_MOST_REFUSALS = 500
# Latency, checkpoint time, headroom.
DIRECTIONS = (StudyDirection.MINIMIZE, StudyDirection.MINIMIZE, StudyDirection.MAXIMIZE)


@dataclass(frozen=True)
class Proposal:
    options: dict[str, str]
    asked: FrozenTrial | None = None  # None for the baseline, which need not lie in the space
    params: dict[str, Value] = field(default_factory=dict)
    changes: dict[str, str] = field(default_factory=dict)
    removals: list[str] = field(default_factory=list)


class Proposer:
    """Samples on a copy of the study in memory, so that the stored one holds finished trials only."""

    def __init__(self, experiment: Experiment, earlier: Sequence[FrozenTrial], seed: int) -> None:
        self._experiment = experiment
        # With the same seed, a resumed study would propose its first trials again.
        sampler = TPESampler(seed=(seed + 7919 * len(earlier)) % 2**32, n_startup_trials=8, multivariate=True)
        self._study = optuna.create_study(directions=DIRECTIONS, sampler=sampler)
        for trial in earlier:
            self.learn(trial)

    def learn(self, trial: FrozenTrial) -> None:
        if trial.params:
            self._study.add_trial(trial)

    def propose(self) -> Proposal:
        """A setting that Flink would refuse, here or at production's size, is dropped and costs no trial."""
        space, baseline = self._experiment.space, self._experiment.baseline
        in_production = replace(space, baseline=baseline.production_options)
        for _ in range(_MOST_REFUSALS):
            trial = self._study.ask()
            point = {knob.name: _suggest(trial, knob) for knob in space.knobs}
            # Its result comes back through `learn`. Until then the sampler must not count it.
            asked = self._study.tell(trial, state=TrialState.FAIL)
            options, production = space.options(point), in_production.options(point)
            try:
                validate(options, baseline.container.slots)
                validate(self._experiment.job.in_force(options), baseline.container.slots)
                validate(production, baseline.production.slots)
            except RefusedError as refusal:
                cause = refusal.message
                continue
            changes = {
                key: value
                for key, value in production.items()
                if not same_value(key, value, effective(baseline.production_options, key))
            }
            removals = [key for key in in_production.removals if key not in production]
            return Proposal(options, asked, point, changes, removals)
        message = f"Flink would refuse {_MOST_REFUSALS} proposals in a row; narrow the ranges ({cause})"
        raise InputError(message, key="search")


def _suggest(trial: optuna.Trial, knob: Knob) -> Value:
    domain = knob.domain
    if knob.fixed:
        return knob.extremes[0]
    if isinstance(domain, Choices):
        chosen = trial.suggest_categorical(knob.name, domain.values)
        assert chosen is not None
        return chosen
    if isinstance(domain.low, int):
        return trial.suggest_int(knob.name, domain.low, int(domain.high), log=domain.log)
    return round(trial.suggest_float(knob.name, domain.low, domain.high, step=domain.step), 6)
