"""Reports the settings with which some releases of Flink leak native memory."""

from __future__ import annotations

import re
from collections.abc import Iterator

from flink_config.files import FlinkConfig
from flink_config.findings import Finding, Severity
from flink_config.leaks import MANUAL_COMPACTION, STATISTICS, Version, manual_compaction_can_leak, statistics_can_leak
from flink_config.lint.subject import Subject
from flink_config.sizes import parse_duration
from flink_config.values import parse_bool


def statistics_leak(subject: Subject) -> Iterator[Finding]:
    on, version = [key for key in STATISTICS if subject.value(key, parse_bool)], _version(subject.config)
    if on and not subject.config.is_flink_1 and (not version or statistics_can_leak(version)):
        others = f" and {len(on) - 1} more" * (len(on) > 1)
        message = (
            f"with this metric{others}, Flink 2.0 to 2.3.0 can leak native memory at each restart of the job"
            " (FLINK-39923); turn off RocksDB's statistics metrics, unless your release has the fix"
        )
        yield subject.finding(_severity(version), "statistics-leak", on[0], message)


def compaction_leak(subject: Subject) -> Iterator[Finding]:
    version = _version(subject.config)
    if subject.value(MANUAL_COMPACTION, parse_duration) and (not version or manual_compaction_can_leak(version)):
        message = (
            "manual compaction keeps the block cache from being freed when the job stops or restarts (FLINK-39753);"
            " remove this key, unless your release has the fix, as Flink 1.20.5 and 2.3.0 do"
        )
        yield subject.finding(_severity(version), "compaction-leak", MANUAL_COMPACTION, message)


def _severity(version: Version) -> Severity:
    return "warning" if version else "info"


def _version(config: FlinkConfig) -> Version:
    """Empty where the file does not tell. It has the patch release only if the tag of Flink's image does."""
    if not config.flink_version:
        return ()
    patch = re.search(rf"(?:^|/)flink:{re.escape(config.flink_version)}\.([0-9]{{1,3}})(?![0-9])", config.image or "")
    return (*map(int, config.flink_version.split(".")), *map(int, patch.groups() if patch else ()))
