"""Takes a restored job through the warm-up, the burst and the window, one slice of input at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flink_config.sizes import MIB
from objectives import schedule
from objectives.real.endings import TrialEnded
from objectives.real.phases import Phases
from objectives.real.phases.generated_input import GeneratedPhases
from objectives.real.phases.own_input import OwnInputPhases
from objectives.real.readings.checkpoints import Checkpoints, checkpoint_figures
from objectives.real.readings.load import Clocks, crowded_share, subtask_skew
from objectives.real.readings.operators import operator_loads
from objectives.real.readings.per_event import Reading, per_event
from objectives.real.readings.read_back import read_back
from objectives.real.readings.rocksdb_metrics import RocksDbReading
from objectives.real.readings.table_writes import written_to_a_table
from objectives.real.trial import Steps, Trial
from objectives.request import TrialRequest
from objectives.workloads import SqlWorkload

_MOST_WARM_UP_SLICES = 20  # to wait for the cache; the part that is still empty then counts as used
_MOST_WINDOWS = 20
_SLOWEST_COMPACTION_BYTES_PER_S = 20 * MIB
_UNTHROTTLED_FLAG = "unthrottled"  # ThrottledStorage.java looks for it


class Measuring:
    def __init__(self, trial: Trial, request: TrialRequest) -> None:
        self._trial, self._request = trial, request
        job, running, self.figures = trial.job, trial.running, trial.figures
        generated = isinstance(job.workload, SqlWorkload)
        own_interval_s = round(job.checkpoint_interval_s(job.in_force(trial.options)), 3) if generated else None
        self.checkpoints = Checkpoints(running, job.require.checkpoint_s, own_interval_s)
        self.phases: Phases = (
            GeneratedPhases(job, running, self.checkpoints, self.figures, request)
            if generated
            else OwnInputPhases(job, running, self.checkpoints, self.figures, request.rate_eps)
        )
        running_as = read_back(running, job, trial.options)
        self._cache_shared_by = running_as.cache_shared_by
        self.figures |= {
            "overridden": running_as.overridden,
            "flink_version": running_as.flink_version,
            **job.intervals(trial.options, self.checkpoints.interval_s),
        }
        self._fullest_bytes = 0
        self._cycle = 1  # in intervals; a soak cannot count it, and is long anyway
        self._spent = Clocks()  # in the measured slices alone, since another TaskManager may run between them

    def steps(self) -> Steps:
        yield from self.warm_up()
        first = burst_end = start = self.read()
        completed: list[dict[str, Any]] = []
        if isinstance(self.phases, GeneratedPhases):
            intervals = self.phases.intervals_a_slice
            yield from self._burst(self.phases, intervals, completed)
            burst_end = self.read()
            self.figures |= self._spent.shares(self._trial.job.container)
            self.count(start, burst_end, completed, (start, burst_end))
            if self._request.kind == "capacity" or self._request.scale > 1:
                self.add_checkpoints(completed)
                return
            self._await_compactions(self.checkpoints.interval_s / 2)
            if intervals > 1:  # the burst had fewer checkpoints than production, so its counters are not production's
                first, completed = self.read(), []
        paced: list[dict[str, Any]] = []
        yield from self._window(paced)
        self.add_checkpoints(paced)
        last = self.read()
        if start is burst_end:  # a job with its own source has no burst
            burst_end = last
            self.figures |= self._spent.shares(self._trial.job.container)
        self.count(first, last, completed + paced, (start, burst_end))

    def warm_up(self) -> Steps:
        trial, running, scale = self._trial, self._trial.running, self._request.scale
        # A restore writes all state anew, and leaves compactions that production does not have.
        if self.checkpoints.triggered:
            self._await_compactions(self.figures["built_state_bytes"] / _SLOWEST_COMPACTION_BYTES_PER_S)
        readings, intervals, seconds = [self.read()], 0.0, 0.0
        # The first checkpoint uploads all state, and is not measured.
        running.exchange.write(_UNTHROTTLED_FLAG, "")
        while True:
            yield "warm-up"
            trial.enter("warm-up")
            running.sampling.page_cache_bytes = self._request.page_cache_bytes
            start_s = running.clock_s()
            if not intervals and self._request.lead_in and isinstance(self.phases, GeneratedPhases):
                self.phases.lead_in(self._request.lead_in)
            before = running.counters().metrics
            intervals += (in_slice := self.phases.warm_up())
            seconds += running.clock_s() - start_s
            running.exchange.remove(_UNTHROTTLED_FLAG)
            readings.append(self.read())
            latest = readings[-1].rocksdb
            if (written_bytes := written_to_a_table(readings[-1].counters.metrics, before)) is not None:
                self._cycle = schedule.cycle_of(trial.job, trial.options, written_bytes / in_slice)
            steady = schedule.cache_is_steady([each.rocksdb.cache_usage for each in readings], latest.cache_capacity)
            wanted = schedule.warm_up_intervals(self._cycle, self._request.role)
            long_enough = round(intervals, 2) >= wanted and seconds >= trial.job.timing.warmup_s / scale
            if long_enough and (steady or len(readings) > _MOST_WARM_UP_SLICES):
                break
        self.figures["room_bytes"] = running.cluster.room_bytes()

    def _burst(self, phases: GeneratedPhases, intervals: int, completed: list[dict[str, Any]]) -> Steps:
        request, running, slices, seconds = self._request, self._trial.running, 0, 0.0
        least = schedule.burst_slices(self._cycle, request.role)
        while slices < least or seconds < self._trial.job.timing.burst_s / request.scale:
            yield "burst"
            self._trial.enter("burst")
            paced_end_s = running.clock_s() + self.checkpoints.interval_s / request.scale
            with self.slice(completed):
                seconds += phases.burst(intervals)
            slices += 1
            # Production leaves its compactions the rest of the interval. Without that, fewer of them would run.
            # At full size the burst measures the capacity, which a rest would flatter.
            if request.scale > 1:
                self._await_compactions(paced_end_s - running.clock_s())

    def _window(self, completed: list[dict[str, Any]]) -> Steps:
        intervals = self._trial.job.timing.intervals_a_window(self.checkpoints.interval_s)
        wanted = schedule.window_intervals(self._cycle)
        for _ in range(_MOST_WINDOWS * math.ceil(wanted / intervals)):
            yield "window"
            self._trial.enter("window")
            with self.slice(completed):
                self.phases.window(intervals)
            if len(completed) >= wanted:
                return
        raise TrialEnded("checkpoints_failed", f"only {len(completed)} checkpoints were completed")

    @contextmanager
    def slice(self, completed: list[dict[str, Any]]) -> Iterator[None]:
        """Adds the checkpoints of a measured slice to `completed`."""
        now_s = self._trial.running.exchange.now_s
        start_s, before = now_s(), self.read().clocks
        yield
        completed += self.checkpoints.finished(start_s, now_s())
        self._spent = self._spent.plus(self.read().clocks, before)

    def read(self) -> Reading:
        running = self._trial.running
        counters = running.counters()
        rocksdb = RocksDbReading.of(counters.metrics, shared_by=self._cache_shared_by)
        self._fullest_bytes = max(self._fullest_bytes, rocksdb.cache_usage)
        # Python workers are processes of their own, which only the cgroup counts.
        cpu_s = running.cluster.cpu_s() if self._trial.job.workload.profile.python else counters.cpu_s
        return Reading(
            self.phases.events(counters), counters, rocksdb, Clocks.of(cpu_s, running.cluster.machine_load())
        )

    def count(
        self, first: Reading, last: Reading, completed: list[dict[str, Any]], timed: tuple[Reading, Reading]
    ) -> None:
        """Adds the counters between two readings, with the CPU times between the two `timed` ones."""
        cores = self._trial.running.cluster.machine_load().cores
        uploaded_bytes = sum(each["checkpointed_size"] for each in completed)
        self.figures |= last.rocksdb.since(first.rocksdb) | {
            "per_event": per_event(first, last, uploaded_bytes, timed),
            "unfilled_cache_bytes": max(0, last.rocksdb.cache_capacity - self._fullest_bytes),
            "subtask_skew": subtask_skew(last.counters.metrics),
            "operators": operator_loads(last.counters.metrics, first.counters.metrics),
            "crowded_share": crowded_share(self._spent, last.counters, timed[0].counters, cores),
        }

    def add_checkpoints(self, completed: list[dict[str, Any]]) -> None:
        self.figures |= checkpoint_figures(completed) | {"checkpoint_phases_s": self.checkpoints.phases_s(completed)}

    def _await_compactions(self, limit_s: float) -> None:
        self._trial.running.wait(lambda: not self.read().rocksdb.is_compacting, limit_s, 0.25)
