"""Reading Flink configuration from the files in which people keep it."""

from __future__ import annotations

from pathlib import Path

from flink_config.errors import InputError
from flink_config.files.formats import read_source
from flink_config.files.model import FlinkConfig, Job, Kind
from flink_config.files.pod_reader import INVALID_POD
from flink_config.files.source import Source
from flink_config.files.sql import UNREADABLE_SET

__all__ = ["FlinkConfig", "Job", "Kind", "read_config", "read_configs"]


def read_configs(path: Path) -> list[FlinkConfig]:
    """Every TaskManager configuration in the file. Settings that Flink would refuse are still read."""
    return read_source(Source.read(path))


def read_config(path: Path, name: str | None = None) -> FlinkConfig:
    """The file's one configuration, or the one of that name, with none of its settings left unread."""
    config = select(read_configs(path), name)[0]
    config.refuse_for(UNREADABLE_SET)
    config.refuse_for(INVALID_POD)
    return config


def select(configs: list[FlinkConfig], name: str | None) -> list[FlinkConfig]:
    """The configuration meant. Compose services that are copies of each other count as one."""
    chosen = [config for config in configs if name in (None, config.name)]
    names = ", ".join(str(config.name) for config in configs)
    if not chosen:
        raise InputError(f"has no configuration named {name}; it has {names}", file=configs[0].path)
    first, *others = chosen
    same = (first.options, first.limit_bytes, first.pod)
    if any(c.kind != "compose" or (c.options, c.limit_bytes, c.pod) != same for c in others):
        step = "give a file with one" if name else "name one with --resource, or with `resource:` in an experiment"
        raise InputError(f"holds several configurations ({names}); {step}", file=first.path)
    return chosen
