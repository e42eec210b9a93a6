"""Explains and lints the Flink configuration in a file."""

from dataclasses import dataclass
from pathlib import Path

from flink_config.budget import RocksDbBudget
from flink_config.files import Kind, read_configs
from flink_config.lint import Finding, review
from flink_config.memory import MemorySplit


@dataclass(frozen=True)
class CheckedConfig:
    """One TaskManager configuration. It is no pydantic model, because `check` has no time to import that."""

    file: str
    kind: Kind
    name: str | None
    container_limit_bytes: int | None
    limit_stated: bool
    slots: int
    memory: MemorySplit | None
    rocksdb_budget: RocksDbBudget | None
    findings: list[Finding]
    flink_version: str | None
    has_errors: bool


def check_file(path: Path) -> list[CheckedConfig]:
    return [
        CheckedConfig(
            file=str(each.config.path),
            kind=each.config.kind,
            name=each.config.name,
            container_limit_bytes=each.config.limit_bytes,
            limit_stated=each.config.limit_stated,
            slots=each.config.slots,
            memory=each.split,
            rocksdb_budget=each.budget,
            findings=list(each.findings),
            flink_version=each.config.flink_version,
            has_errors=each.has_errors,
        )
        for each in map(review, read_configs(path))
    ]
