import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from objectives.measurement import PerEvent
from tests.tuner.deciding.runs import (
    LIMIT,
    REQUIRE,
    SOAK,
    dead,
    gaining,
    gains,
    paired,
    run,
    with_bound,
    with_chance,
    with_low,
)
from tuner.confirmation.feasibility import narrowly_met
from tuner.confirmation.gains import Gain
from tuner.confirmation.ruling import claims, rule, rule_on_soak
from tuner.records.confirmation import had_productions_cache, typical, unsafe
from tuner.records.figures import FIGURES, LATENCY

CLEAR = gains(4, 0.5)
TENTH, QUARTER = math.log(1.1), math.log(1.25)
KILLED = ["oom_killed"]


def ruling(pairs, last=False, prefer="latency", deaths=()):
    return rule(pairs, prefer, REQUIRE, len(pairs) if last else 16, deaths)


@pytest.mark.parametrize(
    ("latency", "last", "expected"),
    [
        (gains(2, 0.5), False, None),
        (gains(3, 0.5), False, "better"),
        (gains(3, 0.0501), False, "better"),
        (gains(3, 0.0499), False, "no_gain"),
        (with_low(3, 0.3, 0.001, 0.025, 16), False, "better"),
        (with_low(3, 0.3, -0.001, 0.025, 16), False, None),
        (with_low(9, 0.3, 0.001, 0.025, 16), False, "better"),
        (with_low(9, 0.3, -0.001, 0.025, 16), False, None),
        (with_low(4, 0.3, 0.001, 0.025, 4), True, "better"),
        (with_low(4, 0.3, -0.001, 0.025, 4), True, "no_gain"),
        (gains(4, 0, 0.1), False, None),
        (gains(5, 0, 0.1), False, "no_gain"),
        (gains(5, 0.1, 0.1), False, None),
        (with_bound(4, 0.03, 0.995, 0.0499), False, "no_gain"),
        (with_bound(4, 0.03, 0.995, 0.0501), False, None),
    ],
)
def test_the_gain_that_wins_and_the_one_that_ends_the_pairs(latency, last, expected):
    assert ruling(gaining(latency), last) == expected


@pytest.mark.parametrize(
    ("checkpoint", "last", "expected"),
    [
        (with_low(4, 0, 0.001 - TENTH, 0.1, 16), False, "better"),
        (with_low(4, 0, -0.001 - TENTH, 0.1, 16), False, None),
        (with_low(4, 0, 0.001 - TENTH, 0.1, 4), True, "better"),
        (with_low(4, 0, -0.001 - TENTH, 0.1, 4), True, "gives_up"),
        (gains(4, -math.log(1.049)), False, "better"),
        (gains(4, -math.log(1.051)), False, "gives_up"),
        (gains(4, -0.1, 0.1), False, None),
        (gains(4, -0.4, 0.1), False, "gives_up"),
    ],
)
def test_the_other_timing_must_be_kept(checkpoint, last, expected):
    assert ruling(gaining(CLEAR, checkpoint), last) == expected


@pytest.mark.parametrize(
    ("factor", "checkpoint", "expected"),
    [
        (2.01, with_low(4, 0, 0.001 - QUARTER, 0.1, 16), "better"),
        (2.01, with_low(4, 0, -0.001 - QUARTER, 0.1, 16), None),
        (1.99, with_low(4, 0, 0.001 - QUARTER, 0.1, 16), None),
        (2.01, gains(4, -math.log(1.051)), "gives_up"),
    ],
)
def test_the_margin_is_wider_beside_a_gain_of_a_factor_of_two(factor, checkpoint, expected):
    assert ruling(gaining(gains(4, math.log(factor)), checkpoint)) == expected


