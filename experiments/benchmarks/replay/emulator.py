"""Stands in for Docker trials of one workload. It knows the records and nothing of the surrogate."""

import itertools
from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold, cross_val_predict

from experiments.benchmarks.replay.recorded import FIGURES, MAIN, Recorded
from objectives.measurement import Measurement
from objectives.surrogate.settings import Array
from tuner.records.setting import Point

_TREES = 100
_LEAVES = (2, 4, 8)


def _forest(leaf: int, trees: int = _TREES) -> ExtraTreesRegressor:
    return ExtraTreesRegressor(trees, min_samples_leaf=leaf, random_state=0)


def best_forest(x: Array, y: Array) -> ExtraTreesRegressor:
    """Small leaves would turn the records' noise into a landscape, so cross-validation sets their size."""

    def error(leaf: int) -> float:
        return float(np.std(cross_val_predict(_forest(leaf, 30), x, y, cv=KFold(5, shuffle=True, random_state=0)) - y))

    return _forest(min(_LEAVES, key=error)).fit(x, y)


class Emulator:
    def __init__(self, recorded: Recorded) -> None:
        self.recorded = recorded
        x, self._forests = recorded.features(recorded.points), []
        for column, y in enumerate(recorded.corrected.T):
            known = np.isfinite(y)
            fit = best_forest if column < len(MAIN) else _forest(2, 20).fit
            self._forests.append(fit(x[known], y[known]))
        self._forests.append(_forest(4, 30).fit(x, ~recorded.ok))
        repeats = recorded.corrected[recorded.is_baseline & recorded.ok]
        self._noise = np.nan_to_num(repeats - np.nanmean(repeats, 0)) / np.sqrt(len(repeats) - 1)

    def _logs(self, point: Point) -> tuple[Array, float]:
        x = self.recorded.features([point])
        # Straight from the trees: a forest's own checks take a hundred times longer than one row does.
        means = [np.mean([tree.tree_.predict(x).item() for tree in each.estimators_]) for each in self._forests]
        return np.array(means[:-1]), float(means[-1])

    def truth(self, point: Point) -> Measurement:
        logs, failing = self._logs(point)
        return self._measurement(point, logs, failed=failing > 0.5)

    def trial(
        self, point: Point, speed: float, noise: Array, random: np.random.Generator
    ) -> tuple[Measurement, Measurement]:
        """As it is measured at this log speed, and corrected for that."""
        logs, failing = self._logs(point)
        logs, failed = logs + noise, random.random() < failing
        drifted = logs + speed * self.recorded.powers
        return self._measurement(point, drifted, failed=failed), self._measurement(point, logs, failed=failed)

    def conditions(self, random: np.random.Generator) -> Iterator[tuple[float, Array]]:
        """The recorded speeds in their order, from anywhere among them, each with the noise that is left beside it.

        That has the covariance of the baseline's repeats, and lasts from trial to trial as it did in the records.
        """
        speeds, lasting = self.recorded.speeds, self.recorded.persistence
        draw = random.standard_normal(len(self._noise))
        for speed in itertools.cycle(np.roll(speeds, random.integers(len(speeds)))):
            draw = lasting * draw + np.sqrt(1 - lasting**2) * random.standard_normal(len(draw))
            yield speed, draw @ self._noise

    def _measurement(self, point: Point, logs: Array, *, failed: bool) -> Measurement:
        experiment = self.recorded.experiment
        figures = {
            n: round(v) if n.endswith("_bytes") else float(v) for n, v in zip(FIGURES, np.exp(logs), strict=True)
        }
        figures["peak_resident_bytes"] = experiment.job.container.memory_bytes - figures["headroom_bytes"]
        if failed:
            figures = {"capacity_eps": figures["capacity_eps"]}
        fields = {"source": "predicted", "outcome": "fell_behind" if failed else "ok", "rate_eps": experiment.rate}
        m = Measurement.model_validate({"options": experiment.space.options(point), **fields, **figures})
        return experiment.job.require.judge(m)
