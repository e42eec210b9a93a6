"""What the trials so far say about any setting of a job.

Each figure is the surrogate's prediction, times a trust that is learned, plus a Gaussian process for what the
surrogate misses. Earlier studies of the job enter as further predictions with their own trust. The machine's speed
and hardware are learned beside them and left out again, so a model is about the usual machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from objectives.job import Job
from objectives.requirements import MAX_GC_TIME, MAX_HEAP_AFTER_GC
from objectives.surrogate.constants import Constants
from objectives.surrogate.model import predict
from objectives.surrogate.settings import Array
from tuner.records.figures import FIGURES
from tuner.records.trial import Entry
from tuner.search import gp
from tuner.search.figures import EXPECTED, LEANING_ON_CAPACITY, observed, predicted
from tuner.search.similarity import Geometry, Placed

# Standard deviations and means of priors, which the trials soon overrule.
_TRUST_DOUBT = 0.4
_TRUST_IN_EARLIER = 0.7
_SPEED_POWER_DOUBT = 0.7
_HARDWARE_DOUBT = 0.3
_WILDEST_HINT = 1.5  # the surrogate's latency has no bound where it expects a backlog
_FAILED = 0.5  # halfway between a trial that ended well, which counts as 0, and one that did not
LIKELY_FEASIBLE = float(np.log(0.5))  # as a `log_chance`: more likely than not
_SAFE, _LOST_CHANCE = float(np.log(0.9)), 0.05


def safe_beside(log_chance: float) -> float:
    """The least `log_chance` that counts as safe: likely to be feasible, or about as likely as another setting."""
    return min(_SAFE, log_chance - _LOST_CHANCE)


@dataclass(frozen=True)
class Estimate:
    """Of one figure, for some settings."""

    mean: Array
    variance: Array
    noise_variance: float
    hints: Array  # other predictions, as differences from their usual value, a column each
    against_trials: Array  # the prior covariance with each trial
    spared: Array | float = 0.0  # how much less of it is required of each setting, under its own limit


class JobModel:
    def __init__(
        self,
        job: Job,
        geometry: Geometry,
        rate_eps: float,
        constants: Constants,
        trials: Sequence[Entry],
        typical: Placed,
        earlier: "JobModel | None" = None,
    ) -> None:
        """`typical` are settings from all over the space."""
        self._job, self.geometry, self._rate_eps, self._constants = job, geometry, rate_eps, constants
        self.earlier = earlier
        self.tried = geometry.place([trial.options for trial in trials])
        self._usual = {name: np.median(hints, 0) for name, hints in self._raw_hints(typical).items()}
        self._rows: dict[str, Array] = {}
        self._hints: dict[str, Array] = {}
        self._fits: dict[str, gp.Posterior] = {}
        kernels, raw = geometry.kernels(self.tried, self.tried), self._raw_hints(self.tried)
        capacity = np.zeros(len(trials))
        for name, expectation in EXPECTED.items():
            y = np.array([observed(name, trial, job) for trial in trials])
            rows = self._rows[name] = np.flatnonzero(np.isfinite(y))
            hints = self._hints[name] = self._centred(name, raw[name], capacity)[rows]
            shift, nuisance = _machine_effects(name, [trials[row] for row in rows], trials)
            fixed = self._fixed(name, self.tried[rows], hints, self.tried[rows], hints) + nuisance
            residuals = y[rows] - self._prior_mean(name, hints) - shift
            own = kernels[:, rows][:, :, rows]
            self._fits[name] = gp.fit(own, fixed, residuals, geometry.shares * expectation.spread**2, expectation.noise)
            if name == "capacity":
                capacity = self._estimate(name, self.tried, kernels, raw[name], capacity).mean
                self._usual_capacity = float(np.median(capacity))

    def about(self, placed: Placed) -> dict[str, Estimate]:
        kernels, raw = self.geometry.kernels(placed, self.tried), self._raw_hints(placed)
        estimates: dict[str, Estimate] = {}
        for name in EXPECTED:
            capacity = estimates["capacity"].mean if estimates else np.zeros(len(placed))
            estimates[name] = self._estimate(name, placed, kernels, raw[name], capacity)
        require = self._job.require
        if require.headroom_share is not None:
            spared = require.headroom_share * (1 - placed.settings.limit_bytes / require.limit_bytes)
            estimates["headroom"] = replace(estimates["headroom"], spared=spared)
        return estimates

    def covariance(self, name: str, placed: Placed, estimate: Estimate, kernels: Array, count: int) -> Array:
        """Between all settings and the first `count` of them, for which `kernels` are given."""
        fit, against = self._fits[name], estimate.against_trials
        prior = np.tensordot(fit.weights, kernels, 1)
        prior += self._fixed(name, placed, estimate.hints, placed[:count], estimate.hints[:count])
        return np.asarray(prior - against @ (fit.inverse @ against[:count].T))

    def log_chance(self, estimates: dict[str, Estimate]) -> Array:
        """That a trial of each setting comes out feasible."""
        require = self._job.require
        bounds = {
            "checkpoint": require.checkpoint_s,
            "heap": MAX_HEAP_AFTER_GC,
            "gc": MAX_GC_TIME,
            **({"latency": require.latency_ms} if require.latency_ms else {}),
            "capacity": require.needed_capacity_eps(self._rate_eps),
            "headroom": require.headroom_bytes,
        }
        margins = {
            name: FIGURES[name].sign * (estimates[name].mean - FIGURES[name].level(bound, require.limit_bytes))
            for name, bound in bounds.items()
        } | {"failure": _FAILED - estimates["failure"].mean}
        margins["headroom"] = margins["headroom"] + estimates["headroom"].spared
        scatter = {name: np.sqrt(estimates[name].variance + estimates[name].noise_variance) for name in margins}
        return np.asarray(np.sum([log_ndtr(margins[name] / scatter[name]) for name in margins], axis=0))

    def _estimate(self, name: str, placed: Placed, kernels: Array, raw: Array, capacity: Array) -> Estimate:
        fit, rows, hints = self._fits[name], self._rows[name], self._centred(name, raw, capacity)
        against = np.tensordot(fit.weights, kernels, 1)[:, rows]
        against += self._fixed(name, placed, hints, self.tried[rows], self._hints[name])
        prior = fit.weights.sum() + EXPECTED[name].offset ** 2 + placed.outside + _TRUST_DOUBT**2 * (hints**2).sum(1)
        variance = np.maximum(prior - ((against @ fit.inverse) * against).sum(1), 1e-10)
        return Estimate(
            self._prior_mean(name, hints) + against @ fit.alpha, variance, fit.noise_variance, hints, against
        )

    def _raw_hints(self, placed: Placed) -> dict[str, Array]:
        prediction = predict(self._job, placed.settings, self._rate_eps, self._constants)
        earlier = self.earlier.about(placed) if self.earlier else {}
        return {
            name: np.column_stack([predicted(name, prediction, self._job), *([earlier[name].mean] if earlier else [])])
            for name in EXPECTED
        }

    def _centred(self, name: str, raw: Array, capacity: Array) -> Array:
        hints = raw - self._usual[name]
        if name in LEANING_ON_CAPACITY:
            hints = np.column_stack([hints, capacity - self._usual_capacity])
        return np.asarray(np.clip(hints, -_WILDEST_HINT, _WILDEST_HINT))

    def _trusts(self, name: str) -> Array:
        # An earlier model already holds the surrogate and the capacity, so they get what it leaves.
        left = 1 - _TRUST_IN_EARLIER if self.earlier else 1
        leaning = [left * LEANING_ON_CAPACITY[name]] if name in LEANING_ON_CAPACITY else []
        return np.array([left * EXPECTED[name].trust, *[_TRUST_IN_EARLIER] * bool(self.earlier), *leaning])

    def _prior_mean(self, name: str, hints: Array) -> Array:
        return np.asarray(self._usual[name][0] + hints @ self._trusts(name))

    @staticmethod
    def _fixed(name: str, a: Placed, a_hints: Array, b: Placed, b_hints: Array) -> Array:
        outside = np.outer(a.outside, b.outside)
        return np.asarray(EXPECTED[name].offset ** 2 + outside + _TRUST_DOUBT**2 * a_hints @ b_hints.T)


def _machine_effects(name: str, trials: Sequence[Entry], every: Sequence[Entry]) -> tuple[Array, Array]:
    """The expected shift of each trial's figure, and the covariance of what is not known about it."""
    power = EXPECTED[name].speed_power
    usual = np.median([trial.machine_speed for trial in every if trial.machine_speed] or [1.0])
    speeds = np.log([(trial.machine_speed or usual) / usual for trial in trials]) * bool(power)
    hardware = np.array([trial.hardware or "" for trial in trials], dtype=str)
    other = (hardware[:, None] == hardware) * (hardware != (every[0].hardware or "")) * bool(power)
    return power * speeds, _SPEED_POWER_DOUBT**2 * np.outer(speeds, speeds) + _HARDWARE_DOUBT**2 * other
