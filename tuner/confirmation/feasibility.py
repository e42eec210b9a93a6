"""Tells whether reruns meet the requirements on timings, where a single miss may be noise."""

import math
import statistics
from collections.abc import Sequence
from typing import Literal

from scipy.special import stdtr

from objectives.measurement import Measurement
from tuner.confirmation.gains import Gain
from tuner.confirmation.no_worse import ERROR_RATE, MARGIN
from tuner.records.confirmation import failed_outright, unsafe
from tuner.records.figures import CAPACITY, CHECKPOINT, LATENCY, Figure

Feasibility = Literal["meets", "misses", "unclear"]
# A run that is far inside a bound counts as this near to it. A GC time of zero would otherwise be all the scatter.
_LARGEST_SLACK = 1.0
_NOTABLE_CHANCE = 0.2


def feasibility(runs: Sequence[Measurement], most_pairs: int) -> Feasibility:
    """Only the requirements that some run missed are in doubt."""
    slacks = [
        [_slack(name, m.constraints[name]) for m in runs if name in m.constraints]
        for name in {name for m in runs for name in m.missed}
    ]
    tested = [(statistics.median(each), Gain.from_values(each, most_pairs)) for each in slacks]
    if any(slack and slack.high() < 0 for _, slack in tested):
        return "misses"
    met = all(median >= 0 and slack and slack.low(ERROR_RATE) > -math.log1p(MARGIN) for median, slack in tested)
    return "meets" if met else "unclear"


def may_miss_by_chance(runs: Sequence[Measurement], most_pairs: int) -> bool:
    """They usually miss a requirement, but only on a timing, and by no more than their scatter explains."""
    return unsafe(runs) and not any(map(failed_outright, runs)) and feasibility(runs, most_pairs) != "misses"


def narrowly_met(runs: Sequence[Measurement]) -> list[Figure]:
    """The timings whose bound one more run could well miss, although most runs meet it."""

    def chance_to_miss(name: str) -> float:
        slack = Gain.from_values([_slack(name, m.constraints[name]) for m in runs if name in m.constraints], None)
        return float(stdtr(slack.pairs - 1, -slack.mean / slack.error / math.sqrt(slack.pairs + 1))) if slack else 0

    return [figure for figure in (LATENCY, CHECKPOINT, CAPACITY) if chance_to_miss(figure.name) > _NOTABLE_CHANCE]


def _slack(name: str, excess: float) -> float:
    """The logarithm of the factor by which a figure is inside its bound."""
    ratio = max(1e-9, 1 - excess if name == CAPACITY.name else 1 + excess)
    return min(_LARGEST_SLACK, math.log(ratio) if name == CAPACITY.name else -math.log(ratio))
