import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tuner.deciding.runs import dead, entry
from tuner.records.trial import Entry
from tuner.search.pareto import nearest_miss, pareto_set, recommend

LIMIT = 1000


def entries(points):
    return [
        Entry(
            source="measured",
            outcome="ok",
            options={},
            number=n,
            feasible=feasible,
            latency_p99_ms=a,
            checkpoint_s=b,
            headroom_bytes=c,
        )
        for n, (a, b, c, feasible) in enumerate(points)
    ]


def test_a_sliver_of_headroom_decides_nothing():
    def front(headroom):
        return [each.number for each in pareto_set(entries([(1, 1, 100, True), (2, 2, headroom, True)]), LIMIT)]

    assert (front(109), front(110)) == ([0], [0, 1])


@given(
    st.lists(
        st.tuples(st.integers(1, 6), st.integers(1, 6), st.integers(0, 5).map(lambda n: 100 * n), st.booleans()),
        min_size=1,
    )
)
def test_the_set_is_exactly_the_unbeaten_feasible_points(points):
    feasible = {(a, b, -c) for a, b, c, ok in points if ok}
    unbeaten = {
        p for p in feasible if not any(q != p and all(x <= y for x, y in zip(q, p, strict=True)) for q in feasible)
    }
    study = entries(points)
    front = pareto_set(study, LIMIT)
    assert [(e.latency_p99_ms, e.checkpoint_s, -e.headroom_bytes) for e in front] == sorted(unbeaten)
    if study[0].feasible:
        best = recommend(front, study[0], "latency")
        assert best.latency_p99_ms == min(a for a, b, _ in feasible if b <= study[0].checkpoint_s)


@pytest.mark.parametrize(("prefer", "kept", "best"), [("latency", 1, 0), ("checkpoint", 2, 3), ("headroom", 4, 3)])
def test_the_recommendation_keeps_the_baselines_other_timings_if_it_can(prefer, kept, best):
    points = [(1, 6, 900), (2, 5, 100), (5, 2, 100), (6, 1, 950), (5, 5, 500)]
    front = entries([(*point, True) for point in points])
    baseline, unbeaten = entries([(5, 5, 990, True), (0.5, 0.5, 0, True)])
    assert [recommend(front, each, prefer).number for each in (baseline, unbeaten, dead())] == [kept, best, best]
    assert recommend([], baseline, prefer) is None


def test_the_earliest_of_equal_trials_stands_for_all():
    assert [each.number for each in pareto_set(entries([(1, 1, 1, True)] * 2), LIMIT)] == [0]


def test_the_nearest_miss_ran_to_its_end_and_misses_least():
    study = [entry(0, outcome="fell_behind"), entry(1, checkpoint=240, capacity=9e9), entry(2, checkpoint=180)]
    assert nearest_miss(study).number == 2


def best(*figures, prefer="latency"):
    study = [entry(number, **each) for number, each in enumerate(figures)]
    front = pareto_set(study, 10**9)
    return [each.number for each in front], recommend(front, study[0], prefer).number


def test_at_the_floor_capacity_and_checkpoints_decide():
    low, high = {"latency": 95, "capacity": 5700}, {"latency": 109, "capacity": 15_400}
    assert best(low, high) == ([1], 1)
    assert best(low, high, {"latency": 104, "capacity": 14_000, "checkpoint": 0.5}) == ([1, 2], 2)
    assert best(low, high, {"latency": 104, "capacity": 14_000, "checkpoint": 0.95}) == ([1, 2], 1)
    assert best(low, {"latency": 109, "checkpoint": 0.5}, prefer="checkpoint") == ([0, 1], 1)


def test_only_latencies_that_cannot_be_told_apart_are_a_tie():
    assert best({"latency": 1000}, {"latency": 1090, "capacity": 9000}) == ([1], 1)
    assert best({"latency": 1000}, {"latency": 1110, "capacity": 9000}) == ([0], 0)
    assert best({"latency": 30}, {"latency": 101, "capacity": 9000}) == ([0], 0)
    assert best({"latency": 1000}, {"latency": 1090, "capacity": 6000}, {"latency": 1180, "capacity": 9000}) == ([1], 1)
