"""Asks the sampler for settings that Flink will accept."""

from dataclasses import dataclass, field, replace

import optuna
from optuna.trial import TrialState

from flink_config.errors import InputError, RefusedError
from flink_config.options import effective, validate
from flink_config.values import same_value
from search_spaces.knob import Choices, Knob, Value
from tuner.experiment import Experiment

_MOST_REFUSALS = 200


@dataclass(frozen=True)
class Proposal:
    trial: optuna.Trial
    options: dict[str, str]
    is_baseline: bool = False
    params: dict[str, Value] = field(default_factory=dict)
    changes: dict[str, str] = field(default_factory=dict)
    removals: list[str] = field(default_factory=list)


def make_sampler(seed: int) -> optuna.samplers.BaseSampler:
    # Grouping lets the baseline, which lies outside the space, stand beside the other trials.
    return optuna.samplers.TPESampler(seed=seed, n_startup_trials=8, multivariate=True, group=True)


def propose_baseline(study: optuna.Study, experiment: Experiment) -> Proposal:
    return Proposal(study.ask(), dict(experiment.job.baseline), is_baseline=True)


def propose(study: optuna.Study, experiment: Experiment) -> Proposal:
    """A setting that Flink would refuse, here or at production's size, is pruned and costs no trial."""
    space, baseline = experiment.space, experiment.baseline
    in_production = replace(space, baseline=baseline.production_options)
    for _ in range(_MOST_REFUSALS):
        trial = study.ask()
        point = {knob.name: _suggest(trial, knob) for knob in space.knobs}
        options, production = space.options(point), in_production.options(point)
        try:
            validate(options, baseline.container.slots)
            validate(production, baseline.production.slots)
        except RefusedError as refusal:
            study.tell(trial, state=TrialState.PRUNED)
            cause = refusal.message
            continue
        changes = {
            key: value
            for key, value in production.items()
            if not same_value(key, value, effective(baseline.production_options, key))
        }
        return Proposal(trial, options, params=point, changes=changes, removals=in_production.removals)
    raise InputError(
        f"Flink would refuse {_MOST_REFUSALS} proposals in a row; narrow the ranges ({cause})", key="search"
    )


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
