"""Today's settings and the container that they run in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from flink_config import keys
from flink_config.collector import collector
from flink_config.errors import InputError
from flink_config.files import FlinkConfig, read_config
from flink_config.files.assemble import assemble
from flink_config.files.yaml_syntax import map_section
from flink_config.options import is_known, suggest, validate
from flink_config.scaling import scaled_options
from flink_config.sizes import GIB, MIB, format_size, human_size
from objectives.inheritance import inheritable
from search_spaces.container import Container
from tuner.experiment.document import Document
from tuner.experiment.schema import SizeSection

DEFAULT_MEMORY = 2 * GIB
DEFAULT_CPUS = 2.0
_LEAST_MEMORY = 512 * MIB


@dataclass(frozen=True)
class Baseline:
    options: dict[str, str]  # as trials take them
    container: Container
    collector: str
    production_options: dict[str, str]
    production: Container
    stated: dict[str, str]  # the part of production's options that the user wrote
    left_out: list[str]


def load_baseline(document: Document) -> Baseline:
    config, section = _config(document), document.spec.container
    stated = inheritable(config.options) if config else {}
    production = _container(document, section.scaled_from or section, config)
    options = with_defaults(stated if config else {keys.INCREMENTAL: "true"}, production.memory_bytes)
    try:
        validate(options, production.slots)
    except InputError as refusal:
        if config and (line := config.line_of(refusal.key or "")):
            raise refusal.at(file=config.path, line=line) from None
        raise document.error(refusal.message, "container", "memory") from None

    container = _container(document, section, config)
    with document.blaming("container", "memory"):
        trial_options = scaled_options(
            options, container.memory_bytes / production.memory_bytes, container.slots / production.slots
        )
        validate(trial_options, container.slots)
    left_out = (
        sorted(
            key for key in config.options if key not in stated and key not in (keys.SLOTS, keys.PARALLELISM)
        )
        if config
        else []
    )
    chosen = collector(config.options if config else {}, production.memory_bytes, production.cpus)
    return Baseline(trial_options, container, chosen, options, production, stated, left_out)


def with_defaults(stated: Mapping[str, str], limit_bytes: int) -> dict[str, str]:
    options = {**stated, keys.BACKEND: "rocksdb"}
    if not (
        options.keys() & {keys.PROCESS_SIZE, keys.FLINK_SIZE}
        or options.keys() >= {keys.TASK_HEAP, keys.MANAGED_SIZE}
    ):
        options[keys.PROCESS_SIZE] = format_size(limit_bytes)
    return options


def _config(document: Document) -> FlinkConfig | None:
    given = document.spec.flink
    if not given:
        return None
    if isinstance(given, str):
        config = read_config(document.path(given, "flink"))
    elif isinstance(given, dict):
        config = assemble(
            document.source, "config-yaml", [map_section(document.source, document.root.get("flink"))]
        )
        for key in config.options:
            if not is_known(key) and (meant := suggest(key)):
                message = f"Flink has no such option; did you mean {meant}?"
                raise InputError(message, file=config.path, line=config.line_of(key), key=key)
    else:
        raise document.error("write the path of a config file, or a map of Flink options", "flink")
    if config.backend not in (None, "rocksdb"):
        message = f"the job uses {config.backend}, and only RocksDB can be tuned; set rocksdb here to try it"
        raise InputError(message, file=config.path, line=config.line_of(keys.BACKEND), key=keys.BACKEND)
    return config


def _container(document: Document, size: SizeSection, config: FlinkConfig | None) -> Container:
    container = Container(DEFAULT_MEMORY, DEFAULT_CPUS, 1)
    if config:
        container = Container(
            config.limit_bytes or DEFAULT_MEMORY, config.cpus or DEFAULT_CPUS, config.slots, config.image
        )
    if size.memory is not None and size.memory < _LEAST_MEMORY:
        message = f"{human_size(size.memory)} is too little for Flink; write a size with its unit, like 2g"
        raise document.error(message, "container", "memory")
    return replace(
        container,
        memory_bytes=size.memory or container.memory_bytes,
        cpus=size.cpus or container.cpus,
        slots=size.slots or container.slots,
        image=document.spec.container.image or container.image,
    )
