"""Whole confirmations. A world gives each setting's runs in turn, and repeats the last."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectives.errors import MachineError, TrialFaultError
from tests.tuner.deciding.runs import REQUIRE, SOAK, confirmation, dead, finalist, paired, run
from tuner.confirmation import repeats
from tuner.confirmation.contests import Terms, decide
from tuner.records.confirmation import Confirmation
from tuner.records.failures import Failure, failures_in
from tuner.records.setting import Setting
from tuner.study.rerunning import Reruns, TooSlow
from tuner.study.retrying import attempts, unbroken

SAME, FAST, FASTER, TIGHT = run(), run(latency=50), run(latency=20), run(headroom=0.11)
SLOW_FAILURE, PASSED = run("fell_behind", speed=50), run(soak=SOAK)
CROWDED = {"crowded_share": 0.151}


def play(begun, baseline=SAME, deaths=(), soaks=(PASSED,), saved=None, notices=None, **world):
    left = {name: list(runs) for name, runs in ({"today": [SAME], "soak": soaks} | world).items()}

    def rerun(label, setting):
        runs = left["soak" if label == "soak" else setting.options.get("setting", "today")]
        return runs.pop(0) if runs[1:] else runs[0]

    def save(latest):
        if saved is not None:
            saved.append(latest.model_dump_json())

    def pair(sides, _lead_in):
        return [rerun(*side) for side in sides]

    on_notice = [].append if notices is None else notices.append
    return Reruns(Terms(baseline, REQUIRE, 100, deaths), pair, rerun, save, on_notice).finish(begun)


def outcome(done):
    """The verdict, the winner, and each contest."""
    contests = [f"{each.finalist.options['setting']} {each.rival} {each.ruling}" for each in done.contests]
    return done.verdict, done.winner and done.winner.finalist.options["setting"], ", ".join(contests)


@pytest.mark.parametrize(
    ("world", "expected"),
    [
        ({"a": [FAST]}, ("change", "a", "a baseline better")),
        ({"a": [SAME], "b": [FAST]}, ("change", "b", "a baseline no_gain, b baseline better")),
        ({"a": [FAST, dead()], "b": [SAME]}, ("keep", None, "a baseline infeasible, b baseline no_gain")),
        (
            {"a": [FAST], "b": [FAST], "soaks": [dead(), PASSED]},
            ("change", "b", "a baseline failed_soak, b baseline better"),
        ),
        (
            {"a": [FAST], "soaks": [run(soak=SOAK.model_copy(update={"climbing": True}))]},
            ("unconfirmed", None, "a baseline climbing"),
        ),
        ({"a": [run(latency=50, room_bytes=None)]}, ("unconfirmed", "a", "a baseline better")),
        # The better of two safe settings is advised, whichever came first.
        ({"a": [FAST], "b": [SAME], "today": [dead()]}, ("change", "a", "a baseline rescues, b rescuer no_gain")),
        (
            {"a": [SAME], "b": [FAST], "today": [dead()]},
            ("change", "b", "a baseline rescues, b rescuer better, b baseline rescues"),
        ),
        (
            {"a": [SAME, SAME, SAME, dead()], "b": [SAME], "today": [dead()]},
            ("change", "b", "a baseline failed_elsewhere, b rescuer None, b baseline rescues"),
        ),
        # A death of the baseline reopens an earlier contest, but wins it only for a finalist that is safer.
        (
            {"a": [SAME], "b": [TIGHT], "today": [TIGHT, TIGHT, TIGHT, dead(), TIGHT]},
            ("change", "a", "a baseline rescues, b baseline None, b rescuer no_gain"),
        ),
        (
            {"a": [run(latency=300)], "b": [SAME], "today": [dead(), SAME]},
            ("infeasible", None, "a baseline no_gain, b baseline no_gain"),
        ),
    ],
)
def test_two_finalists(world, expected):
    assert outcome(play(confirmation("ab"), **world)) == expected


@pytest.mark.parametrize(
    ("world", "expected"),
    [
        ({"a": [FAST], "s": [FAST]}, ("change", "s", "a standing no_gain, s baseline better")),
        ({"a": [FASTER], "s": [FAST]}, ("change", "a", "a standing better, a baseline better")),
        ({"a": [FAST], "s": [dead(), FASTER]}, ("change", "a", "a standing None, a baseline better")),
        ({"a": [FAST], "s": [run(latency=20, capacity=9)]}, ("change", "a", "a standing None, a baseline better")),
        ({"a": [dead(), FASTER], "s": [SAME]}, ("keep", None, "a standing infeasible, s baseline no_gain")),
        ({"a": [dead(), FASTER], "s": [dead(), FAST]}, ("keep", None, "a standing infeasible")),
        ({"a": [SAME], "s": [SAME], "today": [dead()]}, ("change", "s", "a standing no_gain, s baseline rescues")),
    ],
)
def test_a_finalist_against_the_standing_advice(world, expected):
    assert outcome(play(confirmation("a", "s"), **world)) == expected


def test_what_was_proven_is_carried_over_until_it_dies():
    proven = play(confirmation("s"), s=[FAST]).contests
    assert outcome(play(confirmation("", "s", contests=proven))) == ("change", "s", "s baseline better")
    assert outcome(play(confirmation("a", "s", contests=proven), a=[SAME], s=[dead()]))[:2] == ("keep", None)


def test_a_death_in_an_earlier_study_counts():
    def deaths(setting):
        return [Failure.of(setting, dead(), "a trial", 0)]

    assert outcome(play(confirmation("ab"), deaths=deaths(finalist("a")), b=[FAST]))[1:] == ("b", "b baseline better")
    assert play(confirmation("", "s"), deaths=deaths(finalist("s"))).contests == []
    assert (
        play(confirmation("a"), deaths=deaths(Setting(options={})), a=[SAME], today=[TIGHT]).winner.ruling == "rescues"
    )


def test_the_verdict_without_a_winner():
    missing = run(capacity=1199)
    assert [play(confirmation(), m).verdict for m in (SAME, missing, dead())] == ["keep", "infeasible", "infeasible"]
    assert play(confirmation(lacks="CPU limit")).verdict == "unconfirmed"
    on_a_bound = play(
        confirmation("a"), missing, a=[run(capacity=1201), run(capacity=9000), run(capacity=1201)], today=[missing]
    )
    assert on_a_bound.verdict == "keep"


@pytest.mark.parametrize(
    ("a", "today", "ruling", "set_aside"),
    [
        ([run(latency=50, speed=129), FAST], [SAME], "better", 0),
        ([run(latency=5, speed=131), FAST], [SAME], "better", 1),
        ([FAST], [run(speed=131), SAME], "better", 1),
        ([FAST], [run(speed=131)], "better", 3),
        ([SLOW_FAILURE, FAST], [SAME], "better", 1),
        ([FAST], [SLOW_FAILURE, SAME], "better", 1),
        ([run(latency=50, crowded_share=0.15), FAST], [SAME], "better", 0),
        ([run(latency=900, **CROWDED), FAST], [SAME], "better", 1),
        ([FAST], [run(**CROWDED), SAME], "better", 1),
        ([run("fell_behind", **CROWDED), FAST], [SAME], "better", 1),
        # The machine explains none of these failures, so the repeat does not undo them.
        ([run("fell_behind"), FAST], [run(speed=140)], "infeasible", 1),
        ([SLOW_FAILURE, FAST], [run(speed=50), SAME], "infeasible", 1),
        ([dead(speed=50), FAST], [SAME], "infeasible", 1),
        ([dead(**CROWDED), FAST], [SAME], "infeasible", 1),
        ([run("fell_behind"), FAST], [run(**CROWDED), SAME], "infeasible", 1),
    ],
)
def test_a_repeated_pair_is_kept(a, today, ruling, set_aside):
    (contest,) = play(confirmation("a"), a=a, today=today).contests
    assert (contest.ruling, len(contest.set_aside), len(contest.pairs)) == (ruling, set_aside, 3 * (ruling == "better"))


def test_a_death_of_the_rival_in_a_repeated_pair_counts_too():
    assert play(confirmation("a"), a=[SAME], today=[dead(speed=50), TIGHT]).winner.ruling == "rescues"


def test_a_machine_that_stays_slow_decides_nothing():
    for world in (
        {"a": [SLOW_FAILURE]},
        {"a": [FAST], "today": [SLOW_FAILURE]},
        {"a": [FAST], "soaks": [SLOW_FAILURE]},
    ):
        with pytest.raises(TooSlow):
            play(confirmation("a"), **world)
    won = play(confirmation("a"), a=[FAST], soaks=[SLOW_FAILURE, PASSED]).winner
    assert (won.soak, won.soaks_set_aside) == (PASSED, [SLOW_FAILURE])
    never_ran = play(confirmation("a"), run("fell_behind"), a=[run(speed=50)], today=[SLOW_FAILURE])
    assert never_ran.winner.ruling == "rescues"


def test_a_machine_that_stays_crowded_decides_nothing():
    notices = []
    for world in ({"today": [run(latency=900, **CROWDED)]}, {"soaks": [run("fell_behind", **CROWDED)]}):
        with pytest.raises(TooSlow):
            play(confirmation("a"), notices=notices, a=[FAST], **world)
    assert "Other programs" in notices[0] and "twice in a row" in notices[1]
    assert play(confirmation(), run("fell_behind", **CROWDED)).verdict == "keep"
    assert play(confirmation(), run(headroom=0.01, **CROWDED)).verdict == "infeasible"


def test_standing_advice_is_not_struck_out_for_misses_that_may_be_noise():
    near = [run(latency=50, capacity=each) for each in (1190, 1150, 1199, 1300)]
    done = play(confirmation("a", "s"), a=[run(latency=300, capacity=1201)], s=near)
    assert outcome(done) == ("change", "s", "a standing no_gain, s baseline better")
    assert not list(failures_in(done, 0))


def test_a_finalist_that_may_be_infeasible_too_does_not_excuse_the_baseline():
    missing = run(latency=500, capacity=1190)
    own = [run(latency=500, capacity=each) for each in (1100, 1290, 1150, 1250, 1190)]
    assert outcome(play(confirmation("a"), missing, a=own, today=[missing])) == (
        "infeasible",
        None,
        "a baseline no_gain",
    )


RUNS = st.sampled_from([SAME, FAST, TIGHT, dead(), SLOW_FAILURE, run("fell_behind"), run(speed=140), run(speed=50)])


@given(RUNS, RUNS)
def test_the_rule_for_a_repeat_treats_both_sides_alike(a, b):
    one, other = paired([a, b], [b, a])
    assert repeats.speed_jumped(one) == repeats.speed_jumped(other)
    assert len({repeats.failed_while_slow(pair, 100, rival_can_run=True) for pair in (one, other)}) == 1


@given(st.fixed_dictionaries({name: st.lists(RUNS, max_size=3) for name in ("a", "b", "s", "today")}))
def test_a_setting_that_died_is_never_advised(first):
    world = {name: [*runs, SAME if name == "today" else FAST] for name, runs in first.items()}
    try:
        done = play(confirmation("ab", "s"), **world)
    except TooSlow:
        return
    for contest in done.contests:
        for setting, runs in ((contest.finalist, contest.finalist_runs), (done.rival_in(contest), contest.rival_runs)):
            if any(m.outcome == "oom_killed" for m in runs):
                assert (
                    done.verdict != "keep"
                    if setting is None
                    else not (done.winner and done.winner.finalist.same_advice(setting))
                )


def test_the_order_is_balanced_and_follows_the_seed():
    def order(seed):
        return tuple(pair.finalist_first for pair in play(confirmation("a", seed=seed), a=[FAST]).winner.pairs)

    orders = [order(seed) for seed in range(16)]
    assert orders == [order(seed) for seed in range(16)] and len(set(orders)) == 4
    assert all(first != second for first, second, _ in orders)


def test_it_goes_on_from_any_save_and_deciding_changes_no_record():
    saved, world = [], {"a": [SAME], "b": [FAST]}
    whole = play(confirmation("ab"), saved=saved, **world)
    assert len(saved) == 3 + 3 + 1 + 1
    for text in saved:
        decide(begun := Confirmation.model_validate_json(text), Terms(SAME, REQUIRE, 100))
        assert begun.model_dump_json() == text and play(begun, **world).contests == whole.contests


def test_a_doubtful_run_is_tried_twice_and_a_broken_one_three_times():
    def tried(*results):
        return [
            (a.result, a.is_last) for a in attempts(iter(results).__next__, lambda n: "Odd." if n % 2 else None, print)
        ]

    def broken(faults):
        def step():
            if next(count) < faults:
                raise TrialFaultError("No answer.")
            return "done"

        count = iter(range(9))
        return unbroken(step, print)

    assert (tried(2, 4), tried(1, 2), tried(1, 3, 4)) == ([(2, True)], [(1, False), (2, True)], [(1, False), (3, True)])
    assert broken(2) == "done"
    with pytest.raises(MachineError, match="3 trials in a row"):
        broken(3)
