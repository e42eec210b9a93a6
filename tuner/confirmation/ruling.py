"""Decides a contest from its pairs, as early as the evidence allows.

experiments/benchmarks/verdicts.py measures how often these thresholds give a wrong verdict.
"""

import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

from objectives.measurement import Measurement, Outcome
from objectives.requirements import Requirements
from tuner.experiment.schema import LEAST_PAIRS, Preference
from tuner.records.confirmation import Pair, Ruling, failed_outright, typical, unsafe
from tuner.records.figures import CAPACITY, FIGURES, HEADROOM, HEAP, Figure
from tuner.records.machine_speed import died

# Every look at the pairs is a chance to be fooled, so the early ones need far more evidence than the last.
_EARLY_CHANCE, _LAST_CHANCE = 0.002, 0.015
# The pairs stop early if noise alone would often give the gain seen so far, and a large gain is ruled out.
_NO_SIGN_OF_GAIN = 0.25
_GAIN_NOT_TO_MISS = 4  # times the least
# Quantiles of a gain. Ruling out the least gain ends a contest by itself, so that takes the stricter one.
_RULED_OUT, _FIRMLY_RULED_OUT = 0.975, 0.995
# In a figure that is to be kept: a loss that is too small to matter even if it is certain, one that ends the contest
# as soon as it is clear, and one that must be unlikely.
_NO_LOSS, _SMALL_LOSS, _LARGEST_LOSS = 0.02, 0.05, 0.10
# How unlikely. At the last pair no more evidence can come, so more doubt is accepted.
_EARLY_RISK, _LAST_RISK = 0.1, 0.2
# The figure that shows how far a setting is from each kind of death.
_MARGINS = {"oom_killed": HEADROOM, "thrashing": HEADROOM, "jvm_out_of_memory": HEAP}
_LEAST_ERROR = 1e-9  # pairs that agree exactly must not divide by zero


@dataclass(frozen=True)
class Gain:
    mean: float
    error: float
    pairs: int

    @classmethod
    def of(cls, pairs: Sequence[Pair], figure: Figure, limit_bytes: int) -> "Gain | None":
        """Of the finalist over its rival, in the pairs where both have the figure."""
        return cls.between([(figure.of(pair.rival), figure.of(pair.finalist)) for pair in pairs], figure, limit_bytes)

    @classmethod
    def between(
        cls, values: Sequence[tuple[float | None, float | None]], figure: Figure, limit_bytes: int
    ) -> "Gain | None":
        gains = [figure.gain(rival, own, limit_bytes) for rival, own in values if rival is not None and own is not None]
        if len(gains) < LEAST_PAIRS:
            return None
        error = statistics.stdev(gains) / math.sqrt(len(gains))
        return cls(statistics.fmean(gains), max(_LEAST_ERROR, error), len(gains))

    @property
    def chance(self) -> float:
        """That noise alone gives so large a gain."""
        return float(stdtr(self.pairs - 1, -self.mean / self.error))

    def is_clear(self, *, last: bool) -> bool:
        return _is_no_luck(self.chance, last=last)

    def bound(self, quantile: float) -> float:
        return self.mean + float(stdtrit(self.pairs - 1, quantile)) * self.error


def _is_no_luck(chance: float, *, last: bool) -> bool:
    return chance < (_LAST_CHANCE if last else _EARLY_CHANCE)