@pytest.mark.parametrize(
    ("slacks", "last", "expected"),
    [
        (with_low(4, 0.01, 0.001 - TENTH, 0.1, 16), False, "better"),
        (with_low(4, 0.01, -0.001 - TENTH, 0.1, 16), False, None),
        (gains(4, -0.001, 0.01), False, None),
        (gains(4, -0.001, 0.01), True, "borderline"),
        ([-each for each in with_low(4, 0.1, -0.001, 0.025, 16)], False, None),
        ([-each for each in with_low(4, 0.1, 0.001, 0.025, 16)], False, "infeasible"),
        ([0.01, 0.5, 0.01, 0.9], False, "better"),
    ],
)
def test_a_winner_near_a_bound_is_neither_rejected_nor_advised_by_chance(slacks, last, expected):
    own = [run(latency=500, capacity=1200 * math.exp(each)) for each in slacks]
    assert ruling(paired([run(latency=1000)] * 4, own), last) == expected


def test_a_figure_of_zero_does_not_hide_that_a_requirement_is_met():
    own = [run(latency=500, gc_time_share=share) for share in (0.051, 0, 0.02, 0.02, 0.02)]
    assert ruling(paired([run(latency=1000)] * 5, own)) == "better"


@pytest.mark.parametrize(
    ("rival_ms", "own", "expected", "figure"),
    [
        (105, {"latency": 101, "capacity": 7000}, "better", "capacity"),
        (101, {"latency": 109, "capacity": 7000}, "better", "capacity"),
        (105, {"latency": 105, "checkpoint": 0.7}, "better", "checkpoint"),
        (109, {"latency": 101}, "no_gain", "capacity"),
        (105, {"latency": 105, "capacity": 7000, "checkpoint": 1.2}, "gives_up", "capacity"),
        (105, {"latency": 105, "capacity": 4000, "checkpoint": 0.7}, "gives_up", "checkpoint"),
        (105, {"latency": 111, "capacity": 7000}, "no_gain", "latency"),
        (111, {"latency": 102}, "better", "latency"),
        (105, {"latency": 50}, "better", "latency"),
        (500, {"latency": 500, "capacity": 7000}, "no_gain", "latency"),
    ],
)
def test_a_tie_at_the_latency_floor_goes_to_capacity_and_checkpoint_time(rival_ms, own, expected, figure):
    pairs = paired([run(latency=rival_ms)] * 3, [run(**own)] * 3)
    assert (ruling(pairs), claims(pairs, "latency", LIMIT, 16)[0].figure.name) == (expected, figure)


@pytest.mark.parametrize(("low", "expected"), [(0.001, "better"), (-0.001, None)])
def test_the_two_ways_to_win_a_tie_share_the_error_rate(low, expected):
    own = [run(capacity=5000 * math.exp(each)) for each in with_low(4, 0.3, low, 0.0125, 16)]
    assert ruling(paired([run()] * 4, own)) == expected


def test_a_tie_is_not_won_with_a_latency_that_leaves_the_floor_at_times():
    assert ruling(paired([run()] * 3, [run(latency=each, capacity=7000) for each in (100, 900, 100)])) != "better"


def test_latency_at_the_floor_is_no_loss_where_another_figure_is_preferred():
    assert (
        ruling(paired([run(latency=101)] * 3, [run(latency=109, checkpoint=0.7)] * 3), prefer="checkpoint") == "better"
    )


@pytest.mark.parametrize(
    ("prefer", "latency", "checkpoint", "headroom", "expected"),
    [
        ("headroom", 0, 0, 0.0101, "better"),
        ("headroom", 0, 0, 0.0099, "no_gain"),
        ("headroom", -0.2, 0, 0.1, "gives_up"),
        ("headroom", 0, -0.2, 0.1, "gives_up"),
        ("checkpoint", 0, 0.0501, -0.1, "better"),
        ("checkpoint", 0.5, 0.0499, 0, "no_gain"),
        ("checkpoint", -0.2, 0.5, 0, "gives_up"),
        ("latency", 0.5, 0, -0.1, "better"),
    ],
)
def test_each_preference(prefer, latency, checkpoint, headroom, expected):
    assert ruling(gaining([latency] * 3, [checkpoint] * 3, [headroom] * 3), prefer=prefer) == expected


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ([dead()], "infeasible"),
        ([run("fell_behind")], "infeasible"),
        ([run(headroom=0.099)], "infeasible"),
        ([run(heap_after_gc_share=0.71)], "infeasible"),
        ([run(headroom=0.1)], None),
        ([run(capacity=1100)] * 2, None),
        ([run(capacity=1100)] * 3, "infeasible"),
        ([run(checkpoint=70)] * 3, "infeasible"),
        ([run(capacity=1100), run(capacity=1100), run()], "no_gain"),
    ],
)
def test_a_finalist_must_be_feasible(own, expected):
    assert ruling(paired([run()] * len(own), own)) == expected


