"""The phases of a job that brings its own source. It cannot be paced, and its backlog is unknown."""

import re
import statistics
import time
from typing import Any, NamedTuple

from objectives.errors import TrialFaultError
from objectives.job import Job
from objectives.real.counters import Counters
from objectives.real.endings import TrialEnded
from objectives.real.phases import Phases
from objectives.real.readings.checkpoints import Checkpoints
from objectives.real.running_job import RunningJob

_MARKER_INTERVAL_S = 0.05
_KEEPING_UP = 0.9
_SOURCE_OUTPUT = re.compile(r"\d+\.Source_[^.]*\.numRecordsOut$")
_BUSY = re.compile(r"\d+\.accumulateBusyTimeMs$")
_NOT_BUSY = ("accumulateIdleTimeMs", "accumulateBackPressuredTimeMs")


def marker_options(job: Job, interval_s: float) -> dict[str, str]:
    """Flink keeps a window's worth of markers, so that its percentiles are the window's."""
    window_s = job.timing.intervals_a_window(interval_s) * interval_s
    return {
        "metrics.latency.interval": str(round(1000 * _MARKER_INTERVAL_S)),
        "metrics.latency.granularity": "subtask",
        "metrics.latency.history-size": str(round(window_s / _MARKER_INTERVAL_S / job.container.subtasks)),
    }


class _Counters(NamedTuple):
    at_s: float
    events: float
    busy_ms: dict[str, float]


class _Window(NamedTuple):
    seconds: float
    events: float
    busy_s: float  # of the busiest task
    p99_ms: float
    median_ms: float


class OwnInputPhases(Phases):
    def __init__(
        self, job: Job, running: RunningJob, checkpoints: Checkpoints, figures: dict[str, Any], needed_eps: float | None
    ) -> None:
        super().__init__(job, running, checkpoints, figures)
        self._needed_eps = needed_eps
        self._windows: list[_Window] = []
        self.figures |= {"latency_basis": "flink_markers", "capacity_basis": "busy_time"}

    def events(self, counters: Counters) -> float:
        return sum(records for name, records in counters.metrics.items() if _SOURCE_OUTPUT.search(name))

    def warm_up(self) -> float:
        start_s = time.monotonic()
        self.running.sleep(self.timing.warmup_s)
        self.checkpoints.await_first()
        return (time.monotonic() - start_s) / self.checkpoints.interval_s

    def catch_up(self, backlog_s: float) -> None:
        self.warm_up()

    def window(self, intervals: int) -> None:
        seconds, before = intervals * self.checkpoints.interval_s, self._counters()
        self.running.sleep(seconds)
        after = self._counters()
        if after.at_s - before.at_s < seconds / 2:
            raise TrialFaultError("Flink's metrics were out of date.")
        seconds, events = after.at_s - before.at_s, after.events - before.events
        if not events:
            raise TrialFaultError(
                "The job's source gave no records. A trial reaches only the systems on workload.network, or in a pod"
                " those that a NetworkPolicy of yours allows."
            )
        busy_s = max(((ms - before.busy_ms.get(task, 0)) / 1000 for task, ms in after.busy_ms.items()), default=seconds)
        latencies = self.running.metrics(lambda name: name.endswith((".latency_p99", ".latency_median")))
        if not latencies:
            raise TrialFaultError("The job reported no latency markers. Does its code turn latency tracking off?")
        p99_ms, median_ms = (max(ms for n, ms in latencies.items() if n.endswith(end)) for end in ("p99", "median"))
        self._windows.append(_Window(seconds, events, min(seconds, max(busy_s, 0.01 * seconds)), p99_ms, median_ms))

        # Flink keeps only the latest markers, so the p99 of several windows is that of the worst.
        all_s, all_events, all_busy_s, p99s, medians = zip(*self._windows, strict=True)
        self.figures |= {
            "rate_eps": sum(all_events) / sum(all_s),
            "capacity_eps": sum(all_events) / sum(all_busy_s),
            "latency_p99_ms": max(p99s),
            "latency_median_ms": statistics.median(medians),
        }
        achieved_eps = events / seconds
        if self._needed_eps and achieved_eps < _KEEPING_UP * self._needed_eps:
            raise TrialEnded("fell_behind", f"it took {achieved_eps:,.0f} of {self._needed_eps:,.0f} events/s")

    def _counters(self) -> _Counters:
        asked_s = time.time()
        metrics = self.running.metrics(lambda n: _SOURCE_OUTPUT.match(n) or _BUSY.match(n) or n.endswith(_NOT_BUSY))
        outputs = {name: value for name, value in metrics.items() if _SOURCE_OUTPUT.search(name)}
        # A source that paces itself by sleeping looks busy, and keyed state is never in a source's task.
        sources = tuple(name.partition("/")[0] for name in outputs)
        busy_ms = {name: ms for name, ms in metrics.items() if _BUSY.search(name) and not name.startswith(sources)}
        # Flink may answer from an earlier fetch. A task's three times add up to its age at that fetch.
        ages_ms = [
            ms + sum(metrics[f"{name.rpartition('.')[0]}.{other}"] for other in _NOT_BUSY)
            for name, ms in busy_ms.items()
        ]
        return _Counters(max(ages_ms) / 1000 if ages_ms else asked_s, sum(outputs.values()), busy_ms)
