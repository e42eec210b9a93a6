"""RocksDB's own counters, through Flink's metrics. Flink refreshes them every 5 s."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

_ENABLED = (
    "block-cache-capacity",
    "block-cache-usage",
    "live-sst-files-size",
    "block-cache-hit",
    "block-cache-miss",
    "bytes-written",
    "stall-micros",
    "compaction-write-bytes",
)
ENABLING_OPTIONS = {f"state.backend.rocksdb.metrics.{name}": "true" for name in _ENABLED}
MARK = ".rocksdb_"


@dataclass(frozen=True)
class RocksDbReading:
    totals: Mapping[str, float]
    cache_capacity: int
    cache_usage: int

    @classmethod
    def of(cls, metrics: Mapping[str, float], *, shared_by: str | None) -> "RocksDbReading":
        """`metrics` has ids such as `vertex/0.operator.state.rocksdb_block-cache-usage`.

        Every column family reports the whole cache that it uses, so a cache that is shared by a "slot" or by
        the "taskmanager" is counted once.
        """
        totals: dict[str, float] = defaultdict(float)
        caches: dict[str, dict[str, float]] = defaultdict(dict)
        for metric, value in metrics.items():
            owner, found, name = metric.rpartition(MARK)
            if not found:
                continue
            if name.startswith("block-cache-"):
                subtask = owner.partition("/")[2].partition(".")[0]
                cache = {"slot": subtask, "taskmanager": "", None: owner}[shared_by]
                caches[name][cache] = max(value, caches[name].get(cache, 0))
            else:
                totals[name] += value
        capacity, usage = (int(sum(caches[f"block-cache-{name}"].values())) for name in ("capacity", "usage"))
        return cls(dict(totals), capacity, usage)

    @property
    def unfilled_bytes(self) -> int:
        return max(0, self.cache_capacity - self.cache_usage)

    def since(self, earlier: "RocksDbReading") -> dict[str, float | int | None]:
        """The Measurement fields that these two readings give."""

        def grown(name: str) -> float:
            return self.totals.get(name, 0) - earlier.totals.get(name, 0)

        lookups = grown("block_cache_hit") + grown("block_cache_miss")
        return {
            "cache_hit_rate": grown("block_cache_hit") / lookups if lookups else None,
            "write_stall_s": grown("stall_micros") / 1e6,
            "written_bytes": int(grown("bytes_written")),
            "compaction_bytes": int(grown("compact_write_bytes")),
            "state_bytes": int(self.totals.get("live-sst-files-size", 0)),
            "block_cache_bytes": self.cache_capacity,
            "unfilled_cache_bytes": max(0, self.cache_capacity - max(self.cache_usage, earlier.cache_usage)),
        }
