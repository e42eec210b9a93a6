"""Settings with which some releases of Flink leak native memory. docs/check.md has the evidence for each version."""

from __future__ import annotations

import re
from collections.abc import Iterator

from flink_config.files import FlinkConfig
from flink_config.findings import Finding, Severity
from flink_config.keys import ROCKSDB
from flink_config.lint.subject import Subject
from flink_config.sizes import parse_duration
from flink_config.values import parse_bool

# Any one of these turns on RocksDB's statistics. The other metrics are properties, which need none.
_TICKERS = tuple(
    f"{ROCKSDB}metrics.{name}"
    for name in (
        "block-cache-hit",
        "block-cache-miss",
        "bloom-filter-useful",
        "bloom-filter-full-positive",
        "bloom-filter-full-true-positive",
        "bytes-read",
        "iter-bytes-read",
        "bytes-written",
        "compaction-read-bytes",
        "compaction-write-bytes",
        "stall-micros",
    )
)
_MANUAL_COMPACTION = ROCKSDB + "manual-compaction.min-interval"


def statistics_leak(subject: Subject) -> Iterator[Finding]:
    on, version = [key for key in _TICKERS if subject.value(key, parse_bool)], _version(subject.config)
    if on and not subject.config.is_flink_1 and version[:2] <= (2, 3):
        others = f" and {len(on) - 1} more" * (len(on) > 1)
        message = (
            f"with this metric{others}, Flink 2.0 to 2.3.0 can leak native memory at each restart of the job"
            " (FLINK-39923); turn off RocksDB's statistics metrics, unless your release has the fix"
        )
        yield subject.finding(_severity(version), "statistics-leak", on[0], message)


def compaction_leak(subject: Subject) -> Iterator[Finding]:
    version = _version(subject.config)
    unaffected = () < version < (1, 20) or (1, 20, 5) <= version < (2,) or version >= (2, 3)
    if subject.value(_MANUAL_COMPACTION, parse_duration) and not unaffected:
        message = (
            "manual compaction keeps the block cache from being freed when the job stops or restarts (FLINK-39753);"
            " remove this key, unless your release has the fix, as Flink 1.20.5 and 2.3.0 do"
        )
        yield subject.finding(_severity(version), "compaction-leak", _MANUAL_COMPACTION, message)


def _severity(version: tuple[int, ...]) -> Severity:
    return "warning" if version else "info"


def _version(config: FlinkConfig) -> tuple[int, ...]:
    """Empty where the file does not tell. It has the patch release only if the tag of Flink's image does."""
    if not config.flink_version:
        return ()
    patch = re.search(rf"(?:^|/)flink:{re.escape(config.flink_version)}\.([0-9]{{1,3}})(?![0-9])", config.image or "")
    return (*map(int, config.flink_version.split(".")), *map(int, patch.groups() if patch else ()))