@pytest.mark.parametrize(
    ("rivals", "last", "expected"),
    [
        ([dead()] * 2, False, None),
        ([dead()] * 3, False, "rescues"),
        ([run("fell_behind")] * 3, False, "rescues"),
        ([dead(), run(), run()], False, None),
        ([dead(), run(), run()], True, "no_gain"),
        ([dead(), dead(), run()], True, "no_gain"),
        ([dead(), *[run(headroom=0.11)] * 3], True, "rescues"),
        ([dead("thrashing"), *[run(headroom=0.11)] * 3], True, "rescues"),
        ([dead("jvm_out_of_memory"), *[run(headroom=0.11)] * 3], True, "no_gain"),
        ([run("checkpoints_failed")] * 7 + [run()] * 7, False, "rescues"),
        ([run("checkpoints_failed")] * 6 + [run()] * 6, False, None),
        ([run("checkpoints_failed")] * 6 + [run()] * 7, True, "no_gain"),
        ([run(capacity=1190)] * 3 + [run(capacity=1210)], False, "rescues"),
        ([run("fell_behind", capacity=1190)] * 3 + [run(capacity=1210)], False, "rescues"),
        ([run(capacity=1190)] * 5 + [run(capacity=1210)] * 2, False, None),
        ([run(capacity=1190)] * 2 + [run(capacity=1210)] * 3, False, "no_gain"),
        ([run(capacity=1190), run(capacity=100), run(capacity=1190)], False, None),
    ],
)
def test_a_rescue_needs_evidence(rivals, last, expected):
    rivals = [m.model_copy(update={"latency_p99_ms": m.latency_p99_ms and 500}) for m in rivals]  # no tie
    assert ruling(paired(rivals, [run(latency=500)] * len(rivals)), last) == expected


@pytest.mark.parametrize(
    ("latency", "headroom", "expected"),
    [
        (gains(4, -1.1), gains(4, 0), "no_gain"),
        (gains(4, -1.1), gains(4, 0.0101), "rescues"),
        (gains(4, -1.1), gains(4, 0.0099), "no_gain"),
        (gains(4, 0), with_low(4, 0.1, 0.001, 0.0125, 16), "rescues"),
        (gains(4, 0), with_low(4, 0.1, -0.001, 0.0125, 16), None),
        (gains(4, 0), with_bound(4, 0, 0.995, 0.0099), "no_gain"),
        (gains(4, 0), with_bound(4, 0, 0.995, 0.0101), None),
        (CLEAR, gains(4, 0), "better"),
    ],
)
def test_after_an_earlier_death_the_finalist_must_have_more_headroom(latency, headroom, expected):
    assert ruling(gaining(latency, headroom=headroom), deaths=KILLED) == expected


def test_a_loss_does_not_end_the_pairs_of_a_finalist_that_may_be_safer():
    pairs = gaining(CLEAR, gains(4, -0.5), with_chance(4, 0.1, 0.1))
    assert (ruling(pairs), ruling(pairs, deaths=KILLED)) == ("gives_up", None)


def test_a_full_heap_is_rescued_by_an_emptier_one():
    rivals = [dead("jvm_out_of_memory"), *[run(heap_after_gc_share=0.69)] * 3]
    emptier, alike = ([run(heap_after_gc_share=share)] * 4 for share in (0.1, 0.69))
    assert (ruling(paired(rivals, emptier)), ruling(paired(rivals, alike), True)) == ("rescues", "no_gain")


@given(st.integers(3, 16), st.floats(-1.5, 0), st.booleans(), st.sampled_from(["oom_killed", "thrashing"]))
def test_one_death_never_makes_a_finalist_win_that_is_no_safer_and_no_faster(count, gain, last, outcome):
    pairs = [*paired([dead(outcome)]), *gaining([gain] * (count - 1))]
    assert ruling(pairs, last, deaths=KILLED) in (None, "no_gain")


