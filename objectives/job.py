"""Everything about a trial that is the same for all trials of a study."""

from collections.abc import Mapping
from dataclasses import dataclass

from flink_config.options import effective
from flink_config.sizes import parse_duration
from objectives.requirements import Requirements
from objectives.workloads import Workload
from search_spaces.container import Container

MIN_CHECKPOINTS = 5
# Each checkpoint flushes, and every fourth flush starts a compaction, which the next checkpoint uploads.
# A window of whole cycles gives the same mean wherever in the cycle it starts.
CHECKPOINTS_A_WINDOW = 8
INTERVAL = "execution.checkpointing.interval"


@dataclass(frozen=True)
class Timing:
    warmup_s: float = 15.0
    window_s: float = 30.0
    burst_s: float = 8.0


@dataclass(frozen=True)
class Job:
    workload: Workload
    container: Container
    baseline: Mapping[str, str]
    collector: str
    require: Requirements
    timing: Timing
    checkpoint_bandwidth: int | None = None  # bytes a second

    def checkpoint_interval_s(self, options: Mapping[str, str]) -> float:
        """Production's interval, shortened where the window would not hold enough checkpoints."""
        longest = self.timing.window_s / CHECKPOINTS_A_WINDOW
        return min(longest, production_interval_s(options) or longest)


def production_interval_s(options: Mapping[str, str]) -> float | None:
    interval = effective(options, INTERVAL)
    return (parse_duration(interval) or None) if interval else None
