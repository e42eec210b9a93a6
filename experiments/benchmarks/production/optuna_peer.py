"""An Optuna sampler, with the baseline as its first trial, log scales, the constraints and the validity filter."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import optuna
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from flink_config.errors import RefusedError
from tuner.experiment import Experiment
from tuner.records.setting import Point, trial_options
from tuner.records.trial import Entry
from tuner.search.distributions import distributions, whole_point


def outcomes(entries: Sequence[Entry], experiment: Experiment) -> list[list[float]]:
    """Three objectives to raise, then two constraints that are met at zero or less.

    A failed trial gets the worst figures so far: an arbitrary large number would ruin a peer's model.
    """
    limit = experiment.job.container.memory_bytes
    ok = {
        e.number: (-math.log(e.latency_p99_ms), -math.log(e.checkpoint_s), e.headroom_bytes / limit)
        for e in entries
        if e.latency_p99_ms and e.checkpoint_s and e.headroom_bytes and e.outcome == "ok"
    }
    worst = [min(column) for column in zip(*ok.values(), strict=True)] or [-10.0, -10.0, 0.0]

    def constraints(e: Entry) -> tuple[float, float]:
        others = max(miss for name, miss in e.constraints.items() if name not in ("capacity", "outcome"))
        return -math.log(max(1e-3, 1 - e.constraints["capacity"])), others if e.outcome == "ok" else 0.2

    return [[*ok.get(e.number, worst), *constraints(e)] for e in entries]


class OptunaPeer:
    def __init__(self, experiment: Experiment, new_sampler: Callable[[int], BaseSampler], seed: int) -> None:
        self._experiment, self._distributions, self._seed = experiment, distributions(experiment.space), seed
        self._new_sampler = new_sampler

    def ask(self, entries: Sequence[Entry]) -> Point:
        # Anew each time, because the figures of failed trials follow the worst of the others.
        study = optuna.create_study(
            directions=["maximize"] * 3, sampler=self._new_sampler(1000 * self._seed + len(entries))
        )
        for entry, row in zip(entries, outcomes(entries, self._experiment), strict=True):
            constraints = {"capacity": row[3], "others": row[4]}
            study.add_trial(
                optuna.create_trial(
                    values=row[:3], constraints=constraints, params=entry.params, distributions=self._distributions
                )
            )
        while True:
            trial = study.ask(self._distributions)
            study.tell(trial, state=TrialState.FAIL)
            point = whole_point(self._experiment.space, trial.params)
            with suppress(RefusedError):
                trial_options(self._experiment, point)
                return point
