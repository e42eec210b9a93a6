"""Decides whether a script's job works on its input. One that does not would get a verdict about nothing."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from objectives.real.readings.operators import OperatorCounts
from objectives.workloads.operators import Operator

# Of the input's events. Sampling one key in a thousand passes, and a filter that is met by luck does not.
_LEAST_SHARE = 1e-4
# State of fewer entries fits one of RocksDB's blocks, where no setting matters.
_LEAST_ENTRIES = 100
_DUE_SHARE = 0.9  # watermarks trail the input a little
_MOST_NAMED = 6


def why_empty(
    operators: Sequence[Operator], counted: Iterable[OperatorCounts], events: int, event_ms: float
) -> str | None:
    """For a job that has taken `events`, which span `event_ms` of event time. None if it works."""
    counts, planned = _paired(operators, counted), {each.name: each for each in operators}
    least = max(1.0, _LEAST_SHARE * events)

    def is_due(operator: Operator) -> bool:
        """False behind a window that is longer than the input so far."""
        return operator.due_ms is not None and operator.due_ms < _DUE_SHARE * event_ms

    def reasons(operator: Operator, count: OperatorCounts) -> Iterator[str]:
        feeding = [planned[name] for name in operator.inputs]
        wanted = 1 if operator.after else least  # an aggregate may well emit few rows
        starved = [
            each for each in feeding if is_due(each) and each.name in counts and counts[each.name].records_out < wanted
        ]
        if starved or (all(map(is_due, feeding)) and count.records_in < wanted):
            got = counts[starved[0].name].records_out if starved else count.records_in
            columns = (starved[0] if starved else operator).filters
            repeated = [key for name in operator.after for key in planned[name].keys]
            step = (
                _step("values that pass the query's conditions", "values", columns)
                if columns
                else _step("fewer keys, so that each repeats often enough to pass", "keys", repeated)
            )
            yield (
                f"{operator.name} got {got:,} rows{' on one side' * (len(feeding) > 1)} from {events:,} events. {step}"
            )
        elif operator.must_match and is_due(operator) and count.records_out < wanted:
            step = _step("its two sides the same values", "values", operator.keys or operator.filters)
            yield (
                f"{operator.name} emitted {count.records_out:,} rows for {count.records_in:,}, so the join does not"
                f" match. {step} The same `keys` on both does that too."
            )
        elif (
            operator.emits_late
            and is_due(operator)
            and count.records_in
            and not count.records_out
            and "Join" not in operator.kind
        ):
            step = _step("the form in which the script reads its event time", "time_format", operator.times)
            yield f"{operator.name} closed no window, so event time does not advance. {step}"
        elif operator.window_ms is None and count.records_in and not count.entries:
            step = _step("values that the operator keeps", "values", (*operator.filters, *operator.keys))
            yield f"{operator.name} stored nothing of {count.records_in:,} rows. {step}"

    stateful = [(each, counts[each.name]) for each in operators if each.stateful and each.name in counts]
    if reason := next((each for operator, count in stateful for each in reasons(operator, count)), None):
        return reason
    if stateful and all(_holds_next_to_nothing(operator, count, event_ms) for operator, count in stateful):
        keys = [key for operator, _ in stateful for key in operator.keys]
        step = _step("more keys, if production has more", "keys", keys) if keys else "No column is a key of its state."
        return f"The job keeps under {_LEAST_ENTRIES} entries of state, so RocksDB holds nothing to tune. {step}"
    return None


def _holds_next_to_nothing(operator: Operator, count: OperatorCounts, event_ms: float) -> bool:
    windows = max(1.0, event_ms / operator.window_ms) if operator.window_ms else 1
    least = (
        min(_LEAST_ENTRIES, count.records_in / windows / 10) if operator.keys and not operator.after else _LEAST_ENTRIES
    )
    if operator.window_ms is None:
        return count.entries < least
    if "Aggregate" not in operator.kind or operator.kind == "OverAggregate":
        return False  # it holds rows, for as long as its window
    if operator.due_ms is None:
        return not operator.keys
    # A window may just have closed, so what it emitted counts too.
    return max(count.entries, count.records_out / math.floor(windows)) < least


def _paired(operators: Sequence[Operator], counted: Iterable[OperatorCounts]) -> Mapping[str, OperatorCounts]:
    """The trial's Flink may number the operators otherwise than the planner's, but keeps those of a kind in order."""
    running = defaultdict(list)
    for count in counted:
        if named := re.fullmatch(r"(\w+)\[(\d+)\]", count.name):
            running[named[1]].append((int(named[2]), count))
    pairs: dict[str, OperatorCounts] = {}
    for kind, found in running.items():
        planned = [each.name for each in operators if each.kind == kind]
        if len(planned) == len(found):
            pairs |= dict(zip(planned, (count for _, count in sorted(found, key=lambda each: each[0])), strict=True))
    return pairs


def _step(what: str, key: str, columns: Sequence[str]) -> str:
    places = [f"workload.tables.{each.replace('.', '.columns.', 1)}" for each in dict.fromkeys(columns)][:_MOST_NAMED]
    return f"Give {what}, with `{key}:` under {' or '.join(places) or 'workload.tables'}."
