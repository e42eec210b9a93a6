"""What is known of a job in production."""

from dataclasses import dataclass, field
from pathlib import Path

from flink_config.files import Job, read_config
from objectives.inheritance import inheritable
from search_spaces.container import Container
from tuner.experiment.baseline import container_of, require_rocksdb


@dataclass(frozen=True)
class Production:
    name: str
    options: dict[str, str]  # those that a trial may inherit
    container: Container
    taskmanagers: float = 1
    file: Path | None = None
    job: Job | None = field(default=None, repr=False)
    # Of the whole job.
    rate_eps: float | None = None
    state_bytes: int | None = None


def from_file(path: Path) -> Production:
    config = read_config(path)
    require_rocksdb(config)
    name = config.name if config.kind == "flinkdeployment" and config.name else path.resolve().parent.name
    taskmanagers = taskmanager_count(config.parallelism or 1, config.slots)
    return Production(name, inheritable(config.options), container_of(config), taskmanagers, path, config.job)


def taskmanager_count(parallelism: int, slots: int) -> float:
    """How many times a full TaskManager's share the job is. The last one may be part empty."""
    return max(1.0, parallelism / slots)