def rule(
    pairs: Sequence[Pair],
    prefer: Preference,
    require: Requirements,
    most_pairs: int,
    rival_deaths: Collection[Outcome] = (),
) -> Ruling | None:
    """None while another pair is needed. `rival_deaths` tells of runs outside these pairs."""
    own, rivals, last = [p.finalist for p in pairs], [p.rival for p in pairs], len(pairs) >= most_pairs
    if any(map(failed_outright, own)):
        return "infeasible"
    if len(pairs) < LEAST_PAIRS:
        return None
    if not typical(own, require).feasible:
        return "infeasible"
    margins = {_MARGINS[outcome] for outcome in (*rival_deaths, *(m.outcome for m in rivals if died(m)))}
    safety = [(figure, _gain_in_margin(pairs, figure, require.limit_bytes)) for figure in margins]
    if any(_wins(gain, figure, last=last) for figure, gain in safety) or _fails_less(pairs, require, last=last):
        return "rescues"

    # While the finalist may yet prove safer, neither a loss nor the lack of a gain ends the contest.
    open_rescue = any(not (gain and gain.bound(_FIRMLY_RULED_OUT) < figure.least_gain) for figure, gain in safety)
    preferred = FIGURES[prefer]
    gain = Gain.of(pairs, preferred, require.limit_bytes)
    if _wins(gain, preferred, last=last):
        kept = [Gain.of(pairs, FIGURES[name], require.limit_bytes) for name in preferred.keeps]
        if all(each and _is_kept(each, last=last) for each in kept):
            return "better"
        if last or (not open_rescue and any(each and _is_lost(each) for each in kept)):
            return "gives_up"
    if last:
        return "no_gain"
    rival_is_sound = not open_rescue and sum(m.feasible for m in rivals) > len(rivals) / 2
    return "no_gain" if gain and rival_is_sound and _is_hopeless(gain, preferred) else None


def _wins(gain: Gain | None, figure: Figure, *, last: bool) -> bool:
    return gain is not None and gain.mean >= figure.least_gain and gain.is_clear(last=last)


def _gain_in_margin(pairs: Sequence[Pair], figure: Figure, limit_bytes: int) -> Gain | None:
    """A run that died had none left. One death is a single outlier, which the t-test does not take for a gain."""
    values = [
        (figure.exhausted if _MARGINS.get(p.rival.outcome) is figure else figure.of(p.rival), figure.of(p.finalist))
        for p in pairs
    ]
    return Gain.between(values, figure, limit_bytes)


def _fails_less(pairs: Sequence[Pair], require: Requirements, *, last: bool) -> bool:
    """A rival that sits on a bound misses it by chance, so the finalist must be clearly better in what is missed."""
    rivals = [pair.rival for pair in pairs]
    failures = sum(m.outcome != "ok" for m in rivals)
    # Between equal settings, each failure would fall on either side like a coin.
    if failures == len(rivals) or _is_no_luck(0.5**failures, last=last):
        return True
    living = [pair for pair in pairs if not died(pair.rival)]
    missed = {CAPACITY if name == "outcome" else FIGURES[name] for pair in living for name in pair.rival.missed}
    gains = (Gain.of(living, figure, require.limit_bytes) for figure in missed)
    return unsafe([pair.rival for pair in living]) and any(gain and gain.is_clear(last=last) for gain in gains)


def _is_kept(gain: Gain, *, last: bool) -> bool:
    """It is not shown to be worse, and is unlikely to be much worse."""
    return gain.bound(_RULED_OUT) >= -_NO_LOSS and gain.bound(_LAST_RISK if last else _EARLY_RISK) >= -_LARGEST_LOSS


def _is_lost(gain: Gain) -> bool:
    return gain.mean < -_SMALL_LOSS and _is_no_luck(1 - gain.chance, last=False)


def _is_hopeless(gain: Gain, figure: Figure) -> bool:
    no_sign = gain.chance > _NO_SIGN_OF_GAIN and gain.bound(_RULED_OUT) < _GAIN_NOT_TO_MISS * figure.least_gain
    return no_sign or gain.bound(_FIRMLY_RULED_OUT) < figure.least_gain


def rule_on_soak(soak: Measurement) -> Ruling | None:
    """None if it passed. Its one burst does not overrule the capacity of the pairs."""
    if soak.soak is None or set(soak.missed) - {CAPACITY.name}:
        return "failed_soak"
    return "climbing" if soak.soak.climbing else None
