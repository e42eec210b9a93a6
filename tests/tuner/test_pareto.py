from hypothesis import given
from hypothesis import strategies as st

from tuner.pareto import pareto_set, recommend
from tuner.record import Entry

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
        return [entry.number for entry in pareto_set(entries([(1, 1, 100, True), (2, 2, headroom, True)]), LIMIT)]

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
