"""How long each kind of run should take.

The speeds are round figures from the trials in experiments/records, which ran on two cores.
"""

import math
from dataclasses import dataclass, replace

from flink_config.sizes import MIB
from objectives import miniature, schedule
from objectives.job import Job
from objectives.request import Role
from objectives.workloads import ProgramWorkload

_START_S = 13.0  # to start Flink and to remove it
_BETWEEN_PHASES_S = 3.0
_SAVEPOINT_BYTES_PER_S = 40 * MIB  # written or restored
_BUILD_EPS = 15_000
_USUAL_EPS = 9_000  # of a slot that has a core
_RESTORING_TOGETHER = 1.5  # times as long as one side alone
_USUAL_LEAD_IN = 0.4
_FINALISTS_BUFFERS = 4  # times today's


def state_bytes(job: Job) -> int:
    workload = job.workload
    if isinstance(workload, ProgramWorkload) and workload.savepoint:
        return sum(file.stat().st_size for file in workload.savepoint.iterdir())
    return workload.profile.state_bytes


def usual_capacity_eps(job: Job) -> float:
    return _USUAL_EPS * min(job.container.subtasks, max(1.0, job.container.cpus - 1))


def launch_s(job: Job, scale: int = 1) -> float:
    """Starting Flink, restoring or saving the whole state, and cleaning up."""
    return _START_S + state_bytes(job) / scale / _SAVEPOINT_BYTES_PER_S


def build_s(job: Job, scale: int = 1) -> float:
    workload = job.workload
    if isinstance(workload, ProgramWorkload):
        return launch_s(job) * (2 if workload.savepoint else 1) + workload.prefill_s
    return launch_s(job, scale) + workload.build_events / scale / _BUILD_EPS


@dataclass(frozen=True)
class Durations:
    """Of the runs of a job at one rate, in seconds."""

    job: Job
    rate_eps: float
    capacity_eps: float
    buffer_factor: float = 1  # the write buffers, against today's

    @property
    def _is_generated(self) -> bool:
        return not isinstance(self.job.workload, ProgramWorkload)

    @property
    def _interval_work_s(self) -> float:
        return self.job.interval_s * (min(1.0, self.rate_eps / self.capacity_eps) if self._is_generated else 1)

    @property
    def _cycle(self) -> int:
        profile = self.job.workload.profile
        written_bytes = self.rate_eps * self.job.interval_s * profile.writes * profile.entry_bytes
        table_bytes = written_bytes / self.job.container.subtasks
        return schedule.cycle_of(self.job, self.job.baseline, table_bytes / self.buffer_factor)

    def _unpaced_s(self, slices: int, least_s: float) -> float:
        slice_s = max(schedule.LEAST_SLICE_S, self._interval_work_s)
        return slice_s * max(slices, math.ceil(least_s / slice_s))

    def _before_the_window_s(self, role: Role) -> float:
        timing, cycle = self.job.timing, self._cycle
        burst_s = self._unpaced_s(schedule.burst_slices(cycle, role), timing.burst_s) * self._is_generated
        return self._unpaced_s(schedule.warm_up_intervals(cycle, role), timing.warmup_s) + burst_s

    def _slices_s(self, role: Role) -> float:
        job, cycle = self.job, self._cycle
        intervals = job.timing.intervals_a_window(job.interval_s)
        window_s = job.interval_s * intervals * math.ceil(schedule.window_intervals(cycle) / intervals)
        return self._before_the_window_s(role) + window_s + _BETWEEN_PHASES_S

    @property
    def scale(self) -> int:
        restore_s = launch_s(self.job) - _START_S
        return miniature.wanted_scale(self.job, restore_s, self._interval_work_s) if self._is_generated else 1

    @property
    def capacity_run_s(self) -> float:
        return launch_s(self.job) + self._before_the_window_s("capacity")

    def trial_s(self, scale: int = 1) -> float:
        if scale == 1:
            return launch_s(self.job) + self._slices_s("trial")
        intervals = schedule.miniature_intervals(self._cycle)
        return launch_s(self.job, scale) + intervals * self._interval_work_s / scale + _BETWEEN_PHASES_S

    @property
    def pair_s(self) -> float:
        if not self._is_generated:
            return 2 * self.trial_s()
        sides = (self, replace(self, buffer_factor=_FINALISTS_BUFFERS))
        sides_s = sum(side._slices_s("rerun") + _USUAL_LEAD_IN * self._interval_work_s for side in sides)
        return _RESTORING_TOGETHER * launch_s(self.job) + sides_s

    def soak_s(self, asked_s: float) -> float:
        """The restart restores once more, and then catches up."""
        interval_s = self.job.interval_s
        slices_s = schedule.SOAK_SLICES * interval_s * math.ceil(asked_s / schedule.SOAK_SLICES / interval_s)
        return 2 * launch_s(self.job) + self._unpaced_s(1, self.job.timing.warmup_s) + slices_s
