"""Predicts the full size's figures from a miniature's counters.

Each part of the anchor's time is scaled by how the counter behind it differs between the miniature and the twin.
Memory outside RocksDB's budget does not shrink in a miniature, so headroom comes from the memory model.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from objectives.job import Job
from objectives.measurement import Measurement, PerEvent
from objectives.surrogate.constants import Constants
from objectives.surrogate.model import predict
from objectives.surrogate.settings import Settings
from tuner.search.latency_tail import MOST_LOAD, Flush

_SHARPNESS = 4
_CPU_PERIOD_MS = 100.0
# A counter that is nearly zero in both says nothing, whatever its ratio.
_LEAST_BYTES, _LEAST_PHASE_S = 20.0, 0.01


class MemoryChange(NamedTuple):
    headroom_bytes: int
    heap_factor: float  # of the share that is in use


def memory_change(job: Job, anchor: Measurement, options: Mapping[str, str]) -> MemoryChange:
    both = predict(job, Settings.of(job, [anchor.options, options]), anchor.rate_eps or 1, Constants.fitted())
    headroom, heap = both.headroom_bytes, both.heap_after_gc_share
    return MemoryChange(round(headroom[1] - headroom[0]), float(heap[1] / heap[0]))


def at_full_size(job: Job, miniature: Measurement, anchor: Measurement, twin: Measurement) -> Measurement:
    """The counters are the miniature's measured ones. All other figures are predictions."""
    memory, sized = memory_change(job, anchor, miniature.options), job.sized_for(miniature.options)
    figures: dict[str, Any] = {
        "headroom_bytes": _sum(anchor.headroom_bytes, memory.headroom_bytes),
        "heap_after_gc_share": _product(anchor.heap_after_gc_share, memory.heap_factor),
        "gc_time_share": _product(anchor.gc_time_share, memory.heap_factor),
    }
    if miniature.outcome == "ok" and miniature.per_event and twin.per_event:
        figures |= _timings(job, miniature, anchor, twin)
    predicted = Measurement(
        source="predicted",
        outcome=miniature.outcome,
        detail=miniature.detail,
        options=miniature.options,
        overridden=miniature.overridden,
        container=sized.size,
        scale=miniature.scale,
        rate_eps=anchor.rate_eps,
        per_event=miniature.per_event,
        collector=sized.collector,
        flink_version=miniature.flink_version,
        machine_speed=anchor.machine_speed,  # the timings are those of that machine
        phases_s=miniature.phases_s,
        **job.intervals(miniature.options),
        **figures,
    )
    return job.require.judge(predicted)


def _timings(job: Job, miniature: Measurement, anchor: Measurement, twin: Measurement) -> dict[str, Any]:
    own, base = miniature.per_event, twin.per_event
    assert own and base and anchor.capacity_eps and anchor.rate_eps and anchor.latency_p99_ms is not None
    speed = (miniature.machine_speed or 1) / (twin.machine_speed or 1)
    cpus, anchor_cpus = job.cpus(miniature.options), job.cpus(anchor.options)
    capacity_eps = anchor.capacity_eps / _slowdown(job, anchor, own, base, speed)
    if cpus != anchor_cpus and anchor.per_event and anchor.per_event.cpu_us:
        cpu_s = anchor.per_event.cpu_us * _ratio(own.cpu_us, base.cpu_us) * speed / 1e6
        capacity_eps = _under_cpu_limit(capacity_eps, cpu_s, anchor_cpus, cpus)
    throttled_ms = max(0.0, _throttled_ms(job, cpus) - _throttled_ms(job, anchor_cpus))
    load, anchor_load = anchor.rate_eps / capacity_eps, anchor.rate_eps / anchor.capacity_eps
    queue = _queue(load) / _queue(anchor_load)
    sync = _ratio(miniature.checkpoint_phases_s.get("sync"), twin.checkpoint_phases_s.get("sync"), _LEAST_PHASE_S)
    intervals = _ratio(miniature.checkpoint_interval_s, twin.checkpoint_interval_s)
    upload = _ratio(own.uploaded_bytes, base.uploaded_bytes, _LEAST_BYTES) * intervals
    factors = {"start_delay": queue, "alignment": queue, "sync": sync, "async": upload}
    phases_s = {name: seconds * factors[name] for name, seconds in anchor.checkpoint_phases_s.items()}

    # Waits for a network buffer are spread evenly, so the longest is twice the median. No setting changes those.
    floor_ms = min(anchor.latency_p99_ms, 2 * (anchor.latency_median_ms or 0))
    flush_s, own_interval_s = anchor.checkpoint_phases_s.get("sync", 0), job.interval_s * intervals
    tail_ms, before = anchor.latency_p99_ms - floor_ms, Flush(flush_s, job.interval_s, anchor_load)
    stall_ms = before.stall_ms_beside(tail_ms)
    tail_ms += Flush(flush_s * sync, own_interval_s, load).p99_ms(stall_ms * queue) - before.p99_ms(stall_ms)
    backlog_ms = 1000 * max(own_interval_s, job.timing.window_s) * max(0.0, load - 1)
    return {
        "capacity_eps": capacity_eps,
        "latency_p99_ms": floor_ms + max(0.0, tail_ms) + backlog_ms + throttled_ms,
        "checkpoint_s": _sum(anchor.checkpoint_s, sum(phases_s.values()) - sum(anchor.checkpoint_phases_s.values())),
        "checkpoint_bytes": round((anchor.checkpoint_bytes or 0) * upload),
    }


def _slowdown(job: Job, anchor: Measurement, own: PerEvent, base: PerEvent, speed: float) -> float:
    """The time for an event over the anchor's. That is spent computing, on the disk, stalled, or without a core."""
    full = anchor.per_event
    assert full and anchor.capacity_eps
    event_us = 1e6 * job.container.subtasks / anchor.capacity_eps
    stalled = min(1.0, (full.stall_us or 0) / event_us)
    computing = min(1 - stalled, (full.task_cpu_us or 0) / event_us)
    reading = min(1 - stalled - computing, anchor.io_wait_share or 0)
    return (
        computing * _ratio(own.task_cpu_us, base.task_cpu_us) * speed
        + reading * _ratio(own.disk_read_bytes, base.disk_read_bytes, _LEAST_BYTES)
        + (1 - stalled - computing - reading) * _ratio(own.cpu_us, base.cpu_us) * speed
        + max(stalled / 10, stalled + ((own.stall_us or 0) - (base.stall_us or 0)) / event_us)
    )


def _under_cpu_limit(capacity_eps: float, cpu_s: float, before: float, after: float) -> float:
    """An event takes a smooth maximum of two times: that of its own thread, and its CPU time spread over the limit."""
    own = max(capacity_eps**-_SHARPNESS - (cpu_s / before) ** _SHARPNESS, (2 * capacity_eps) ** -_SHARPNESS)
    return float((own + (cpu_s / after) ** _SHARPNESS) ** (-1 / _SHARPNESS))


def _throttled_ms(job: Job, cpus: float) -> float:
    """While a compaction runs beside the tasks, the kernel stops them all for this part of each of its periods."""
    return _CPU_PERIOD_MS * max(0.0, 1 - cpus / (job.container.subtasks + 1))


def _queue(load: float) -> float:
    load = min(load, MOST_LOAD)
    return load / (1 - load)


def _ratio(own: float | None, base: float | None, least: float = 1e-9) -> float:
    return 1.0 if own is None or base is None else (own + least) / (base + least)


def _sum(value: float | None, change: float) -> float | None:
    return None if value is None else value + change


def _product(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor
