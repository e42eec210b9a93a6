"""Judges a size from one run beside today's settings: would its reruns show that it is no worse?

A size that only matches a noisy timing is of no use, because its reruns would go on for hours and prove nothing.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic

from objectives.measurement import Measurement, Run
from objectives.requirements import Requirements
from tuner.confirmation import no_worse
from tuner.confirmation.gains import Gain
from tuner.records.confirmation import Confirmation
from tuner.records.figures import COST, LATENCY, Figure, kept_figures
from tuner.records.latency_floor import at_latency_floor
from tuner.records.trial import Entry

_PAIRS = 6  # a size passes if so many pairs like its own would prove it


@dataclass(frozen=True)
class Screened(Generic[Run]):
    run: Run
    today: Measurement
    worse: list[Figure]  # by more than the margin, and than a pair's usual scatter
    too_close: list[Figure]  # not worse, but the noise would hide a loss
    # The largest loss that the reruns would leave open, beyond their margin, as a logarithm.
    shortfall: float

    @property
    def is_acceptable(self) -> bool:
        return self.run.feasible and not self.worse

    @property
    def passed(self) -> bool:
        return self.is_acceptable and not self.too_close


def timings_to_keep(today: Measurement, require: Requirements) -> list[Figure]:
    """Today's settings set no bar if they fail."""
    return kept_figures(COST.name, require.may_worsen) if today.outcome == "ok" else []


def screened(
    run: Run, today: Measurement, require: Requirements, repeats: Sequence[Measurement] = (), most_pairs: int = _PAIRS
) -> Screened[Run]:
    """`repeats` are all runs of today's settings, which show the noise."""
    pairs = min(_PAIRS, most_pairs)
    margin = no_worse.margin_beside(-math.log(run.cost_ratio or 1))
    gains = {
        figure: Gain(figure.gain(theirs, own, 1), _noise(figure, repeats) / math.sqrt(pairs), pairs, most_pairs)
        for figure in timings_to_keep(today, require)
        if (own := figure.of(run)) and (theirs := figure.of(today))
        if not (figure is LATENCY and at_latency_floor(run) and at_latency_floor(today))
    }
    worse = [f for f, gain in gains.items() if -gain.mean > max(math.log1p(no_worse.MARGIN), _noise(f, repeats))]
    too_close = [figure for figure, gain in gains.items() if figure not in worse and not no_worse.is_kept(gain, margin)]
    shortfall = max((-gain.low(no_worse.ERROR_RATE) - math.log1p(margin) for gain in gains.values()), default=0)
    return Screened(run, today, worse, too_close, shortfall)


def screened_sizes(confirmation: Confirmation, today: Measurement, require: Requirements) -> list[Screened[Entry]]:
    """`today` is the search's trial. It stands in where today's settings did not run beside a size, or failed there."""
    beside = confirmation.beside_sizes or [today] * len(confirmation.sizes)
    # The reruns may have a shorter interval than the search.
    repeats = [
        m for m in (*[today] * (confirmation.interval_s is None), *confirmation.beside_sizes) if m.outcome == "ok"
    ]
    return [
        screened(run, rival if rival.outcome == "ok" else today, require, repeats, confirmation.pairs)
        for run, rival in zip(confirmation.sizes, beside, strict=True)
    ]


def _noise(figure: Figure, repeats: Sequence[Measurement]) -> float:
    """The standard deviation of a pair's gain, if the other side scatters as today's settings do.

    It goes by the changes from one run to the next, less their mean, because a drift hits both sides of a pair alike.
    """
    levels = [figure.level(value, 1) for m in repeats if (value := figure.of(m))]
    changes = [after - before for before, after in pairwise(levels)]
    if len(changes) < 2:
        return abs(sum(changes))
    # Two changes in a row share a run, which makes them differ by more than independent ones would.
    return statistics.stdev(changes) * math.sqrt(len(changes) / (len(changes) + 1))
