"""Says what a reading could not show, and how to have it shown."""

from collections.abc import Iterator

from flink_config.leaks import METRICS
from tuner.diagnosis.cause import lasting
from tuner.live.reading import Reading
from tuner.live.settings import REFRESH
from tuner.live.state_settings import is_on, statistics_may_leak, uses_rocksdb

# A field of the reading, and the metric that fills it.
_ROCKSDB = {
    "cache_hits_per_s": "block-cache-hit",
    "cache_misses_per_s": "block-cache-miss",
    "stall_share": "stall-micros",
    "written_bytes_per_s": "bytes-written",
    "flushing_share": "num-running-flushes",
}
_SHORT_S = 6 * 3600


def unseen_in(reading: Reading) -> Iterator[str]:
    yield from reading.unseen
    if reading.state != "RUNNING":
        yield f"The job is {reading.state}, so its load could not be seen."
    elif not any(each.back_pressured_share is not None for vertex in reading.vertices for each in vertex.subtasks):
        yield (
            "Flink gave no metrics of the tasks, so their load could not be seen. The job may have just started."
            f" Check that {REFRESH} is not 0."
        )
    elif uses_rocksdb(reading):
        yield from _of_rocksdb(reading)
    if not reading.checkpoints.interval_s:
        yield "The job takes no checkpoints, so the size of its state could not be seen."
    elif not reading.checkpoints.completed:
        yield "No checkpoint has completed yet, so their phases and the size of the state could not be seen."
    if reading.history is None:
        yield (
            "Flink does not report a container's memory or CPU throttling, and keeps no history. Leaks, native"
            " memory and slow growth of state need --prometheus URL."
        )
    elif (span_s := _span_s(reading)) and span_s < _SHORT_S:
        yield f"The history covers only {lasting(span_s)}, so a slow leak or slow growth of state would not show."
    if reading.pods is None and any(each.kind == "taskmanager_lost" for each in reading.failures):
        yield "Flink does not know why a TaskManager ended. On Kubernetes, --kubernetes reads that from its pod."


def _span_s(reading: Reading) -> float:
    series = [each.resident_bytes for each in reading.history.containers] if reading.history else []
    return max((points[-1][0] - points[0][0] for points in series), default=0)


def _of_rocksdb(reading: Reading) -> Iterator[str]:
    seen = [vertex.rocksdb for vertex in reading.vertices]
    missing = [METRICS + name for field, name in _ROCKSDB.items() if all(getattr(each, field) is None for each in seen)]
    if not any(vertex.keyed for vertex in reading.vertices):
        return
    if all(is_on(reading, key) for key in missing):
        if not any(each.model_dump(exclude_none=True) for each in seen):
            yield "RocksDB's metrics are on, but Flink gave none. The job may have just restarted."
    else:
        off = [key for key in missing if not is_on(reading, key)]
        risk = " On this release they can leak memory at each restart (FLINK-39923), so turn them off afterwards."
        yield (
            "A starved block cache, write stalls, constant flushes and a slow disk show only in RocksDB's metrics."
            f" Set these to true: {', '.join(off)}.{risk * statistics_may_leak(reading)}"
        )
