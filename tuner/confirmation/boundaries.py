"""A group-sequential t-test: one look after each pair, and one error rate for all the looks together."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from tuner.experiment.schema import LEAST_PAIRS

_BINS, _TURNS = 800, 400
_WIDEST = 7.0  # standard deviations: the grids leave out what lies beyond


def critical_t(pairs: int, most_pairs: int, error_rate: float) -> float:
    """For normal pairs of any scatter, chance takes t above this at one look or more with `error_rate`."""
    most_pairs = max(pairs, most_pairs)
    if pairs == LEAST_PAIRS:
        return float(stdtrit(pairs - 1, 1 - error_rate * _share(pairs, most_pairs)))
    return math.sqrt(pairs - 1) * math.tan(_looks(most_pairs, error_rate).boundary(pairs))


def _share(pairs: int, most_pairs: int) -> float:
    """Of the error rate. Pairs are slow, so the first two looks get a third each, and later ones ever less."""
    parts = min(3, most_pairs - LEAST_PAIRS + 1)
    if (late := pairs - LEAST_PAIRS - 1) <= 0:
        return 1 / parts
    return 1 / late / sum(1 / each for each in range(1, most_pairs - LEAST_PAIRS)) / parts


class _Looks:
    """Follows the angle whose tangent is t / sqrt(pairs - 1), over the studies that have crossed no boundary yet.

    Without a true gain, the vector of the gains points anywhere alike, whatever their scatter. A further pair turns
    it by an independent angle, so each look's distribution follows from that of the look before.
    """

    def __init__(self, most_pairs: int, error_rate: float) -> None:
        self._most_pairs, self._error_rate = most_pairs, error_rate
        self._boundaries: dict[int, float] = {}
        self._pairs = LEAST_PAIRS
        self._angles, self._mass = _grid(_BINS, LEAST_PAIRS - 2)
        self._cut()

    def boundary(self, pairs: int) -> float:
        while self._pairs < pairs:
            self._add_pair()
            self._cut()
        return self._boundaries[pairs]

    def _cut(self) -> None:
        spent = self._error_rate * _share(self._pairs, self._most_pairs)
        half = (self._angles[1] - self._angles[0]) / 2
        from_the_top = np.cumsum(self._mass[::-1])
        self._boundaries[self._pairs] = float(np.interp(spent, from_the_top, self._angles[::-1] - half))
        self._mass = np.clip(from_the_top[::-1] - spent, 0, self._mass)

    def _add_pair(self) -> None:
        turns, chances = _grid(_TURNS, self._pairs - 1)
        sums = math.sqrt(self._pairs) * np.outer(np.sin(self._angles), np.cos(turns)) + np.sin(turns)
        self._pairs += 1
        self._angles = _grid(_BINS, self._pairs - 2)[0]
        turned = np.arcsin(np.clip(sums / math.sqrt(self._pairs), -1, 1))
        bins = np.rint((turned - self._angles[0]) / (self._angles[1] - self._angles[0])).clip(0, _BINS - 1)
        self._mass = np.bincount(bins.astype(int).ravel(), np.outer(self._mass, chances).ravel(), _BINS).astype(float)


_looks = cache(_Looks)


def _grid(count: int, power: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Evenly spaced angles, with chances in proportion to this power of their cosine."""
    angles = min(math.pi / 2, _WIDEST / math.sqrt(power)) * ((2 * np.arange(count) + 1) / count - 1)
    weights = np.cos(angles) ** power
    return angles, weights / weights.sum()
