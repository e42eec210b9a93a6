"""What one trial found."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

Source = Literal["measured", "predicted"]
Outcome = Literal["ok", "oom_killed", "thrashing", "fell_behind", "jvm_out_of_memory", "checkpoints_failed"]
OUT_OF_MEMORY = ("oom_killed", "jvm_out_of_memory")  # at any speed
DEATHS = (*OUT_OF_MEMORY, "thrashing")

# The field of each figure that is compared or modelled, by its short name.
FIELDS = {
    "latency": "latency_p99_ms",
    "checkpoint": "checkpoint_s",
    "headroom": "headroom_bytes",
    "capacity": "capacity_eps",
    "heap": "heap_after_gc_share",
    "gc": "gc_time_share",
    "cost": "cost_ratio",
}


class MemorySample(NamedTuple):
    time_s: float
    resident_bytes: int  # what the kernel cannot reclaim
    page_cache_bytes: int | None


def peaks(series: Sequence[MemorySample], most: int) -> list[MemorySample]:
    """A shorter series, in which each sample is the highest of its stretch."""
    step = 1 + len(series) // most
    return [max(series[at : at + step], key=lambda each: each.resident_bytes) for at in range(0, len(series), step)]


class Soak(BaseModel):
    """What a long trial adds."""

    seconds: float
    restart_s: float | None  # None where the job could not be made to restart
    catch_up_s: float | None  # None where its input cannot be held back
    growth_bytes: int  # toward its end; zero unless the rise is steady
    climbing: bool
    # A slower leak could have gone unseen. None in a soak from before this was stored.
    visible_leak_bytes_per_h: int | None = None
    checkpoints_s: list[float]


class OperatorLoad(BaseModel):
    """One stateful operator during the window and the burst, over all of its subtasks."""

    name: str
    records_in: int
    records_out: int
    state_bytes: int  # on disk


class PerEvent(BaseModel):
    """Counters over exactly `events` input events, each divided by that number.

    They differ far less between repeats than timings do, and a miniature has about the same ones as the full size.
    """

    events: int
    block_misses: float | None = None  # None in a soak, as are RocksDB's other counters
    disk_read_bytes: float | None = None
    written_bytes: float | None = None
    compaction_bytes: float | None = None
    uploaded_bytes: float | None = None
    # These two are of the unpaced events alone, where a trial has any.
    cpu_us: float | None = None  # of the whole TaskManager, without the JVM's compiler
    task_cpu_us: float | None = None  # of the threads that read and write state
    stall_us: float | None = None


class ContainerSize(BaseModel):
    """The limits that a trial ran under."""

    model_config = ConfigDict(frozen=True)

    memory_bytes: int
    cpus: float


class Measurement(BaseModel):
    """A figure is None where the trial ended before it could be taken. docs/figures.md defines each."""

    # A misspelt figure would be None, which meets every requirement.
    model_config = ConfigDict(extra="forbid")

    source: Source
    outcome: Outcome
    detail: str = ""
    feasible: bool = False
    # How far each requirement is missed, relative to its bound. Zero or less is met.
    constraints: dict[str, float] = {}
    options: dict[str, str]
    # Options that the running Flink did not take, with what it used instead.
    overridden: dict[str, str] = {}
    container: ContainerSize | None = None  # None in a trial from before this was stored
    cost_ratio: float | None = None  # of that container over today's, in a study that prefers cost
    scale: int = 1  # 1 is full size, and 8 a miniature with an eighth of the state, the events and RocksDB's memory

    rate_eps: float | None = None
    capacity_eps: float | None = None
    capacity_basis: Literal["burst", "backlog", "busy_time"] = "burst"
    latency_p99_ms: float | None = None
    latency_median_ms: float | None = None
    latency_basis: Literal["due_time", "flink_markers"] = "due_time"
    output_rows: int | None = None
    operators: list[OperatorLoad] = []

    checkpoint_s: float | None = None
    checkpoint_bytes: int | None = None
    checkpoint_stored_bytes: int | None = None  # all that the last checkpoint keeps in the storage
    checkpoint_count: int | None = None
    # Of each checkpoint's slowest subtask: start_delay, alignment, sync and async.
    checkpoint_phases_s: dict[str, float] = {}
    checkpoint_interval_s: float | None = None
    production_interval_s: float | None = None

    headroom_bytes: int | None = None
    peak_resident_bytes: int | None = None
    unfilled_cache_bytes: int | None = None
    page_cache_bytes: int | None = None
    # What the TaskManager and its page cache could take together. None where nothing limited the cache.
    room_bytes: int | None = None
    heap_after_gc_share: float | None = None
    gc_time_share: float | None = None
    collector: str | None = None

    # The uncompressed state that the trial started from, and why it is not the size that was asked for.
    built_state_bytes: int | None = None
    built_state_note: str | None = None
    state_bytes: int | None = None
    block_cache_bytes: int | None = None
    cache_hit_rate: float | None = None
    write_stall_s: float | None = None
    written_bytes: int | None = None
    compaction_bytes: int | None = None
    per_event: PerEvent | None = None

    cpu_share: float | None = None
    io_wait_share: float | None = None
    subtask_skew: float | None = None

    flink_version: str | None = None
    machine_speed: float | None = None
    # Of its time, the job waited this share for a core or a disk that other programs were using.
    crowded_share: float | None = None
    phases_s: dict[str, float] = {}
    memory_series: list[MemorySample] = []
    soak: Soak | None = None

    def limit_bytes(self, of_the_study: int) -> int:
        """The memory limit that it ran under."""
        return self.container.memory_bytes if self.container else of_the_study

    @property
    def missed(self) -> list[str]:
        """The constraints that it does not meet."""
        return [name for name, miss in self.constraints.items() if miss > 0]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        if unknown := (update or {}).keys() - type(self).model_fields.keys():
            raise ValueError(f"A measurement has no field {', '.join(sorted(unknown))}.")
        return super().model_copy(update=update, deep=deep)


def known_fields(record: Any) -> Any:
    """Drops what a record holds besides a measurement, such as its labels or a field of a later release."""
    if isinstance(record, dict):
        return {name: record[name] for name in record.keys() & Measurement.model_fields.keys()}
    return record


StoredMeasurement = Annotated[Measurement, BeforeValidator(known_fields)]


Run = TypeVar("Run", bound=Measurement)


def without_series(m: Run) -> Run:
    return m.model_copy(update={"memory_series": []})
