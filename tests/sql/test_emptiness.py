"""When a job counts as empty, and how its state is brought to a size."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectives.real.readings.operators import OperatorCounts, operator_loads
from objectives.real.state.build import grow_to
from objectives.real.state.emptiness import why_empty
from objectives.workloads import SqlWorkload
from objectives.workloads.feed import Feed
from objectives.workloads.operators import Operator

EVENTS, HOUR_MS = 1_000_000, 3_600_000
FILTER = Operator("Calc[2]", False, filters=("t.status",))
SUMS = Operator("GroupAggregate[3]", True, keys=("t.id",), filters=("t.status",), inputs=("Calc[2]",))
JOIN = Operator("Join[3]", True, keys=("t.id", "u.ref"), inputs=("Calc[2]",), must_match=True)
OUTER = Operator("Join[3]", True, keys=("t.id", "u.ref"), inputs=("Calc[2]",))


def window(ms):
    return Operator("WindowAggregate[3]", True, ("t.id",), times=("t.sent",), window_ms=ms, due_ms=ms, emits_late=True)


RANK = Operator("Rank[4]", True, inputs=("WindowAggregate[3]",), after=("WindowAggregate[3]",))


@pytest.mark.parametrize(
    ("operators", "counts", "words"),
    [
        ([FILTER, SUMS], [(EVENTS, 100, 0), (100, 100, 100)], None),
        (
            [FILTER, SUMS],
            [(EVENTS, 99, 0), (99, 99, 99)],
            "got 99 rows .* `values:` under workload.tables.t.columns.status",
        ),
        (
            [FILTER, SUMS],
            [(EVENTS, EVENTS, 0), (EVENTS, EVENTS, 99)],
            "nothing to tune.* `keys:` under workload.tables.t.columns.id",
        ),
        ([FILTER, SUMS], [(EVENTS, EVENTS, 0), (EVENTS, EVENTS, 0)], "stored nothing"),
        ([FILTER, JOIN], [(EVENTS, EVENTS, 0), (EVENTS, 100, EVENTS)], None),
        (
            [FILTER, JOIN],
            [(EVENTS, EVENTS, 0), (EVENTS, 99, EVENTS)],
            "does not match.* workload.tables.t.columns.id or workload.tables.u.columns.ref",
        ),
        ([FILTER, OUTER], [(EVENTS, 0, 0), (EVENTS, EVENTS, EVENTS)], "columns.status"),
        ([window(HOUR_MS), RANK], [(EVENTS, 0, 5000), (0, 0, 0)], None),
        (
            [window(60_000), RANK],
            [(EVENTS, 0, 5000), (0, 0, 0)],
            "event time does not advance.* `time_format:` under workload.tables.t.columns.sent",
        ),
        ([window(60_000)], [(EVENTS, 16 * 100, 0)], None),
        ([window(60_000)], [(EVENTS, 16 * 99, 0)], "nothing to tune"),
    ],
    ids=range(11),
)
def test_the_verdict(operators, counts, words):
    # The trial's Flink numbers its operators otherwise.
    counted = [
        OperatorCounts(f"{each.kind}[{n + 20}]", each.stateful, records_in, records_out, entries=entries)
        for n, (each, (records_in, records_out, entries)) in enumerate(zip(operators, counts, strict=True))
    ]
    reason = why_empty(operators, counted, EVENTS, event_ms=EVENTS)
    assert reason is None if words is None else re.search(words, reason)


def workload(estimate, operator=SUMS):
    return SqlWorkload((), {"t": Feed(1.0, ("{}",))}, estimate, None, operators=(operator,))


@given(st.integers(1 << 24, 1 << 36), st.floats(0.15, 30), st.integers(20, 2000))
def test_state_reaches_its_size_however_wrong_the_estimate(wanted, error, each_bytes):
    def size_after(events, _):
        return 20_000 + events * each_bytes

    events, note = grow_to(workload(round(wanted / each_bytes / error)), wanted, size_after)
    assert size_after(events, 0) == pytest.approx(wanted, rel=0.2) and note is None


@pytest.mark.parametrize(("operator", "words"), [(SUMS, "keys have no more values"), (window(60_000), "its windows")])
def test_state_that_levels_off_says_why(operator, words):
    events, note = grow_to(workload(100_000, operator), 1 << 30, lambda events, _: 100 * min(events, 60_000))
    assert "stopped growing at 5.7" in note and words in note and events <= 2_500_000


def test_an_operators_load_is_summed_over_its_subtasks():
    def reading(records):
        metrics = {"v/0.numRecordsIn": 9, "v/0.Calc[5].numRecordsIn": 9}
        for subtask in (0, 1):
            metrics |= {f"v/{subtask}.Join[4].numRecordsIn": records, f"v/{subtask}.Join[4].numRecordsOut": 7}
            metrics |= {f"v/{subtask}.Join[4].{side}.rocksdb_live-sst-files-size": 100 for side in ("left", "right")}
        return metrics

    (load,) = operator_loads(reading(30), reading(10))
    assert load.model_dump() == {"name": "Join[4]", "records_in": 40, "records_out": 0, "state_bytes": 400}
