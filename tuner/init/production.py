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
    parallelism: int | None = None
    file: Path | None = None
    job: Job | None = field(default=None, repr=False)
    # Of the whole job.
    rate_eps: float | None = None
    state_bytes: int | None = None
    guessed: tuple[str, ...] = ()  # the container's keys that the source does not give

    @property
    def taskmanager_share(self) -> float:
        """The part of the job's load that fills one TaskManager's slots. Over 1 if the job leaves slots empty."""
        return self.container.slots / (self.parallelism or self.container.slots)


def from_file(path: Path) -> Production:
    config = read_config(path)
    require_rocksdb(config)
    name = config.name if config.kind == "flinkdeployment" and config.name else path.resolve().parent.name
    guessed = tuple(key for key, given in (("memory", config.limit_bytes), ("cpus", config.cpus)) if not given)
    options, container = inheritable(config.options), container_of(config)
    return Production(name, options, container, config.parallelism, path, config.job, guessed=guessed)
