"""Tells a steady rise of memory from its scatter."""

import statistics
from collections.abc import Sequence
from itertools import pairwise

from scipy.stats import theilslopes

_CLIMBING, _NEGLIGIBLE = 0.01, 0.002  # of the limit
_HORIZON_S = 7200.0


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
    fatal_bytes = headroom_bytes * over_s / _HORIZON_S
    return growth_bytes > min(_CLIMBING * limit_bytes, max(_NEGLIGIBLE * limit_bytes, fatal_bytes))