@given(st.lists(st.floats(0.1, 10), min_size=4, max_size=4))
def test_drift_between_pairs_changes_no_ruling(slowdowns):
    for factor, expected in ((0.5, "better"), (1, "no_gain")):
        rivals, own = ([run(latency=f * s, checkpoint=s) for s in slowdowns] for f in (9000, 9000 * factor))
        assert ruling(paired(rivals, own)) == expected


@given(st.lists(st.integers(-99, 99), min_size=3, max_size=9, unique=True))
def test_a_gain_in_a_fixed_number_of_pairs_is_a_paired_t_test(percents):
    values = [each / 100 for each in percents]
    gain, test = Gain.of(gaining(values), LATENCY, LIMIT, None), ttest_1samp(values, 0, alternative="greater")
    assert gain.low(0.05) == pytest.approx(test.confidence_interval().low, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "before", "after", "gain", "text"),
    [
        ("latency", 2400, 1200, math.log(2), "1,200 ms"),
        ("checkpoint", 1, 2, -math.log(2), "2.00 s"),
        ("headroom", 0, 100 << 20, (100 << 20) / LIMIT, "100 MiB"),
        ("headroom", 0, -1, -1 / LIMIT, "0 MiB"),
        ("capacity", 1000, 2000, math.log(2), "2,000/s"),
        ("heap", 0.6, 0.3, math.log(2), "30%"),
        ("gc", 0.02, 0.01, math.log(2), "1.0%"),
    ],
)
def test_each_figure(name, before, after, gain, text):
    figure = FIGURES[name]
    assert (figure.gain(before, after, LIMIT), figure.text(after)) == (pytest.approx(gain), text)
    assert figure.value_at(figure.level(after, LIMIT), LIMIT) == pytest.approx(after)
    assert figure.share(figure.sign * gain) == pytest.approx((after - before) / (before or LIMIT))


@pytest.mark.parametrize(
    ("soak", "expected"),
    [
        (run(soak=SOAK), None),
        (run(soak=SOAK, capacity=100), None),
        (run(), "failed_soak"),
        (run(soak=SOAK, checkpoint=61), "failed_soak"),
        (run(soak=SOAK.model_copy(update={"climbing": True})), "climbing"),
    ],
)
def test_the_soak(soak, expected):
    assert rule_on_soak(soak) == expected


def test_typical_reruns_have_median_counters():
    sizes = ((900, 0.5), (1240, 0.4), (1420, 0.2))
    runs = [run(headroom=room, per_event=PerEvent(events=1, uploaded_bytes=each)) for each, room in sizes]
    assert typical(runs, REQUIRE).per_event.uploaded_bytes == 1240


@pytest.mark.parametrize(
    ("latencies", "expected"), [((995, 605, 924), [LATENCY]), ((495, 305, 424), []), ((950, 951, 952), [])]
)
def test_a_bound_is_met_narrowly_if_the_scatter_reaches_it(latencies, expected):
    require = replace(REQUIRE, latency_ms=1000)
    assert narrowly_met([require.judge(run(latency=each)) for each in latencies]) == expected


def test_typical_reruns_have_median_timings_and_the_worst_memory():
    runs = [run(latency=a, headroom=b, phases_s={"start": a}) for a, b in ((10, 0.5), (20, 0.4), (90, 0.2))]
    m = typical([*runs, run("fell_behind", latency=9000)], REQUIRE)
    assert (m.latency_p99_ms, m.phases_s, m.headroom_bytes, m.feasible) == (20, {"start": 20}, 0.2 * LIMIT, True)
    assert unsafe([*runs, dead()]) and typical([*runs, dead()], REQUIRE).outcome == "oom_killed"


@pytest.mark.parametrize(("room", "had"), [(0.849, False), (0.851, True), (1.149, True), (1.151, False), (0, False)])
def test_productions_page_cache(room, had):
    assert had_productions_cache(run(room_bytes=round(room * LIMIT) or None), LIMIT) == had
