"""The phases of a job on generated input. A checkpoint comes after the events of one interval, however fast."""

import math
from typing import Any

import numpy as np

from objectives.job import Job
from objectives.real.counters import Counters
from objectives.real.endings import TrialEnded
from objectives.real.phases import Phases
from objectives.real.phases.paced_input import PacedInput, Segment
from objectives.real.readings.checkpoints import Checkpoints
from objectives.real.running_job import RunningJob
from objectives.request import TrialRequest
from objectives.schedule import CHECKPOINT_AT, LEAST_SLICE_S, checkpoint_positions

_LEAST_GRACE_S = 3.0
_FIRST_GUESS_EPS = 100.0
_STALL_LIMIT_S = 120.0


class GeneratedPhases(Phases):
    """Each slice starts with no backlog, and ends with no checkpoint going on."""

    def __init__(
        self, job: Job, running: RunningJob, checkpoints: Checkpoints, figures: dict[str, Any], request: TrialRequest
    ) -> None:
        super().__init__(job, running, checkpoints, figures)
        self._request, self._paced = request, PacedInput(running.exchange)
        self._now_s = running.exchange.now_s
        self._throughput_eps = request.rate_eps or _FIRST_GUESS_EPS  # of the latest unpaced slice
        self._positions = checkpoint_positions(request.lead_in)
        self._latencies_ms: list[float] = []
        self._burst_events, self._burst_s = 0, 0.0
        self.figures["rate_eps"] = request.rate_eps

    @property
    def _rate_eps(self) -> float:
        return self._request.rate_eps or self._request.load * self._throughput_eps

    @property
    def _interval_events(self) -> float:
        return self._rate_eps * self.checkpoints.interval_s / self._request.scale

    @property
    def intervals_a_slice(self) -> int:
        """Above one, the load is so light that an unpaced slice has fewer checkpoints than production would take."""
        if self._request.scale > 1:
            return 1
        return math.ceil(LEAST_SLICE_S * self._throughput_eps / self._interval_events)

    def events(self, counters: Counters) -> float:
        return self._paced.segment.last

    def lead_in(self, intervals: float) -> None:
        """Takes events with no checkpoint, so that each rerun measures others."""
        self._release(intervals * self._interval_events, checkpoint_at=None)

    def warm_up(self) -> float:
        events = self._release(self.intervals_a_slice * self._interval_events, checkpoint_at=CHECKPOINT_AT)[0]
        # A capacity run has just corrected its guess of the rate.
        return events / self._interval_events

    def burst(self, intervals: int) -> float:
        """Takes one unpaced slice with one checkpoint, adds it to the capacity, and gives its seconds."""
        # A miniature has no window, so its flushes are timed here.
        position = next(self._positions) if self._request.scale > 1 else CHECKPOINT_AT
        events, seconds = self._release(intervals * self._interval_events, checkpoint_at=position)
        self._burst_events, self._burst_s = self._burst_events + events, self._burst_s + seconds
        self.figures["capacity_eps"] = self._burst_events / self._burst_s
        return seconds

    def catch_up(self, backlog_s: float) -> float:
        return self._release(self._rate_eps * backlog_s, checkpoint_at=None)[1]

    def _release(self, wanted_events: float, *, checkpoint_at: float | None) -> tuple[int, float]:
        events = 100 * math.ceil(wanted_events / 100)
        segment, due = self._paced.release(events), checkpoint_at is not None
        # Cold caches and the compiler slow even a good setting, so only a hopeless one ends here.
        limit_s = 3 * events / self._request.rate_eps + 30 if self._request.rate_eps else math.inf

        def over() -> bool:
            nonlocal due
            self._paced.follow()
            if due and segment.processed >= (checkpoint_at or 0) * events:
                due = not self.checkpoints.trigger()
            latest_s = segment.arrivals[-1][1] if segment.arrivals else segment.start_s
            return (segment.done and not due) or self._now_s() - latest_s > _STALL_LIMIT_S

        self.running.wait(over, limit_s)
        if not segment.done:
            raise self._fell_behind(segment, f"it took {segment.processed:,.0f} of {events:,} waiting events")
        seconds = max(at for _, at in segment.arrivals) - segment.start_s
        self._throughput_eps = events / max(seconds, 0.01)
        self._end_slice()
        return events, seconds

    def window(self, intervals: int) -> None:
        interval_s, rows_before = self.checkpoints.interval_s, self._paced.output_rows
        seconds = intervals * interval_s
        segment = self._paced.offer(self._rate_eps, seconds)
        triggers_s = [segment.start_s + (n + next(self._positions)) * interval_s for n in range(intervals)]

        def over() -> bool:
            now = self._now_s()
            if triggers_s and now >= triggers_s[0] and self.checkpoints.trigger():
                triggers_s[:] = [each for each in triggers_s if each > now]
            return self._paced.follow().done or segment.lag_s(now) > max(10, seconds / 3)

        self.running.wait(over, seconds + max(_LEAST_GRACE_S, seconds / 5))
        self._paced.follow()
        self._latencies_ms += segment.latencies_ms(self._now_s())
        median, p99 = np.percentile(self._latencies_ms, [50, 99])
        self.figures |= {"latency_median_ms": float(median), "latency_p99_ms": float(p99)}
        if not segment.done:
            raise self._fell_behind(segment, f"{segment.lag_s(self._now_s()):.0f} s behind")
        self.figures.setdefault("output_rows", self._paced.output_rows - rows_before)
        self._end_slice()

    def _end_slice(self) -> None:
        self._paced.rest()
        self.checkpoints.await_triggered()

    def _fell_behind(self, segment: Segment, how: str) -> TrialEnded:
        achieved = segment.throughput_eps(segment.start_s, self._now_s())
        self.figures |= {"capacity_eps": achieved, "capacity_basis": "backlog"}
        wanted = f" of {self._request.rate_eps:,.0f}" if self._request.rate_eps else ""
        return TrialEnded("fell_behind", f"{how}, at {achieved:,.0f}{wanted} events/s")
