"""What a trial does once its job runs: warm-up, the measured window, the burst."""

import math
import time
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from objectives.job import Job
from objectives.real.endings import TrialEnded
from objectives.real.phases.paced_input import PacedInput, Segment
from objectives.real.running_job import RunningJob

_RAMP_S = 1.0
_LEAST_GRACE_S = 3.0


class Phases(ABC):
    """Figures are added to `figures` as they are taken, so that a trial that ends early keeps them."""

    def __init__(self, job: Job, running: RunningJob, figures: dict[str, Any]) -> None:
        self.timing, self.running, self.figures = job.timing, running, figures

    @abstractmethod
    def warm_up(self) -> None: ...

    @abstractmethod
    def window(self, seconds: float) -> None:
        """Runs again for as long as too few checkpoints have completed."""

    @abstractmethod
    def catch_up(self, backlog_s: float) -> float | None:
        """The time it takes to work off so many seconds of input. None where input cannot be held back."""

    @abstractmethod
    def burst(self) -> None: ...


class PacedPhases(Phases):
    """Each phase starts with no backlog and takes the same events in every trial."""

    def __init__(
        self, job: Job, running: RunningJob, figures: dict[str, Any], paced: PacedInput, rate_eps: float
    ) -> None:
        super().__init__(job, running, figures)
        self._paced, self._rate_eps = paced, rate_eps
        self._latencies_ms: list[float] = []
        self.figures["rate_eps"] = rate_eps

    def warm_up(self) -> None:
        # Cold caches and the compiler slow even a good setting, so only a hopeless one ends here.
        seconds = self.timing.warmup_s
        self._offer(seconds, grace_s=2 * seconds + 10, hopeless_lag_s=seconds + 20)

    def window(self, seconds: float) -> None:
        rows_before = self._paced.output_rows
        segment = self._offer(seconds, grace_s=max(_LEAST_GRACE_S, seconds / 5), hopeless_lag_s=max(10, seconds / 3))
        self._take_latency(segment)
        self.figures.setdefault("output_rows", self._paced.output_rows - rows_before)
        self._paced.rest()

    def catch_up(self, backlog_s: float) -> float:
        segment = self._paced.release(100 * math.ceil(self._rate_eps * backlog_s / 100))
        if not self.running.wait(lambda: self._paced.follow().done, 3 * backlog_s + 30):
            raise TrialEnded("fell_behind", f"it did not catch up with {backlog_s:.0f} s of input after a restart")
        return time.time() - segment.start_s

    def burst(self) -> None:
        self.figures["capacity_eps"] = drain_rate_eps(self.running, self._paced, _RAMP_S, self.timing.burst_s)

    def _offer(self, seconds: float, grace_s: float, hopeless_lag_s: float) -> Segment:
        segment = self._paced.offer(self._rate_eps, seconds)
        self.running.wait(
            lambda: self._paced.follow().done or segment.lag_s(time.time()) > hopeless_lag_s, seconds + grace_s
        )
        if not self._paced.follow().done:
            now = time.time()
            self._take_latency(segment)
            achieved = segment.throughput_eps(segment.start_s, now)
            self.figures |= {"capacity_eps": achieved, "capacity_basis": "backlog"}
            raise TrialEnded(
                "fell_behind",
                f"{segment.lag_s(now):.0f} s behind, at {achieved:,.0f} of {self._rate_eps:,.0f} events/s",
            )
        return segment

    def _take_latency(self, segment: Segment) -> None:
        self._latencies_ms += segment.latencies_ms(time.time())
        median, p99 = np.percentile(self._latencies_ms, [50, 99])
        self.figures |= {"latency_median_ms": float(median), "latency_p99_ms": float(p99)}


def drain_rate_eps(running: RunningJob, paced: PacedInput, skip_s: float, seconds: float) -> float:
    """How fast the job works off an endless backlog. No segment can follow."""
    from_s = paced.release().start_s + skip_s
    running.sleep(from_s + seconds - time.time())
    return paced.follow().throughput_eps(from_s, from_s + seconds)
