"""What the TaskManager spends its time on, and how much of it goes on waiting for other programs."""

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from objectives.real.clusters.machine import MachineLoad
from objectives.real.counters import Counters
from search_spaces.container import Container

_RECORDS_IN = re.compile(r"\d+\.numRecordsIn$")
_IDLE_SHARE = 0.1  # of the records of the task with the most


class Clocks(NamedTuple):
    """All only grow, so their differences over several stretches of time can be added."""

    wall_s: float = 0.0
    cpu_s: float = 0.0  # of the TaskManager
    # Of the whole machine:
    busy_s: float = 0.0
    io_wait_s: float = 0.0
    disk_bytes: float = 0.0

    @classmethod
    def of(cls, cpu_s: float | None, machine: MachineLoad) -> "Clocks":
        return cls(time.monotonic(), cpu_s or 0, machine.busy_s, machine.io_wait_s, machine.disk_bytes)

    def plus(self, later: "Clocks", earlier: "Clocks") -> "Clocks":
        return Clocks(*(own + max(0, new - old) for own, new, old in zip(self, later, earlier, strict=True)))

    def shares(self, container: Container) -> dict[str, float]:
        """These tell what limits a job when no setting helps."""
        return {
            "cpu_share": min(1.0, self.cpu_s / self.wall_s / container.cpus),
            "io_wait_share": min(1.0, self.io_wait_s / self.wall_s / container.subtasks),
        }


def crowded_share(spent: Clocks, after: Counters, before: Counters, machine_cores: int) -> float | None:
    """The waits of the threads that use state, times the part that other programs have in the cores and the disk."""
    threads = after.threads_since(before, "state")
    if not threads or not spent.busy_s:
        return None
    # On a machine with idle cores, a thread waits for the container's own CPU limit.
    saturation = min(1.0, spent.busy_s / spent.wall_s / machine_cores)
    for_core = max(each.waiting_s for each in threads) * saturation * max(0.0, 1 - spent.cpu_s / spent.busy_s)
    own_bytes = sum(after.io[name] - before.io[name] for name in ("read_bytes", "write_bytes") if after.io)
    others_disk = max(0.0, 1 - own_bytes / spent.disk_bytes) if after.io and spent.disk_bytes else 0
    # The machine's wait for the disk may be another program's own, so it counts only for time that the job lost.
    lost_s = min(spent.wall_s - each.cpu_s - each.waiting_s for each in threads)
    for_disk = min(spent.io_wait_s, max(0.0, lost_s)) * others_disk
    return min(1.0, (for_core + for_disk) / spent.wall_s)


def subtask_skew(metrics: Mapping[str, float]) -> float | None:
    """The records of the busiest subtask over the mean of its siblings, in the task where that is largest."""
    tasks: dict[str, list[float]] = defaultdict(list)
    for metric, records in metrics.items():
        vertex, _, name = metric.partition("/")
        if _RECORDS_IN.match(name):
            tasks[vertex].append(records)
    least = _IDLE_SHARE * max(map(sum, tasks.values()), default=0)
    parallel = (sorted(records) for records in tasks.values() if len(records) > 1 and sum(records) > least)
    return max((each[-1] / max(1.0, statistics.fmean(each[:-1])) for each in parallel), default=None)
