"""The Pareto set, and the one point of it to recommend."""

from collections.abc import Sequence

from objectives.measurement import Measurement
from tuner.experiment.schema import Preference
from tuner.records.figures import FIGURES, OBJECTIVES, Figure
from tuner.records.trial import Entry

Costs = tuple[float, ...]  # one for each objective; lower is better


def _cost(figure: Figure, m: Measurement) -> float:
    value = figure.of(m)
    assert value is not None
    return -figure.sign * value


def costs(m: Measurement) -> Costs:
    return tuple(_cost(figure, m) for figure in OBJECTIVES)


def pareto_set(entries: Sequence[Entry], limit_bytes: int) -> list[Entry]:
    """The feasible entries that no other beats, fastest first."""
    # A sliver of memory would keep a slow setting in the set, so a difference under the least gain is a tie.
    ties = [figure.least_gain * limit_bytes if figure.of_the_limit else 0 for figure in OBJECTIVES]

    def dominates(a: Costs, b: Costs) -> bool:
        gains = [theirs - own for own, theirs, tie in zip(a, b, ties, strict=True) if abs(theirs - own) >= tie]
        return min(gains) >= 0 and max(gains) > 0

    # Of entries with the very same figures, the earliest stands for all.
    feasible = {costs(entry): entry for entry in reversed(entries) if entry.feasible}
    return [feasible[own] for own in sorted(feasible) if not any(dominates(other, own) for other in feasible)]


def recommend(pareto: Sequence[Entry], baseline: Entry, prefer: Preference) -> Entry | None:
    """The best in what is preferred, among those that keep the baseline's other timings, if any does."""
    others = [FIGURES[name] for name in FIGURES[prefer].keeps if FIGURES[name].of(baseline) is not None]
    kept = [entry for entry in pareto if all(_cost(each, entry) <= _cost(each, baseline) for each in others)]
    return min(kept or pareto, key=lambda entry: _cost(FIGURES[prefer], entry), default=None)


def nearest_miss(entries: Sequence[Entry]) -> Entry:
    return min(
        entries, key=lambda entry: (entry.outcome != "ok", sum(max(0, miss) for miss in entry.constraints.values()))
    )
