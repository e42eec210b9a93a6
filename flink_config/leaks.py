"""The releases of Flink that leak native memory at a restart, and the settings with which they do.

docs/check.md has the evidence for each release.
"""

from flink_config.keys import ROCKSDB

Version = tuple[int, ...]  # with or without the patch release

METRICS = ROCKSDB + "metrics."
# Any one of these turns on RocksDB's statistics. The other metrics are properties, which need none.
STATISTICS = tuple(
    METRICS + name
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
MANUAL_COMPACTION = ROCKSDB + "manual-compaction.min-interval"


def statistics_can_leak(version: Version) -> bool:
    """FLINK-39923."""
    return (2,) <= version < (2, 4)


def manual_compaction_can_leak(version: Version) -> bool:
    """FLINK-39753."""
    return (1, 20) <= version < (1, 20, 5) or (2,) <= version < (2, 3)
