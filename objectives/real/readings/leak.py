"""Tells a steady rise of memory from its scatter."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise

from scipy.special import stdtrit
from scipy.stats import linregress, theilslopes

_CLIMBING, _NEGLIGIBLE = 0.01, 0.002  # of the limit
_HORIZON_S = 7200.0
_SEEN = 0.9  # the chance with which a visible leak is flagged
_STANDS_OUT = 3.0  # standard errors: in six samples, the slope from which `memory_growth_bytes` mostly reports a rise


def memory_growth_bytes(charged: Sequence[tuple[float, float]]) -> int:
    """Over the time of the samples. It is zero unless the rise stands out from their scatter."""
    times_s, sizes = zip(*charged, strict=True)
    fit = theilslopes(sizes, times_s, alpha=0.8)
    return round(fit.slope * (times_s[-1] - times_s[0])) if fit.low_slope > 0 else 0


def suspected_growth_bytes(charged: Sequence[tuple[float, float]]) -> int:
    """Also a rise in uneven steps, or a steady one that a single release hides. Either may be scatter."""
    sizes = [size for _, size in charged]
    steps = [later - earlier for earlier, later in pairwise(sizes)]
    return round(len(steps) * max(theilslopes(sizes).slope, statistics.median(steps)))


def is_climbing(growth_bytes: int, over_s: float, headroom_bytes: float, limit_bytes: int) -> bool:
    """A large rise, or a smaller one at a pace that would use up the headroom in two hours."""
    return growth_bytes > _tolerated_bytes(over_s, headroom_bytes, limit_bytes)


def visible_leak_bytes_per_h(charged: Sequence[tuple[float, float]], headroom_bytes: float, limit_bytes: int) -> int:
    """The smallest steady leak that would be flagged about nine times in ten, in samples of this length and scatter.

    `charged` holds the three or more samples whose growth was judged. Their scatter is taken to be independent.
    """
    times_s, sizes = zip(*charged, strict=True)
    over_s = times_s[-1] - times_s[0]
    error = 0.0 if math.isnan(error := float(linregress(times_s, sizes).stderr)) else error
    flagged_from = max(_tolerated_bytes(over_s, headroom_bytes, limit_bytes) / over_s, _STANDS_OUT * error)
    # One byte more, because a rise of exactly what is tolerated is not flagged.
    return math.ceil(3600 * float(flagged_from + 1 / over_s + stdtrit(len(sizes) - 2, _SEEN) * error))


def _tolerated_bytes(over_s: float, headroom_bytes: float, limit_bytes: int) -> float:
    fatal_bytes = headroom_bytes * over_s / _HORIZON_S
    return min(_CLIMBING * limit_bytes, max(_NEGLIGIBLE * limit_bytes, fatal_bytes))
