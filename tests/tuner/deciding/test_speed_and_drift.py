"""The rule for the machine's speed, and a schedule's drift check."""

import pytest

from tests.tuner.deciding.runs import LIMIT, dead, entry, run
from tuner.fleet.worsening import worsening
from tuner.records import machine_speed


@pytest.mark.parametrize(("speed", "like"), [(90.8, False), (91, True), (109.9, True), (110.1, False), (None, True)])
def test_like_speed(speed, like):
    assert (
        machine_speed.like_speed(entry(speed=speed), entry())
        == machine_speed.like_speed(entry(), entry(speed=speed))
        == like
    )
    assert not machine_speed.like_speed(entry(speed=speed), entry(hardware="b"))


@pytest.mark.parametrize(
    ("m", "excused"),
    [
        (run("fell_behind", speed=90.8), True),
        (run("fell_behind", speed=91), False),
        (run("fell_behind", speed=None), False),
        (run(capacity=9, speed=50), True),
        (run(gc_time_share=0.5, speed=50), True),
        (run(speed=50), False),
        (run(headroom=0.05, speed=50), False),
        (run(heap_after_gc_share=0.9, speed=50), False),
        *((dead(outcome, speed=50), False) for outcome in ("oom_killed", "thrashing", "jvm_out_of_memory")),
    ],
)
def test_a_slow_machine_excuses_all_but_memory(m, excused):
    assert machine_speed.failed_while_slow(m, 100) == excused and not machine_speed.failed_while_slow(m, None)


@pytest.mark.parametrize(("share", "crowded"), [(None, False), (0.15, False), (0.151, True)])
def test_a_crowded_run_is_no_evidence_but_of_memory(share, crowded):
    assert machine_speed.failed_while_slow(run("fell_behind", crowded_share=share), None) == crowded
    assert (worsening(run(capacity=1300, crowded_share=share), run(), LIMIT) is None) == crowded
    assert not machine_speed.failed_while_slow(dead(crowded_share=share), 100)
    trials = [entry(0, True), entry(1, crowded_share=share), entry(2, headroom=0.01, crowded_share=share)]
    assert [each.number for each in machine_speed.comparable(trials)[1]] == ([0, 2] if crowded else [0, 1, 2])
    baselines = [entry(0, True, crowded_share=share), entry(1, True)]
    assert machine_speed.comparable(baselines)[0].number == crowded


def test_the_usual_speed_is_the_lowest_at_which_the_baseline_passed():
    failed = entry(baseline=True, speed=60, capacity=9)
    passed = [entry(baseline=True, speed=speed) for speed in (90, 80)]
    assert machine_speed.usual_speed([failed, entry(speed=50), *passed], 70, "a") == 80
    assert (machine_speed.usual_speed([failed], 70, "a"), machine_speed.usual_speed([failed], None, "a")) == (70, 60)
    assert machine_speed.usual_speed([*passed, entry(hardware="b", speed=30)], 70, "b") == 30
    assert (machine_speed.usual_speed([], 70, "a"), machine_speed.usual_speed([], None, "a")) == (70, None)


@pytest.mark.parametrize(
    ("speeds", "needed"),
    [([], False), ([50], False), ([50, 52], True), ([50, 70], False), ([50, 100], False), ([50, 100, 50], False)],
)
def test_two_like_trials_at_a_new_speed_call_for_a_baseline(speeds, needed):
    assert machine_speed.needs_baseline([entry(baseline=True), *(entry(speed=each) for each in speeds)], "a") == needed


def test_new_hardware_needs_a_baseline_unless_that_runs_out_of_memory():
    outcomes = ("ok", "thrashing", "oom_killed")
    assert [machine_speed.needs_baseline([entry(baseline=True, outcome=each)], "b") for each in outcomes] == [
        True,
        True,
        False,
    ]


def test_the_baseline_with_the_most_feasible_trials_is_the_yardstick():
    fast = [entry(0, True), entry(1, capacity=9), entry(2, capacity=9)]
    slow = [entry(3, True, speed=50), entry(4, speed=50)]
    assert machine_speed.comparable([*fast, *slow, entry(5, speed=50, slowed=True)]) == (slow[0], slow)
    assert machine_speed.comparable([entry(3, True, speed=50, slowed=True), slow[1], *fast]) == (fast[0], fast)
    assert machine_speed.comparable([slow[0], *fast]) == (fast[0], fast)
    assert (machine_speed.largest_group([*slow, *fast]), machine_speed.largest_group([])) == (fast, [])


@pytest.mark.parametrize(
    ("now", "cause"),
    [
        (run(latency=900), None),
        (run(headroom=0.25), None),
        (run(headroom=0.249, speed=50), "headroom -5%"),
        (run(capacity=3255), None),
        (run(capacity=3245), "capacity -35%"),
        (run(checkpoint=61), "misses checkpoint"),
        (run("fell_behind", speed=91), "fell_behind"),
        (run("fell_behind", speed=90.8), None),
        (run("fell_behind", phases_s={"start": 5, "restore": 7.5}), "fell_behind"),
        (run("fell_behind", phases_s={"start": 5, "restore": 7.6}), None),
        (dead(speed=50), "oom_killed"),
        (run(heap_after_gc_share=0.8, speed=50), "misses heap"),
    ],
)
def test_what_counts_as_drift(now, cause):
    assert worsening(now, run(phases_s={"start": 4, "restore": 6}), LIMIT) == cause


def test_what_was_so_in_the_study_is_no_drift():
    for m in (run(checkpoint=61), run(headroom=0.02), dead()):
        assert worsening(m, m, LIMIT) is None
    assert worsening(dead(), run(headroom=0.02), LIMIT) == "oom_killed"
    assert worsening(run("fell_behind", phases_s={"start": 9}), run(), LIMIT) == "fell_behind"
