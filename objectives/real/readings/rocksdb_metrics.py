"""RocksDB's own counters, through Flink's metrics."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

_PREFIX = "state.backend.rocksdb.metrics."
STORED, BUFFERED = "live-sst-files-size", "cur-size-all-mem-tables"  # the bytes of a state table
_PROPERTIES = ("block-cache-capacity", "block-cache-usage", STORED, BUFFERED, "num-running-compactions")
_TICKERS = ("block-cache-hit", "block-cache-miss", "bytes-written", "stall-micros", "compaction-write-bytes")
PROPERTY_OPTIONS = {_PREFIX + name: "true" for name in _PROPERTIES}
# On Flink 2.x these leak native memory at each restart (FLINK-39923), so a soak does without them.
TICKER_OPTIONS = {_PREFIX + name: "true" for name in _TICKERS}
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

    @property
    def is_compacting(self) -> bool:
        return self.totals.get("num-running-compactions", 0) > 0

    def grown(self, earlier: "RocksDbReading", name: str) -> float | None:
        """None where the counter is not turned on."""
        return self.totals[name] - earlier.totals.get(name, 0) if name in self.totals else None

    def since(self, earlier: "RocksDbReading") -> dict[str, float | int | None]:
        """The Measurement fields that these two readings give. There are none without RocksDB."""
        if not (self.totals or self.cache_capacity):
            return {}
        hits, misses, stall_us, written, compacted = (
            self.grown(earlier, name)
            for name in ("block_cache_hit", "block_cache_miss", "stall_micros", "bytes_written", "compact_write_bytes")
        )
        return {
            "cache_hit_rate": (hits or 0) / ((hits or 0) + (misses or 0)) if hits or misses else None,
            "write_stall_s": stall_us and stall_us / 1e6,
            "written_bytes": written and int(written),
            "compaction_bytes": compacted and int(compacted),
            "state_bytes": int(self.totals.get(STORED, 0)),
            "block_cache_bytes": self.cache_capacity,
        }
