"""A reason for each line of the diff, and its share of the gain."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from flink_config.sizes import human_size
from objectives.measurement import Measurement
from search_spaces.presets import OVERHEAD
from tuner.experiment.schema import Preference
from tuner.records.confirmation import Contest, Finalist, median_of_ok
from tuner.records.counters import COUNTERS, Counter, Effect
from tuner.records.figures import CAPACITY, FIGURES, Figure
from tuner.records.scale import scale_text


class _Metric(NamedTuple):
    title: str
    read: Callable[[Measurement], float | None]
    show: Callable[[float], str]
    more_is_better: bool = False

    @classmethod
    def of(cls, shown: Figure | Counter) -> "_Metric":
        return cls(shown.title, shown.of, shown.text, isinstance(shown, Figure) and shown.more_is_better)


def _size(value: float) -> str:
    return human_size(round(value))


def _per_byte_written(m: Measurement) -> float | None:
    # Two settings may take different numbers of events, so the bytes alone would mislead.
    return m.compaction_bytes / m.written_bytes if m.compaction_bytes is not None and m.written_bytes else None


# Not the cache's hit rate: it counts index and filter blocks, so a better setting can lower it.
_MISSES = _Metric.of(COUNTERS["block_misses"])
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
    ("jvm-overhead.fraction",): (_PEAK, _WAIT),
    ("use-bloom-filter", "blocksize", "high-prio-pool-ratio", "partitioned-index-filters"): (_MISSES, _WAIT),
}
_MOVED = 0.05  # a metric that moved less explains nothing
_LEAST_COST = 0.01  # a smaller one would be printed as 0%


def ranked_changes(finalist: Finalist) -> dict[str, str]:
    """The change that matters most comes first."""

    def weight(key: str) -> tuple[float, bool]:
        return max(0, finalist.undoing_costs.get(key, 0)), key in finalist.effects

    return {key: finalist.changes[key] for key in sorted(finalist.changes, key=weight, reverse=True)}


def reasons(contest: Contest, prefer: Preference) -> Iterator[tuple[str, str]]:
    """What a probe showed of that change alone, or else a metric of the reruns that no earlier line has claimed."""
    finalist = contest.finalist
    sides = [pair.rival for pair in contest.pairs], [pair.finalist for pair in contest.pairs]
    deciding, alone = FIGURES[finalist.costs_in or prefer], len(finalist.changes) == 1
    claimed = {COUNTERS[each.name].title for each in finalist.effects.values() if each.name and each.name in COUNTERS}

    def evidence(*choices: Sequence[_Metric]) -> str | None:
        for metrics in choices:
            moves = [move for each in metrics if each.title not in claimed and (move := _move(each, *sides))]
            if moves:
                _, title, text = max(moves)
                claimed.add(title)
                return f"{title} went {text} (measured in the reruns{', all changes together' * (not alone)})"
        return None

    for key in ranked_changes(finalist):
        if key == OVERHEAD + "max" and OVERHEAD + "fraction" in finalist.options:
            yield key, "Flink would cap jvm-overhead.fraction without it"
            continue
        own = next((metrics for ends, metrics in _METRICS.items() if key.endswith(ends)), ())
        whole_gain = [[_Metric.of(CAPACITY)], [_Metric.of(deciding)], [_PEAK]] if alone else []
        found = _effect_text(finalist.effects[key]) if key in finalist.effects else evidence(own, *whole_gain)
        parts = [
            "the experiment file fixes it" if key in finalist.fixed else None,
            None if alone else _share_text(finalist, key, deciding),
            found or "no metric shows its own effect, but it was in the reruns",
        ]
        yield key, "; ".join(filter(None, parts))
    for key in finalist.removals:
        yield key, "; ".join(filter(None, ["it would cancel the tuned memory settings", evidence([_PEAK])]))


def _move(metric: _Metric, *sides: Sequence[Measurement]) -> tuple[float, str, str] | None:
    """How far its median improved, its title, and its values in words."""
    old, new = (median_of_ok(runs, metric.read) for runs in sides)
    if old is None or new is None or metric.show(old) == metric.show(new):
        return None
    gain = (new - old) / max(old, new) * (1 if metric.more_is_better else -1)
    return (gain, metric.title, f"from {metric.show(old)} to {metric.show(new)}") if gain > _MOVED else None


def _share_text(finalist: Finalist, key: str, figure: Figure) -> str | None:
    costs = {each: cost for each, cost in finalist.undoing_costs.items() if cost >= _LEAST_COST}
    if key not in costs:
        return None
    return f"about {costs[key] / sum(costs.values()):.0%} of the gain in {figure.title} (predicted)"


def _effect_text(effect: Effect) -> str:
    scale = scale_text(effect.scale)
    shown = COUNTERS.get(effect.name or "") or FIGURES.get(effect.name or "")
    source = f"measured at {scale}" if effect.scale == 1 or isinstance(shown, Counter) else f"predicted from {scale}"
    if shown is None:
        return f"without it the job {effect.failure or 'does worse'} ({source})"
    source += ", adjusted for the machine's speed" * (isinstance(shown, Counter) and shown.is_time)
    return f"{shown.title}: {shown.text(effect.with_it)} with it, {shown.text(effect.without)} without ({source})"
