"""One trial on real Flink, from a launched job to its Measurement."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from flink_config.sizes import MIB
from objectives.errors import TrialFaultError
from objectives.job import Job
from objectives.measurement import Measurement, Outcome
from objectives.real.endings import TrialEnded
from objectives.real.phases import Phases
from objectives.real.readings.checkpoints import Checkpoints, checkpoint_figures
from objectives.real.readings.gc_log import read_gc_log
from objectives.real.readings.load import RECORDS_IN, Clocks, subtask_skew
from objectives.real.readings.memory import is_at_the_limit, memory_figures
from objectives.real.readings.operators import is_wanted, operator_loads
from objectives.real.readings.read_back import read_back
from objectives.real.readings.rocksdb_metrics import RocksDbReading
from objectives.real.running_job import RunningJob
from objectives.runner import PhaseListener
from objectives.workloads import ProgramWorkload

_SLOWEST_RESTORE_BYTES_PER_S = MIB  # a script's entries may be under 50 bytes each
_MAX_WINDOWS = 20
MIN_CHECKPOINTS = 5


class Trial:
    def __init__(self, job: Job, options: Mapping[str, str], running: RunningJob, on_phase: PhaseListener) -> None:
        self._job, self._options, self._running, self._on_phase = job, options, running, on_phase
        self._entered: dict[str, float] = {}
        self._cache_shared_by: str | None = None
        self.figures: dict[str, Any] = {}

    def run(self, state_bytes: int, body: Callable[[], None]) -> Measurement:
        """Starts and restores, then runs `body`, which adds to `figures`."""
        try:
            self.enter("start")
            self._running.await_deployment()
            self.enter("restore")
            self._running.await_restore(60 + state_bytes / _SLOWEST_RESTORE_BYTES_PER_S)
            body()
            self._running.check_health()
        except TrialEnded as ended:
            self._running.rule_out_faults(ended)
            return self._measurement(ended.outcome, ended.detail)
        except TrialFaultError:
            # A TaskManager that is starved of memory misses heartbeats and requests before anything else shows.
            if not self._at_the_limit():
                raise
            self._running.rule_out_faults(None)
            return self._measurement("thrashing", "Flink stopped answering")
        return self._measurement("ok", "")

    def enter(self, phase: str) -> None:
        self._entered[phase] = time.time()
        # A job with its own source has no burst, so its load is that of the window.
        if phase == ("window" if isinstance(self._job.workload, ProgramWorkload) else "burst"):
            self._clocks = Clocks.read(self._running.cluster)
        self._on_phase(phase)

    def measure(self, phases: Phases) -> None:
        checkpoints = self.warm_up(phases)
        before = self.read_metrics()
        self.enter("window")
        completed: list[dict[str, Any]] = []
        # A job that sets its own interval in code cannot be made to checkpoint sooner.
        windows = _MAX_WINDOWS * math.ceil(checkpoints.interval_s / self._job.timing.window_s)
        for _ in range(windows):
            start_s = time.time()
            phases.window(self._job.timing.window_s)
            completed += checkpoints.finished(start_s, time.time())
            if len(completed) >= MIN_CHECKPOINTS:
                break
        else:
            raise TrialEnded("checkpoints_failed", f"only {len(completed)} checkpoints in {windows} windows")
        self.finish(phases, checkpoints, completed, before)

    def warm_up(self, phases: Phases) -> Checkpoints:
        self.enter("warm-up")
        checkpoints = Checkpoints(self._running, self._job.require.checkpoint_s)
        running_as = read_back(self._running, self._job, self._options)
        self._cache_shared_by = running_as.cache_shared_by
        self.figures |= {
            "overridden": running_as.overridden,
            "flink_version": running_as.flink_version,
            **self._job.intervals(self._options, checkpoints.interval_s),
        }
        phases.warm_up()
        checkpoints.await_first()
        self.figures["room_bytes"] = self._running.cluster.room_bytes()
        return checkpoints

    def finish(
        self, phases: Phases, checkpoints: Checkpoints, completed: list[dict[str, Any]], before: Mapping[str, float]
    ) -> None:
        self.figures |= checkpoint_figures(completed) | {"checkpoint_phases_s": checkpoints.phases_s(completed)}
        self.enter("burst")
        phases.burst()
        self.figures |= Clocks.read(self._running.cluster).since(self._clocks, self._job.container)
        metrics = self.read_metrics()
        self.figures |= self.rocksdb(metrics).since(self.rocksdb(before))
        self.figures |= {"subtask_skew": subtask_skew(metrics), "operators": operator_loads(metrics, before)}

    def read_metrics(self) -> dict[str, float]:
        return self._running.metrics(lambda name: is_wanted(name) or RECORDS_IN.match(name))

    def rocksdb(self, metrics: Mapping[str, float]) -> RocksDbReading:
        return RocksDbReading.of(metrics, shared_by=self._cache_shared_by)

    def _at_the_limit(self) -> bool:
        return is_at_the_limit(self._running.sampling.memory, self._job.container.memory_bytes)

    def _measurement(self, outcome: Outcome, detail: str) -> Measurement:
        if outcome in ("fell_behind", "checkpoints_failed") and self._at_the_limit():
            outcome = "thrashing"
        now, sampling, limit = time.time(), self._running.sampling, self._job.container.memory_bytes
        unfilled = self.figures.get("unfilled_cache_bytes", 0)
        memory = memory_figures(list(sampling.memory), limit, unfilled, killed=outcome == "oom_killed")
        # The last phase that was reached stands in where the trial ended before its window.
        since_s = self._entered.get("window", max(self._entered.values()))
        times = [*self._entered.values(), now]
        gc = read_gc_log(self._running.exchange.gc_log.read_text("utf-8"), since_s, self._entered.get("burst", now))
        return Measurement(
            source="measured",
            outcome=outcome,
            detail=detail,
            options=dict(self._options),
            container=self._job.size,
            machine_speed=sampling.speed(since_s),
            phases_s={phase: round(times[n + 1] - times[n], 1) for n, phase in enumerate(self._entered)},
            **memory,
            **asdict(gc),
            **self.figures,
        )
