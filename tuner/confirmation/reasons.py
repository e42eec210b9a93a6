"""A reason for each line of the diff."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from flink_config.sizes import human_size
from objectives.measurement import Measurement
from objectives.requirements import Requirements
from tuner.experiment.schema import Preference
from tuner.records.confirmation import Contest, typical
from tuner.records.figures import CAPACITY, FIGURES, Figure


class _Metric(NamedTuple):
    title: str
    read: Callable[[Measurement], float | None]
    show: Callable[[float], str]
    more_is_better: bool = False

    @classmethod
    def of(cls, figure: Figure) -> "_Metric":
        return cls(figure.title, figure.of, figure.text, figure.more_is_better)


def _size(value: float) -> str:
    return human_size(round(value))


def _per_byte_written(m: Measurement) -> float | None:
    # A faster setting takes more events in the burst, so the bytes alone would mislead.
    return m.compaction_bytes / m.written_bytes if m.compaction_bytes is not None and m.written_bytes else None


_MISSES = _Metric("block cache misses", lambda m: m.cache_hit_rate and 1 - m.cache_hit_rate, "{:.1%}".format)
_COMPACTION = _Metric("compaction bytes for each byte written", _per_byte_written, "{:.2f}".format)
_STALLS = _Metric("write stalls", lambda m: m.write_stall_s, "{:.1f} s".format)
_FLUSH = _Metric("a checkpoint's flush", lambda m: m.checkpoint_phases_s.get("sync"), lambda s: f"{1000 * s:.0f} ms")
_UPLOAD = _Metric("bytes a checkpoint", lambda m: m.checkpoint_bytes, _size)
_STATE = _Metric("state on disk", lambda m: m.state_bytes, _size)
_PEAK = _Metric("peak memory", lambda m: m.peak_resident_bytes, _size)
_WAIT = _Metric("time waiting for the disk", lambda m: m.io_wait_share, "{:.0%}".format)
# By the end of a key: the metrics through which that option can act.
_METRICS = {
    ("managed.fraction", "write-buffer-ratio"): (_MISSES, _STALLS, _COMPACTION, _FLUSH, _PEAK),
    ("writebuffer.size", "writebuffer.count", "number-to-merge"): (_STALLS, _COMPACTION, _FLUSH, _UPLOAD, _PEAK),
    ("thread.num",): (_STALLS, _COMPACTION),
    ("compression.per.level",): (_STATE, _UPLOAD, _FLUSH, _WAIT),
    ("jvm-overhead.fraction", "jvm-overhead.max"): (_PEAK, _WAIT),
    ("use-bloom-filter", "blocksize", "high-prio-pool-ratio", "partitioned-index-filters"): (_MISSES, _WAIT),
}
_MOVED = 0.05  # a metric that moved less explains nothing
_LEAST_COST = 0.01  # a smaller one would be printed as 0%


def reasons(contest: Contest, prefer: Preference, require: Requirements) -> Iterator[tuple[str, str]]:
    """The metric is measured, with all changes together. What one change does alone is only predicted."""
    finalist = contest.finalist
    sides = [pair.rival for pair in contest.pairs], [pair.finalist for pair in contest.pairs]
    before, after = (typical(runs, require) for runs in sides)

    def improvement(metric: _Metric) -> float:
        old, new = metric.read(before), metric.read(after)
        if old is None or new is None or metric.show(old) == metric.show(new):
            return 0.0
        return (new - old) / max(old, new) * (1 if metric.more_is_better else -1)

    def told(metric: _Metric) -> str:
        old, new = (metric.show(metric.read(m) or 0) for m in (before, after))
        return f"{metric.title} went from {old} to {new}"

    preferred = FIGURES[prefer]
    for key in finalist.changes:
        own = next((metrics for ends, metrics in _METRICS.items() if key.endswith(ends)), ())
        ranked = (*sorted(own, key=improvement, reverse=True), _Metric.of(CAPACITY), _Metric.of(preferred), _PEAK)
        metric = next((each for each in ranked if improvement(each) > _MOVED), None)
        parts = ["the experiment file fixes it"] * (key in finalist.fixed)
        parts.append(
            f"{told(metric)} (measured, all changes together)"
            if metric
            else "no metric shows its effect, but it was in the reruns"
        )
        if (cost := finalist.undoing_costs.get(key, 0)) >= _LEAST_COST:
            share = f"{preferred.share(cost):.0%}{preferred.suffix}"
            parts.append(f"undoing it alone would cost {share} in {preferred.title} (predicted)")
        yield key, "; ".join(parts)
    for key in finalist.removals:
        evidence = f"; {told(_PEAK)} (measured, all changes together)" if improvement(_PEAK) > _MOVED else ""
        yield key, f"it would cancel the tuned memory settings{evidence}"
