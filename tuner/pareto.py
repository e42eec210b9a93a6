"""The Pareto set, and the one point of it to recommend."""

from collections.abc import Sequence
from typing import NamedTuple

from objectives.measurement import Measurement
from tuner.experiment.schema import Preference
from tuner.record import Entry

HEADROOM_TOLERANCE = 0.01  # of the limit


class Costs(NamedTuple):
    """Lower is better in each."""

    latency: float
    checkpoint: float
    headroom: float

    @classmethod
    def of(cls, m: Measurement) -> "Costs":
        assert m.latency_p99_ms is not None and m.checkpoint_s is not None and m.headroom_bytes is not None
        return cls(m.latency_p99_ms, m.checkpoint_s, -m.headroom_bytes)


def dominates(a: Costs, b: Costs, limit_bytes: int) -> bool:
    gap = b.headroom - a.headroom
    gains = (
        b.latency - a.latency,
        b.checkpoint - a.checkpoint,
        gap if abs(gap) >= HEADROOM_TOLERANCE * limit_bytes else 0,
    )
    return min(gains) >= 0 and max(gains) > 0


def pareto_set(entries: Sequence[Entry], limit_bytes: int) -> list[Entry]:
    """The feasible entries that no other beats, fastest first."""
    # Of entries with the very same figures, the earliest stands for all.
    feasible = {Costs.of(entry): entry for entry in reversed(entries) if entry.feasible}
    return [
        feasible[own] for own in sorted(feasible) if not any(dominates(other, own, limit_bytes) for other in feasible)
    ]


def recommend(pareto: Sequence[Entry], baseline: Entry, prefer: Preference) -> Entry | None:
    """The best in what is preferred, among those that keep the baseline's other timings, if any does."""

    def keeps(entry: Entry) -> bool:
        latency = baseline.latency_p99_ms is None or Costs.of(entry).latency <= baseline.latency_p99_ms
        checkpoint = baseline.checkpoint_s is None or Costs.of(entry).checkpoint <= baseline.checkpoint_s
        return {"latency": checkpoint, "checkpoint": latency, "headroom": latency and checkpoint}[prefer]

    kept = [entry for entry in pareto if keeps(entry)] or pareto
    return min(kept, key=lambda entry: getattr(Costs.of(entry), prefer), default=None)


def nearest_miss(entries: Sequence[Entry]) -> Entry:
    return min(
        entries, key=lambda entry: (entry.outcome != "ok", sum(max(0, miss) for miss in entry.constraints.values()))
    )
