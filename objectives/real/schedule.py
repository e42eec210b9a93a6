"""How long each phase of a trial goes on, in checkpoint intervals."""

import math
from collections.abc import Sequence

from objectives.job import INTERVALS_A_CYCLE

_FULL = 0.85  # each flush frees a part of the cache for a moment, so it is seldom fuller
_STILL_FILLING = 0.02  # of the cache, in one slice
MOST_WARM_UP_INTERVALS = 2


def cache_is_steady(usages: Sequence[int], capacity: int) -> bool:
    """`usages` has one reading before the first slice, and one after each."""
    if len(usages) < 2:
        return False
    return usages[-1] >= _FULL * capacity or usages[-1] - max(usages[:-1]) < _STILL_FILLING * capacity


def intervals_a_cycle(written_bytes_an_interval: float, write_buffers_bytes: int) -> int:
    """How many intervals pass between two compactions of the newest files. A full write buffer flushes too."""
    return math.ceil(INTERVALS_A_CYCLE / (1 + written_bytes_an_interval / write_buffers_bytes))
