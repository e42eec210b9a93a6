"""Takes from the reading of a running job what an experiment needs: its settings, its size and its load."""

from collections.abc import Iterator

from flink_config import keys
from flink_config.errors import InputError
from flink_config.memory import split_memory
from flink_config.pod_limits import cpu_limit, memory_limit
from flink_config.sizes import format_size
from objectives.errors import MachineError
from objectives.inheritance import inheritable
from search_spaces.container import Container
from tuner.diagnosis.rules import causes_of
from tuner.live.placement import Load, Vertex, busiest
from tuner.live.production import Production
from tuner.live.reader import read_job
from tuner.live.reading import Reading, TaskManager
from tuner.live.signs import signs_of
from tuner.live.state_settings import backend_named

_HELD = 0.3  # of the time
_UNEVEN = "The job's vertices differ in parallelism. Trials get the load of the TaskManager that holds the most state."
_BEHIND = "The job's input is held back, so its rate is what it manages, not what arrives. Give that with --rate."
_OWN_SETTINGS = (
    "Flink's REST API does not show RocksDB options that a job sets for itself, as a FlinkSessionJob or"
    " `flink run -D` does. If this job has some, add them under `flink`, or run init on its file."
)


def from_url(url: str, wanted: str | None) -> Production:
    return production_of(read_job(url, wanted, seconds=0))


def production_of(reading: Reading) -> Production:
    named = reading.state_backend or "rocksdb"
    if not (backend := backend_named(named)):
        raise InputError(f"The job uses {named}, and only RocksDB and hashmap can be studied.")
    if reading.state != "RUNNING" or not reading.taskmanagers:
        raise MachineError(
            f"The job is {reading.state}. Try again when it runs; `flink-tuner diagnose` may say why not."
        )
    load = _load(reading)
    taskmanager = next((each for each in reading.taskmanagers if each.id == load.taskmanager), reading.taskmanagers[0])
    options = _with_memory_of(taskmanager, inheritable(reading.options) | {keys.BACKEND: backend})
    container = _container(taskmanager, reading.options, split_memory(options).process)
    return Production(
        reading.job_name,
        options,
        container.with_busy_slots(load.busy_slots),
        load.parallelism,
        rate_eps=reading.rate_eps or None,
        state_bytes=reading.state_bytes or None,
        notes=(*_notes(reading), _OWN_SETTINGS),
    )


def _notes(reading: Reading) -> Iterator[str]:
    if len({len(vertex.subtasks) for vertex in reading.vertices}) > 1:
        yield _UNEVEN
    signs = signs_of(reading)
    if any(stage.holding_share >= _HELD for stage in signs.stages):
        yield _BEHIND
    for cause in causes_of(signs):
        if not (cause.study_can_help or cause.harmless):
            yield f"The job may have a trouble that no study can mend. {cause.title}: see `flink-tuner diagnose`."
            return


def _load(reading: Reading) -> Load:
    """A vertex counts by its state in the last checkpoint. With no checkpoint, those behind a keyBy count alike."""
    stateful = [vertex for vertex in reading.vertices if vertex.state_bytes]
    # A source's offsets are state too, but they are not in RocksDB.
    counted = (
        [vertex for vertex in stateful if vertex.inputs]
        or stateful
        or [vertex for vertex in reading.vertices if vertex.keyed]
        or reading.vertices
    )
    if not all(vertex.subtasks and all(each.taskmanager for each in vertex.subtasks) for vertex in counted):
        raise MachineError("Some of the job's subtasks have no TaskManager. Try again when all of them run.")
    return busiest(
        [Vertex(each.state_bytes or 1, [one.taskmanager or "" for one in each.subtasks]) for each in counted]
    )


def _container(taskmanager: TaskManager, configured: dict[str, str], process_bytes: int) -> Container:
    # A JVM with no limit reports the whole machine.
    seen = taskmanager.visible_memory_bytes
    memory = seen if seen <= 2 * process_bytes else process_bytes
    if keys.LIMIT_FACTOR in configured:
        memory = min(seen, memory_limit(configured, process_bytes) or memory)
    # The JVM rounds its CPU limit up to whole cores.
    stated = not configured.keys().isdisjoint((keys.CPU_AMOUNT, keys.CPU_LIMIT_FACTOR))
    cpus = (cpu_limit(configured, taskmanager.slots) if stated else None) or taskmanager.cores
    return Container(memory, cpus, taskmanager.slots, configured.get("kubernetes.container.image.ref"))


def _with_memory_of(taskmanager: TaskManager, options: dict[str, str]) -> dict[str, str]:
    """On a standalone cluster, the JobManager's copy of the TaskManager's sizes may be missing or stale."""
    sizes = (keys.PROCESS_SIZE, keys.FLINK_SIZE, keys.TASK_HEAP)
    if options.keys().isdisjoint(sizes) or split_memory(options).process != taskmanager.process_bytes:
        options = {key: value for key, value in options.items() if key not in sizes}
        options[keys.PROCESS_SIZE] = format_size(taskmanager.process_bytes)
    if split_memory(options).managed != taskmanager.managed_bytes:
        options[keys.MANAGED_SIZE] = format_size(taskmanager.managed_bytes)
    return options
