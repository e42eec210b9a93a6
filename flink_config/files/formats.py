"""Telling the formats apart."""

from __future__ import annotations

import re

from flink_config.errors import InputError
from flink_config.files.assemble import assemble
from flink_config.files.compose import read_compose
from flink_config.files.configmap import read_manifests
from flink_config.files.flinkdeployment import read_flinkdeployment
from flink_config.files.helm import read_helm
from flink_config.files.line_syntax import flink_conf_section
from flink_config.files.model import FlinkConfig, Section
from flink_config.files.pod_reader import with_pod
from flink_config.files.source import Source
from flink_config.files.sql import read_sql_to_check
from flink_config.files.tree import Node, parse_documents
from flink_config.files.yaml_syntax import config_yaml_section
from flink_config.findings import Finding
from flink_config.secrets import quoted
from flink_config.spelling import is_known

_OLD_NAME = re.compile(r"(?i)flink-conf(?![a-z])")
_WRAPPER = re.compile(r"(?m)(?:^|\r)(apiVersion|services):")
_FORMATS = "flink-conf.yaml, config.yaml, a FlinkDeployment, a ConfigMap, a Compose file, Helm values or a .sql script"


def read_source(source: Source) -> list[FlinkConfig]:
    """Every configuration in the text; at least one."""
    if source.path.suffix.lower() == ".sql":
        return [read_sql_to_check(source)]
    # Flink itself picks its old parser by the file's name.
    if _OLD_NAME.search(source.path.name) and not _WRAPPER.search(source.text):
        return [_read_flink_conf(source)]
    documents = [item for document in parse_documents(source) for item in _unlisted(document)]
    if any(document.get("apiVersion") and document.get("kind") for document in documents):
        return _read_kubernetes(source, documents)
    if len(documents) == 1 and documents[0].get("services").pairs:
        return read_compose(source, documents[0])
    if len(documents) == 1 and (configs := read_helm(source, documents[0])):
        return [with_pod(source, config) for config in configs]
    section = config_yaml_section(source, documents, (0, len(source.text)))
    _require_settings(source, section)
    return [with_pod(source, assemble(source, "config-yaml", [section]))]


def _unlisted(document: Node) -> list[Node]:
    return document.get("items").items if document.get("kind").text.endswith("List") else [document]


def _read_flink_conf(source: Source) -> FlinkConfig:
    section = flink_conf_section(source, source.text, 0)
    _require_settings(source, section)
    if source.has_bom and section.entries and section.entries[0].start == 0:
        message = "Flink 1.x takes the byte order mark as part of this key, and ignores it; save the file without one"
        section.findings.append(Finding("warning", "byte-order-mark", section.entries[0].key, 1, message))
    return with_pod(source, assemble(source, "flink-conf", [section]))


def _read_kubernetes(source: Source, documents: list[Node]) -> list[FlinkConfig]:
    kinds = [document.get("kind").text for document in documents]
    deployments = [d for d, kind in zip(documents, kinds, strict=True) if kind == "FlinkDeployment"]
    session_jobs = [d for d, kind in zip(documents, kinds, strict=True) if kind == "FlinkSessionJob"]
    configs = [config for d in deployments for config in read_flinkdeployment(source, d, session_jobs)]
    configs = configs or read_manifests(source, documents)
    if configs:
        return configs
    if "FlinkSessionJob" in kinds:
        raise source.error(
            "a FlinkSessionJob has no TaskManager of its own; give a file that also holds its cluster's FlinkDeployment"
        )
    found = ", ".join(map(quoted, list(dict.fromkeys(kinds))[:5]))
    raise source.error(
        f"holds no FlinkDeployment, and no ConfigMap with Flink's flink-conf.yaml or config.yaml (its kinds "
        f"are {found}); give a file with one of them"
    )


def _require_settings(source: Source, section: Section) -> None:
    if not section.entries and not section.findings:
        raise InputError(f"holds no settings; give {_FORMATS}", file=source.path)
    named_for_flink = section.syntax == "lines" or source.path.name.endswith("config.yaml")
    if not named_for_flink and not any(is_known(entry.key) for entry in section.entries):
        raise InputError(f"holds no Flink option; give {_FORMATS}", file=source.path)
