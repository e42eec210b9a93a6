"""Today's settings and the container that they run in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from flink_config import keys
from flink_config.collector import collector
from flink_config.edit.limits import stated_limits
from flink_config.errors import InputError
from flink_config.files import FlinkConfig, read_config
from flink_config.files.assemble import assemble
from flink_config.files.pod_reader import INVALID_POD, with_pod
from flink_config.files.yaml_syntax import map_section
from flink_config.memory import split_memory
from flink_config.options import is_known, suggest, validate
from flink_config.pod import Pod
from flink_config.scaling import scaled_options
from flink_config.secrets import redact_text
from flink_config.sizes import GIB, MIB, format_size, human_size
from flink_config.values import parse_float
from objectives.inheritance import inheritable
from search_spaces.backends import backend_of
from search_spaces.container import Container
from tuner.experiment.document import Document
from tuner.experiment.schema import SizeSection

DEFAULT_MEMORY = 2 * GIB
DEFAULT_CPUS = 2.0
_REMOTE_BANDWIDTH = 100 * MIB  # bytes a second; an assumption, for one TaskManager and an object store
_LEAST_MEMORY = 512 * MIB


@dataclass(frozen=True)
class Baseline:
    options: dict[str, str]  # as trials take them
    container: Container
    collector: str
    production_options: dict[str, str]
    production: Container
    flink_version: str | None
    parallelism: int | None
    notes: list[str]
    config: FlinkConfig | None = field(default=None, repr=False)
    limit_factor: float | None = None  # as in a Job
    checkpoint_bandwidth: int | None = None
    pod: Pod = field(default_factory=Pod)
    cpu_limit_factor: float = 1.0


def load_baseline(document: Document) -> Baseline:
    config, section = _config(document), document.spec.container
    given = config.options if config else {keys.INCREMENTAL: "true"}
    production = _container(document, section.scaled_from or section, config)
    if config:
        _require_as_in_the_file(document, config, production)
    options = with_defaults(inheritable(given), production.memory_bytes)
    try:
        validate(options, production.slots)
    except InputError as refusal:
        if config and (line := config.line_of(refusal.key or "")):
            raise refusal.at(file=config.path, line=line) from None
        raise document.error(refusal.message, "container", "memory") from None

    split = split_memory(options)
    needed = split.heap + split.network + split.managed
    if isinstance(document.spec.flink, str) and section.memory and production.memory_bytes < needed:
        message = (
            f"the settings are for a process of {human_size(split.process)}; raise this,"
            " or give production's size as container.scaled_from"
        )
        raise document.error(message, "container", "memory")

    container = _container(document, section, config)
    with document.blaming("container", "memory"):
        trial_options = scaled_options(
            options, container.memory_bytes / production.memory_bytes, container.slots / production.slots
        )
        validate(trial_options, container.slots)
    notes, bandwidth = list(_notes(config, options)) if config else [], document.spec.checkpoint_bandwidth
    if bandwidth is None and config and _has_remote_storage(config):
        bandwidth = _REMOTE_BANDWIDTH
        notes.append(
            f"Checkpoints go to remote storage, so trials uploaded them at an assumed {human_size(bandwidth)} a second."
            " Give your storage's speed as checkpoint_bandwidth."
        )
    pod = config.pod if config else Pod()
    if document.spec.prefer == "cost" and config and config.path != document.source.path:
        for key, known in (
            ("cpus", stated_limits(config).cpus or section.cpus),
            ("memory", config.limit_bytes or section.memory),
        ):
            if not known:
                raise document.error(f"today's cost is unknown without its {key}; give container.{key}", "prefer")
    limit_factor = _limit_factor(section.scaled_from or section, config)
    if limit_factor is None and document.spec.prefer == "cost":
        limit_factor = max(1.0, production.memory_bytes / split.process)
    return Baseline(
        trial_options,
        container,
        collector(given, pod.environment, production.memory_bytes, production.cpus),
        options,
        production,
        config.flink_version if config else None,
        config.parallelism if config else None,
        notes,
        config,
        limit_factor,
        bandwidth,
        pod,
        parse_float(given.get(keys.CPU_LIMIT_FACTOR, "1")) if config and stated_limits(config).cpus else 1.0,
    )


def _has_remote_storage(config: FlinkConfig) -> bool:
    """A placeholder in place of the whole address may stand for either, so it counts as remote."""
    folder = config.options.get(keys.CHECKPOINT_FOLDER, "")
    return bool(folder) and not folder.lower().startswith(("/", "file:"))


def _limit_factor(production: SizeSection, config: FlinkConfig | None) -> float | None:
    """A limit that the file states behaves as the file says. Else the experiment's is fixed, if it gives one."""
    if config and config.limit_stated:
        return config.limit_factor
    return None if production.memory else 1.0


