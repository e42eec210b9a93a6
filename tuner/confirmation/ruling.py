"""Decides a contest from its pairs, as early as the evidence allows.

experiments/benchmarks/verdicts.py measures how often these thresholds give a wrong verdict.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

from objectives.measurement import Measurement
from objectives.requirements import Requirements
from tuner.confirmation.records import Pair, Ruling, typical
from tuner.drift import died, failed_for_memory
from tuner.experiment.schema import LEAST_PAIRS, Preference
from tuner.figures import FIGURES, Figure

# Every look at the pairs is a chance to be fooled, so the early ones need far more evidence than the last.
_EARLY_CHANCE, _LAST_CHANCE = 0.002, 0.015
_NO_SIGN_OF_GAIN = 0.25
_GAIN_NOT_TO_MISS = 4  # times the least
_SMALL_LOSS, _LARGEST_LOSS = 0.05, 0.10  # in a figure that is to be kept


@dataclass(frozen=True)
class Gain:
    mean: float
    error: float
    pairs: int

    @classmethod
    def of(cls, pairs: Sequence[Pair], figure: Figure, limit_bytes: int) -> "Gain | None":
        """Of the finalist over its rival, in the pairs where both have the figure."""
        values = [(figure.of(pair.rival), figure.of(pair.finalist)) for pair in pairs]
        gains = [figure.gain(rival, own, limit_bytes) for rival, own in values if rival is not None and own is not None]
        if len(gains) < LEAST_PAIRS:
            return None
        return cls(statistics.fmean(gains), max(1e-9, statistics.stdev(gains) / math.sqrt(len(gains))), len(gains))

    @property
    def chance(self) -> float:
        """That noise alone gives so large a gain."""
        return float(stdtr(self.pairs - 1, -self.mean / self.error))

    def is_clear(self, *, last: bool) -> bool:
        return self.chance < (_LAST_CHANCE if last else _EARLY_CHANCE)

    def bound(self, quantile: float) -> float:
        return self.mean + float(stdtrit(self.pairs - 1, quantile)) * self.error


def rule(
    pairs: Sequence[Pair], prefer: Preference, require: Requirements, most_pairs: int, *, rival_died: bool
) -> Ruling | None:
    """None while another pair is needed. `rival_died` tells of runs outside these pairs."""
    own, rivals, last = [p.finalist for p in pairs], [p.rival for p in pairs], len(pairs) >= most_pairs
    if any(m.outcome != "ok" or failed_for_memory(m) for m in own):
        return "infeasible"
    if len(pairs) < LEAST_PAIRS:
        return None
    if not typical(own, require).feasible:
        return "infeasible"
    if rival_died or _rescues(pairs, require, last=last):
        return "rescues"

    gain = Gain.of(pairs, FIGURES[prefer], require.limit_bytes)
    kept = [Gain.of(pairs, FIGURES[name], require.limit_bytes) for name in FIGURES[prefer].keeps]
    if gain and gain.mean >= FIGURES[prefer].least_gain and gain.is_clear(last=last):
        if all(each and _is_kept(each, last=last) for each in kept):
            return "better"
        if last or any(each and each.mean < -_SMALL_LOSS and each.chance > 1 - _EARLY_CHANCE for each in kept):
            return "gives_up"
    if last:
        return "no_gain"
    if gain and sum(m.feasible for m in rivals) > len(rivals) / 2:
        hopeless = gain.chance > _NO_SIGN_OF_GAIN and gain.bound(0.975) < _GAIN_NOT_TO_MISS * FIGURES[prefer].least_gain
        if hopeless or gain.bound(0.995) < FIGURES[prefer].least_gain:
            return "no_gain"
    return None


def _rescues(pairs: Sequence[Pair], require: Requirements, *, last: bool) -> bool:
    """A rival that sits on a bound misses it by chance, so the finalist must be clearly better in what is missed."""
    rivals = [pair.rival for pair in pairs]
    if any(map(died, rivals)) or all(m.outcome != "ok" for m in rivals):
        return True
    missed = {"capacity" if name == "outcome" else name for m in rivals for name in m.missed}
    gains = (Gain.of(pairs, FIGURES[name], require.limit_bytes) for name in missed)
    return unsafe(rivals) and any(gain and gain.is_clear(last=last) for gain in gains)


def unsafe(reruns: Sequence[Measurement]) -> bool:
    """One death at the limit is enough. A missed requirement may be noise, unless it is the rule."""
    return any(map(died, reruns)) or sum(not m.feasible for m in reruns) >= 0.75 * len(reruns)


def _is_kept(gain: Gain, *, last: bool) -> bool:
    """It is not shown to be worse, and is unlikely to be much worse."""
    return gain.bound(0.975) >= -0.02 and gain.bound(0.2 if last else 0.1) >= -_LARGEST_LOSS


def rule_on_soak(soak: Measurement) -> Ruling | None:
    """None if it passed. Its one burst does not overrule the capacity of the pairs."""
    if soak.soak is None or set(soak.missed) - {"capacity"}:
        return "failed_soak"
    return "climbing" if soak.soak.climbing else None
