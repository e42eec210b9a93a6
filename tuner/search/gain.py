"""The hypervolume that one more trial is expected to add, given that the trials so far were noisy too."""

import math

import moocore
import numpy as np
from scipy.special import ndtr

from objectives.requirements import Requirements
from objectives.surrogate.settings import Array
from tuner.records.figures import FIGURES, OBJECTIVES
from tuner.search.job_model import LIKELY_FEASIBLE, JobModel
from tuner.search.similarity import Placed

# These two bound the cost of a proposal: so many draws of the truth, for so many of the best candidates.
_DRAWS = 24
_SHORTLIST = 160
_WORST_TIMING = math.log(2)  # times the baseline's: nobody would take a slower setting
_SIGNS = {figure.name: figure.sign for figure in OBJECTIVES}
# Looking one trial ahead undervalues a choice that was never tried, since all later trials profit from knowing it.
_CURIOSITY = 3.0
_CAUTION = 2.0  # an infeasible trial is wasted, and leaves the user waiting longest


def expected_gain(front: Array, mean: Array, deviation: Array) -> Array:
    """Over the origin and `front`, of points with three independent normal coordinates. Higher is better."""
    front = front[(front > 0).all(1)]
    if len(front) > 1:
        front = front[moocore.is_nondominated(front, maximise=True)]
    edges = [np.unique([0, *front[:, axis]]) for axis in range(3)]
    # The front's coordinates cut space into boxes. A point adds the part below it of each box that is still free.
    covered = np.einsum("pi,pj,pk->ijk", *((front[:, axis, None] > edges[axis]).astype(float) for axis in range(3)))
    lengths = []
    for axis in range(3):
        z = (mean[:, axis, None] - edges[axis]) / deviation[:, axis, None]
        beyond = deviation[:, axis, None] * (z * ndtr(z) + np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi))
        lengths.append(-np.diff(beyond, append=0))
    areas = np.tensordot(lengths[0], covered == 0, 1)
    return np.asarray(np.maximum(0, np.einsum("njk,nj,nk->n", areas, lengths[1], lengths[2])))


def worth(
    job_model: JobModel,
    known: Placed,
    candidates: Placed,
    baseline_row: int | None,
    require: Requirements,
    random: np.random.Generator,
) -> Array:
    """The log of each candidate's expected gain times its chance. `known` are the tried and the pending settings."""
    count, placed = len(known), known + candidates
    estimates = job_model.about(placed)
    chance = job_model.log_chance(estimates)
    new = job_model.geometry.has_new_choice(placed, known + job_model.earlier.tried if job_model.earlier else known)
    feasible = chance[:count] > LIKELY_FEASIBLE

    def origin(name: str) -> float:
        if FIGURES[name].of_the_limit:
            return require.headroom_bytes / require.limit_bytes
        mean = estimates[name].mean
        return float(np.median(mean) if baseline_row is None else mean[baseline_row]) + _WORST_TIMING

    def score(gain: Array, rows: Array | slice) -> Array:
        return np.asarray(np.log(gain + 1e-12) + _CAUTION * chance[rows] + _CURIOSITY * new[rows])

    origins = {name: origin(name) for name in _SIGNS}
    means = np.column_stack([sign * (estimates[name].mean - origins[name]) for name, sign in _SIGNS.items()])
    deviations = np.sqrt(np.column_stack([estimates[name].variance for name in _SIGNS]))
    rough = score(expected_gain(means[:count][feasible], means[count:], deviations[count:]), slice(count, None))

    # For the best, draw what the known settings truly give, and what that would say about each candidate.
    shortlist = count + np.argsort(-rough)[:_SHORTLIST]
    rows = np.concatenate([np.arange(count), shortlist])
    short = placed[rows]
    estimates, kernels = job_model.about(short), job_model.geometry.kernels(short, known)
    drawn, left = np.empty((_DRAWS, len(rows), 3)), np.empty((len(shortlist), 3))
    for axis, name in enumerate(_SIGNS):
        covariance = job_model.covariance(name, short, estimates[name], kernels, count)
        values, vectors = np.linalg.eigh(covariance[:count])
        kept = values > 1e-6 * values.max()  # repeats of one setting make it singular
        loadings = covariance @ vectors[:, kept] / np.sqrt(values[kept])
        half = random.standard_normal((_DRAWS // 2, kept.sum()))
        drawn[:, :, axis] = means[rows, axis] + np.concatenate([half, -half]) @ loadings.T
        left[:, axis] = np.sqrt(np.maximum(estimates[name].variance - (loadings**2).sum(1), 1e-10))[count:]
    gains = np.mean([expected_gain(each[:count][feasible], each[count:], left) for each in drawn], axis=0)
    scores = np.full(len(candidates), -np.inf)
    scores[shortlist - count] = score(gains, shortlist)
    return scores