def _require_as_in_the_file(document: Document, config: FlinkConfig, production: Container) -> None:
    """Or trials would go on at an old size after the deployment has changed, and pass for production's."""
    stated = {
        "memory": (config.limit_stated and config.limit_bytes, production.memory_bytes),
        "cpus": (config.cpus, production.cpus),
        "slots": (keys.SLOTS in config.options and config.slots, production.slots),
    }
    scaled = document.spec.container.scaled_from is not None
    for key, (in_the_file, here) in stated.items():
        if in_the_file and in_the_file != here:
            shown = [human_size(each) if key == "memory" else f"{each:g}" for each in (here, in_the_file)]
            step = "correct it" if scaled else "remove this key, or give production's size as container.scaled_from"
            message = f"this is {shown[0]}, but {shown[1]} under `flink`; {step}"
            raise document.error(message, "container", *["scaled_from"] * scaled, key)


def _notes(config: FlinkConfig, taken: Mapping[str, str]) -> Iterator[str]:
    if config.backend is None:
        yield (
            "The settings name no state backend, and Flink's default is not RocksDB. Trials used RocksDB,"
            " and `apply` selects it. A job that changes its backend must restart from a canonical savepoint."
            " If the job is on hashmap today, set state.backend.type to that, and a study compares the two."
        )
    # These describe the container, which trials take from the file in another way.
    of_the_box = (keys.SLOTS, keys.PARALLELISM, keys.CPU_AMOUNT, keys.LIMIT_FACTOR, keys.CPU_LIMIT_FACTOR)
    variables = (keys.TASK_MANAGER_ENV + name for name in config.pod.environment)
    others = config.options.keys() - {*taken, *of_the_box, *variables, keys.MERGE_BY_NAME}
    if left_out := sorted(key for key in others if not key.startswith(keys.PLACEMENT)):
        yield f"Trials did not inherit: {', '.join(left_out)}."
    yield from config.pod_notes


def with_defaults(stated: Mapping[str, str], limit_bytes: int) -> dict[str, str]:
    options = {**stated, keys.BACKEND: backend_of(stated)}
    if not (
        options.keys() & {keys.PROCESS_SIZE, keys.FLINK_SIZE} or options.keys() >= {keys.TASK_HEAP, keys.MANAGED_SIZE}
    ):
        options[keys.PROCESS_SIZE] = format_size(limit_bytes)
    return options


def _config(document: Document) -> FlinkConfig | None:
    given = document.spec.flink
    if document.spec.resource and not (given and isinstance(given, str)):
        raise document.error("this names a resource in the file under `flink`; name that file there", "resource")
    if not given:
        return None
    if isinstance(given, str):
        config = read_config(document.path(given, "flink"), document.spec.resource)
    elif isinstance(given, dict):
        config = assemble(document.source, "config-yaml", [map_section(document.source, document.root.get("flink"))])
        config = with_pod(document.source, config)
        config.refuse_for("no-break-space")
        config.refuse_for(INVALID_POD)
        for finding in config.findings:
            if finding.code == "no-value":
                message = "this key has no value; write `key: value`, with a space after the colon"
                raise InputError(message, file=config.path, line=finding.line, key=redact_text(finding.key or ""))
        for key in config.options:
            if not is_known(key) and (meant := suggest(key)):
                message = f"Flink has no such option; did you mean {meant}?"
                raise InputError(message, file=config.path, line=config.line_of(key), key=key)
    else:
        raise document.error("write the path of a config file, or a map of Flink options", "flink")
    require_known_backend(config)
    return config


def require_known_backend(config: FlinkConfig) -> None:
    if config.backend not in (None, "rocksdb", "hashmap"):
        message = f"the job uses {config.backend}, and only rocksdb and hashmap can be studied; set one here to try it"
        raise InputError(message, file=config.path, line=config.line_of(keys.BACKEND), key=keys.BACKEND)


def container_of(config: FlinkConfig) -> Container:
    return Container(
        config.limit_bytes or DEFAULT_MEMORY, stated_limits(config).cpus or DEFAULT_CPUS, config.slots, config.image
    )


def _container(document: Document, size: SizeSection, config: FlinkConfig | None) -> Container:
    container = container_of(config) if config else Container(DEFAULT_MEMORY, DEFAULT_CPUS, 1)
    if size.memory is not None and size.memory < _LEAST_MEMORY:
        message = f"{human_size(size.memory)} is too little for Flink; write a size with its unit, like 2g"
        raise document.error(message, "container", "memory")
    if (size.busy_slots or 0) > (slots := size.slots or container.slots):
        place = ("container", *["scaled_from"] * (size is document.spec.container.scaled_from), "busy_slots")
        raise document.error(f"this is more than the TaskManager's slots ({slots}); lower it", *place)
    return replace(
        container,
        memory_bytes=size.memory or container.memory_bytes,
        cpus=size.cpus or container.cpus,
        slots=slots,
        image=document.spec.container.image or container.image,
    ).with_busy_slots(size.busy_slots)
