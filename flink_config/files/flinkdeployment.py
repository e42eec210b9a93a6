"""The Flink Kubernetes Operator's FlinkDeployment."""

from __future__ import annotations

import re
from dataclasses import replace

from flink_config import keys
from flink_config.errors import RefusedError
from flink_config.files.assemble import Container, assemble, scalar
from flink_config.files.model import FlinkConfig, Job
from flink_config.files.resources import operator_section
from flink_config.files.source import Source
from flink_config.files.tree import Node
from flink_config.files.yaml_syntax import map_section
from flink_config.lookup import read
from flink_config.values import parse_float, parse_int


def read_flinkdeployment(source: Source, document: Node) -> FlinkConfig:
    spec = document.get("spec")
    if not spec.pairs:
        raise source.error("this FlinkDeployment has no spec; give the whole resource", document.start)
    settings = map_section(source, spec.get("flinkConfiguration"))
    settings.strings_only = True
    settings.home = (spec, "flinkConfiguration")
    version = re.fullmatch(r"v([0-9]+)_([0-9]+)", spec.get("flinkVersion").text)
    config = assemble(
        source,
        "flinkdeployment",
        [settings, operator_section(source, spec.get("taskManager"))],
        Container(image=spec.get("image").value, flink_version=".".join(version.groups()) if version else None),
        name=document.get("metadata", "name").value,
    )
    job = spec.get("job")
    replicas = scalar(source, spec.get("taskManager", "replicas"), "taskManager.replicas", parse_int)
    stated = scalar(source, job.get("parallelism"), "job.parallelism", parse_int)
    return replace(
        config,
        cpus=_cpu_limit(config),
        parallelism=replicas * config.slots if replicas else stated or config.parallelism,
        job=_job(job) if job else None,
    )


def _cpu_limit(config: FlinkConfig) -> float | None:
    """With no amount given, Flink asks for one CPU a slot."""
    try:
        amount = read(config.options, keys.CPU_AMOUNT, parse_float)
        cpus = (amount if amount > 0 else config.slots) * read(config.options, keys.CPU_LIMIT_FACTOR, parse_float)
    except RefusedError:
        return None
    return round(cpus, 3) if 0 < cpus < 100_000 else None


def _job(job: Node) -> Job:
    return Job(
        jar_uri=job.get("jarURI").value,
        entry_class=job.get("entryClass").value,
        args=tuple(item.text for item in job.get("args").items),
        upgrade_mode=job.get("upgradeMode").value or "stateless",
    )
