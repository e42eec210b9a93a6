"""The guided sampler as the benchmark runs it, and the surrogate alone."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cache

import moocore
import numpy as np
from scipy.spatial.distance import cdist

from experiments.benchmarks.fit_surrogate import fitted_without
from objectives.surrogate.constants import Constants
from objectives.surrogate.model import predict
from objectives.surrogate.settings import Array, Settings
from tuner.experiment import Experiment
from tuner.records.setting import Point
from tuner.records.trial import Entry
from tuner.search.guided import GuidedSampler
from tuner.search.model_fitter import ModelFitter
from tuner.search.proposals import Proposer
from tuner.search.similarity import Geometry, Placed

_constants_without = cache(fitted_without)
_guides: dict[tuple[str, str], ModelFitter] = {}


def unseen_constants(experiment: Experiment) -> Constants:
    return _constants_without(experiment.job.workload.profile.kind)


class _BackwardGeometry(Geometry):
    """Tells the surrogate the opposite of every setting: small for large, on for off, dense for plain."""

    def __init__(self, experiment: Experiment, pool: Placed) -> None:
        super().__init__(experiment.job, experiment.space)
        self._usual = pool.settings

    def place(self, batch: Sequence[Mapping[str, str]]) -> Placed:
        def mirrored(values: Array, usual: Array) -> Array:
            return np.asarray(np.clip(usual.min() + usual.max() - values, usual.min(), usual.max()))

        placed, names = super().place(batch), [field.name for field in fields(Settings)]
        settings = Settings(*(mirrored(getattr(placed.settings, n), getattr(self._usual, n)) for n in names))
        return replace(placed, settings=settings)


class _ScrambledGeometry(Geometry):
    """Gives each knob's position to the next knob. Unlike a mirror, no change of sign can make use of that."""

    def __init__(self, experiment: Experiment, pool: Placed) -> None:
        super().__init__(experiment.job, experiment.space)
        self._pool, self._span = pool, pool.positions.max(0)

    def place(self, batch: Sequence[Mapping[str, str]]) -> Placed:
        placed = super().place(batch)
        nearest = cdist(np.roll(placed.positions / self._span, 1, axis=1), self._pool.positions / self._span).argmin(1)
        return replace(placed, settings=self._pool[nearest].settings)


def fitter_for(experiment: Experiment, wrong: str = "") -> ModelFitter:
    """Shared by all seeds, for its pool. It keeps nothing else from one study to the next."""
    key = experiment.spec.name, wrong
    if key not in _guides:
        _guides[key] = ModelFitter(experiment, constants=unseen_constants(experiment))
        if wrong:
            geometry = {"backward": _BackwardGeometry, "scrambled": _ScrambledGeometry}[wrong]
            _guides[key].geometry = geometry(experiment, fitter_for(experiment).pool[1])
    return _guides[key]


class Guided:
    def __init__(self, experiment: Experiment, seed: int, wrong: str = "") -> None:
        fitter = fitter_for(experiment, wrong)
        self._proposer = Proposer(experiment, lambda seed: GuidedSampler(fitter, seed), seed)

    def ask(self, entries: Sequence[Entry], pending: Sequence[Point]) -> Point:
        return self._proposer.propose(entries, pending).params


class SurrogateAlone:
    """Measures the surrogate's own Pareto set, the point that adds most first, and learns nothing."""

    def __init__(self, experiment: Experiment, seed: int) -> None:
        job, (self._points, placed) = experiment.job, fitter_for(experiment).pool
        assert isinstance(experiment.rate, float)
        with_baseline = Geometry(job, experiment.space).place([job.baseline]) + placed
        p = predict(job, with_baseline.settings, experiment.rate, unseen_constants(experiment))
        timings = [np.log(2 * each[0] / each) for each in (p.latency_p99_ms, p.checkpoint_s)]
        self._gains = np.column_stack([*timings, p.headroom_bytes - job.require.headroom_bytes])[1:]
        # The fastest of those that it thinks feasible, if it thinks so of any.
        enough = p.capacity_eps[1:] >= job.require.needed_capacity_eps(experiment.rate)
        self._left = list(np.flatnonzero(enough) if enough.sum() > 100 else np.argsort(-p.capacity_eps[1:])[:100])
        self._front: list[int] = []

    def ask(self, entries: Sequence[Entry], pending: Sequence[Point]) -> Point:
        def volume(rows: list[int]) -> float:
            return float(moocore.hypervolume(self._gains[rows], ref=[0, 0, 0], maximise=True))

        best = max(self._left, key=lambda row: volume([*self._front, row]))
        if self._front and volume([*self._front, best]) <= volume(self._front):  # on to the next layer
            self._front = []
            return self.ask(entries, pending)
        self._left.remove(best)
        self._front.append(best)
        return self._points[int(best)]
