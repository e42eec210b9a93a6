"""A model of the slowest events. They wait for a checkpoint's flush, or in short stalls on the disk and for a core.

The two share the 1% of events that lie above p99. So a flush that delays fewer than that still raises p99.
"""

import math
from dataclasses import dataclass

from scipy.optimize import brentq

_LATE_SHARE = 0.01
# Of the events. Their waits are taken to be exponential, and the mean of those is what `stall_ms` stands for.
_STALLED_SHARE = 0.05
MOST_LOAD = 0.95  # above it, a window is too short for a queue to grow as its formula says
_LEAST_STALL_MS = 1e-6


@dataclass(frozen=True)
class Flush:
    """The pause at each checkpoint, in a job that runs at `load` times its capacity."""

    pause_s: float
    interval_s: float
    load: float

    def share_above(self, wait_ms: float) -> float:
        return max(0.0, self.pause_s - wait_ms / 1000) / (self.interval_s * (1 - min(self.load, MOST_LOAD)))

    def p99_ms(self, stall_ms: float) -> float:
        stall_ms = max(stall_ms, _LEAST_STALL_MS)

        def excess(wait_ms: float) -> float:
            return self.share_above(wait_ms) + _STALLED_SHARE * math.exp(-wait_ms / stall_ms) - _LATE_SHARE

        return float(brentq(excess, 0, 1000 * self.pause_s + 2 * stall_ms))

    def stall_ms_beside(self, p99_ms: float) -> float:
        """The stalls that explain a measured p99. There are none where the flush alone does."""
        left = _LATE_SHARE - self.share_above(p99_ms)
        return p99_ms / math.log(_STALLED_SHARE / left) if left > 0 else 0.0
