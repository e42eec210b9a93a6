"""What the TaskManager spends its time on during the burst. It tells what limits a job when no setting helps."""

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import psutil

from objectives.real.clusters.base import Cluster
from search_spaces.container import Container

RECORDS_IN = re.compile(r"\d+\.numRecordsIn$")
_IDLE_SHARE = 0.1  # of the records of the task with the most


class Clocks(NamedTuple):
    wall_s: float
    cpu_s: float | None
    io_wait_s: float | None  # of the whole machine, and only on Linux

    @classmethod
    def read(cls, cluster: Cluster) -> "Clocks":
        return cls(time.monotonic(), cluster.cpu_s(), getattr(psutil.cpu_times(), "iowait", None))

    def since(self, earlier: "Clocks", container: Container) -> dict[str, float | None]:
        def share(now: float | None, before: float | None, lanes: float) -> float | None:
            if now is None or before is None:
                return None
            return min(1.0, max(0.0, now - before) / (self.wall_s - earlier.wall_s) / lanes)

        return {
            "cpu_share": share(self.cpu_s, earlier.cpu_s, container.cpus),
            "io_wait_share": share(self.io_wait_s, earlier.io_wait_s, container.subtasks),
        }


def subtask_skew(metrics: Mapping[str, float]) -> float | None:
    """The records of the busiest subtask over the mean of its siblings, in the task where that is largest."""
    tasks: dict[str, list[float]] = defaultdict(list)
    for metric, records in metrics.items():
        vertex, _, name = metric.partition("/")
        if RECORDS_IN.match(name):
            tasks[vertex].append(records)
    least = _IDLE_SHARE * max(map(sum, tasks.values()), default=0)
    parallel = (sorted(records) for records in tasks.values() if len(records) > 1 and sum(records) > least)
    return max((each[-1] / max(1.0, statistics.fmean(each[:-1])) for each in parallel), default=None)
