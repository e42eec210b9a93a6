"""What is known of a job in production."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from flink_config import keys
from flink_config.autoscaler import is_autoscaled
from flink_config.errors import InputError
from flink_config.files import FlinkConfig, Job, read_config
from objectives.inheritance import inheritable
from search_spaces.container import Container
from tuner.experiment.baseline import container_of, require_known_backend
from tuner.live.naming import job_name

_AUTOSCALED = (
    "the autoscaler sets this job's parallelism, so the file does not show one TaskManager's share of --rate and"
    " --state; give today's with --parallelism, or give the JobManager's address instead of the file"
)
_UNEVEN = (
    "The file sets the parallelism of single vertices, and the largest is taken. Give that of the vertex with the"
    " most state with --parallelism, or give the JobManager's address instead of the file."
)


@dataclass(frozen=True)
class Production:
    name: str
    options: dict[str, str]  # those that a trial may inherit
    container: Container
    # Of the vertices that hold the state. Where they differ, it is a mean by their state, and need not be whole.
    parallelism: float | None = None
    file: Path | None = None
    job: Job | None = field(default=None, repr=False)
    # Of the whole job.
    rate_eps: float | None = None
    state_bytes: int | None = None
    guessed: tuple[str, ...] = ()  # the container's keys that the source does not give
    resource: str | None = None  # one of several in the file
    notes: tuple[str, ...] = ()

    @property
    def taskmanager_share(self) -> float:
        """The part of the job's load that would fill all slots of one TaskManager. Over 1 if the job is smaller."""
        return self.container.slots / (self.parallelism or self.container.slots)

    @property
    def carried_share(self) -> float:
        """The part of the job's load that one TaskManager really carries, on its busy slots."""
        return self.taskmanager_share * self.container.subtasks / self.container.slots

    def with_parallelism(self, parallelism: int | None) -> "Production":
        return replace(self, parallelism=parallelism, container=self.container.with_busy_slots(parallelism))


def from_file(
    path: Path, resource: str | None, program: Path | None, parallelism: int | None, *, load_given: bool
) -> Production:
    """`program` is the job's script or jar. `parallelism` wins over the file's."""
    config = read_config(path, resource)
    require_known_backend(config)
    autoscaled = not parallelism and is_autoscaled(config.options)
    if autoscaled and load_given:
        raise InputError(_AUTOSCALED, file=path)
    uneven = not parallelism and any(key.startswith(keys.PARALLELISM_OVERRIDES) for key in config.options)
    return Production(
        job_name(config, program),
        inheritable(config.options),
        container_of(config),
        file=path,
        job=config.job,
        guessed=tuple(key for key, given in (("memory", config.limit_bytes), ("cpus", config.cpus)) if not given),
        resource=resource,
        notes=(*[_UNEVEN] * (uneven and not autoscaled), *_implied_interval(config), *config.pod_notes),
    ).with_parallelism(None if autoscaled else parallelism or config.parallelism)


def _implied_interval(config: FlinkConfig) -> list[str]:
    if keys.INTERVAL not in config.options or config.line_of(keys.INTERVAL):
        return []
    interval = config.options[keys.INTERVAL]
    return [f"The file sets no checkpoint interval. For upgradeMode last-state the operator sets {interval}."]
