"""Asks a sampler for settings that Flink and `check` will accept, and that nobody has tried or is trying."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import optuna
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import TrialState

from flink_config.errors import InputError, RefusedError
from objectives.measurement import without_series
from tuner.experiment import Experiment
from tuner.records.setting import Point, Setting, setting_at
from tuner.records.trial import DIRECTIONS, Entry, as_trial
from tuner.search.breeding import BreedingSampler
from tuner.search.distributions import distributions, whole_point
from tuner.search.lint_filter import LintFilter
from tuner.search.pareto import pareto_set
from tuner.search.strong_rule import strong_rule

_MOST_REFUSALS = 500  # after so many in a row, the ranges hold next to nothing that can run
_MOST_REPEATS = 20  # after so many, a small space has been tried whole
# TPE slows as its trials grow, so it sees only these: the best, and the latest.
_TPE_FRONT = 40
_TPE_LATEST = 80
# A forgetful search with so many trials breeds from its Pareto set, which it looks at again after each brood.
_BREEDS_FROM = 100
_BROOD = 20


def tpe_sampler(seed: int) -> BaseSampler:
    return TPESampler(seed=seed, n_startup_trials=8, multivariate=True, constant_liar=True)


class Proposer:
    """Samples on a copy of the study in memory, so that the stored one holds finished trials only."""

    def __init__(
        self, experiment: Experiment, new_sampler: Callable[[int], BaseSampler], seed: int, *, forgetful: bool = False
    ) -> None:
        self._experiment, self._new_sampler, self._seed, self._forgetful = experiment, new_sampler, seed, forgetful
        self._distributions = distributions(experiment.space)
        self._lint = LintFilter(experiment)
        self._study: optuna.Study | None = None
        self._learned = self._since_start = 0
        self._breeds = False
        self._front: list[Entry] = []
        self._tried: set[frozenset[object]] = set()

    def propose(self, entries: Sequence[Entry], pending: Sequence[Point] = ()) -> Setting:
        """A setting that Flink would refuse is dropped and costs no trial. One is repeated only as a last resort."""
        if not (self._forgetful or pending) and (first := self._first(entries)):
            return first
        study = self._caught_up(entries, len(pending))
        running = []
        for point in pending:
            study.enqueue_trial({name: point[name] for name in self._distributions})
            running.append(study.ask(self._distributions))
        try:
            return self._ask(study, self._tried | {frozenset(point.items()) for point in pending})
        finally:
            for trial in running:
                study.tell(trial, state=TrialState.FAIL)

    def _first(self, entries: Sequence[Entry]) -> Setting | None:
        """The strong rule, while only today's settings have been tried."""
        if entries and not any(entry.params for entry in entries):
            with suppress(RefusedError):
                rule = strong_rule(self._experiment, entries[0])
                self._lint.require_clean(rule.params)
                return rule if rule.changes else None
        return None

    def _ask(self, study: optuna.Study, taken: set[frozenset[object]]) -> Setting:
        repeats = 0
        for _ in range(_MOST_REFUSALS):
            trial = study.ask(self._distributions)
            # Its result comes back among the entries. Until then the sampler must not count it.
            study.tell(trial, state=TrialState.FAIL)
            try:
                setting = setting_at(self._experiment, whole_point(self._experiment.space, trial.params))
                self._lint.require_clean(setting.params)
            except RefusedError as refusal:
                cause = refusal.message
                continue
            repeats += 1
            if frozenset(setting.params.items()) not in taken or repeats == _MOST_REPEATS:
                return setting
        message = f"Flink or `check` would refuse {_MOST_REFUSALS} proposals in a row; narrow the ranges ({cause})"
        raise InputError(message, key="search")

    def _caught_up(self, entries: Sequence[Entry], pending: int) -> optuna.Study:
        new = entries[self._learned :]
        self._tried |= {frozenset(entry.params.items()) for entry in new}
        self._since_start += len(new)
        most = _BROOD if len(entries) >= _BREEDS_FROM else _TPE_LATEST
        if self._study is None or (self._forgetful and self._since_start > most):
            # With the same seed, a resumed study or a second worker would propose the first trials again.
            seed = (self._seed + 7919 * len(entries) + 104_729 * pending) % 2**32
            new = self._remembered(entries) if self._forgetful else entries
            parents = [entry.params for entry in self._front if entry.params]
            self._breeds = bool(parents) and len(entries) >= _BREEDS_FROM
            sampler = BreedingSampler(parents, seed) if self._breeds else self._new_sampler(seed)
            self._study = optuna.create_study(directions=DIRECTIONS, sampler=sampler)
            self._since_start = 0
        for entry in () if self._breeds else new:
            if entry.params or not self._forgetful:
                self._study.add_trial(as_trial(without_series(entry), self._distributions))
        self._learned = len(entries)
        return self._study

    def _remembered(self, entries: Sequence[Entry]) -> list[Entry]:
        front = pareto_set([*self._front, *entries[-self._since_start :]], self._experiment.job.container.memory_bytes)
        self._front = front[:: 1 + len(front) // _TPE_FRONT]
        return list({entry.number: entry for entry in (*self._front, *entries[-_TPE_LATEST:])}.values())
