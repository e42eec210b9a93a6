"""Which runs count as evidence: in a rescue, in a bracket of contests, in a withdrawal and in a drift check."""

import math

import pytest

from objectives.errors import TrialFaultError
from tests.tuner.deciding.runs import LIMIT, REQUIRE, confirmation, dead, entry, paired, run, with_chance
from tests.tuner.deciding.test_contests import FAST, FASTER, SAME, TIGHT, outcome, play
from tests.tuner.deciding.test_standing import BEHIND, confirmed, failed, study
from tuner.confirmation.contests import Terms, decide
from tuner.confirmation.repeats import is_own_failure
from tuner.confirmation.ruling import rule
from tuner.fleet.worsening import worsening
from tuner.records.study_record import StudyRecord
from tuner.result.standing import standing
from tuner.search.pareto import nearest_miss
from tuner.study.retrying import attempts, unbroken


@pytest.mark.parametrize("missing", [{"checkpoint": 61}, {"headroom": 0.09}, {"gc_time_share": 0.5}])
def test_a_rescue_must_be_in_the_figure_that_the_rival_misses(missing):
    assert rule(paired([run(**missing)] * 3, [run(gc_time_share=0.01)] * 3), "latency", REQUIRE, 6) == "rescues"


def test_more_capacity_does_not_rescue_a_rival_that_sits_on_the_bound_for_checkpoints():
    own = [run(checkpoint=each, capacity=9000) for each in (59, 40, 59.9)]
    assert rule(paired([run(checkpoint=61)] * 3, own), "checkpoint", REQUIRE, 3) == "no_gain"


@pytest.mark.parametrize(("most_pairs", "expected"), [(4, "rescues"), (5, None)])
def test_a_rescue_from_a_missed_requirement_needs_less_evidence_at_the_last_pair(most_pairs, expected):
    own = [run(capacity=1190 * math.exp(gain)) for gain in with_chance(4, 0.5, 0.007)]
    assert rule(paired([run(capacity=1190)] * 4, own), "latency", REQUIRE, most_pairs) == expected


def test_a_rival_that_died_counts_as_having_no_headroom():
    assert rule(paired([dead(), dead(), TIGHT, TIGHT]), "latency", REQUIRE, 4) == "rescues"


def test_the_baselines_death_is_recorded():
    done = [play(confirmation("a"), a=[SAME], today=today) for today in ([SAME], [dead("thrashing"), TIGHT])]
    assert [each.baseline_death for each in done] == [None, "thrashing"]


def test_the_baselines_death_does_not_let_a_roomier_finalist_oust_the_standing_advice():
    done = play(confirmation("a", "s"), dead(), a=[SAME], s=[TIGHT], today=[dead()])
    assert outcome(done) == ("change", "s", "a standing no_gain, s baseline rescues")


def test_standing_advice_that_is_also_the_favourite_still_meets_the_runner_up():
    done = play(confirmation("sb", "s"), s=[SAME], b=[FAST], today=[dead()])
    assert outcome(done) == ("change", "b", "s baseline rescues, b rescuer better, b baseline rescues")
    assert [each.rescuer and each.rescuer.options["setting"] for each in done.contests] == [None, "s", None]


def test_a_finalist_that_failed_as_a_runner_up_gets_no_further_pairs():
    done = play(confirmation("abc"), a=[SAME], b=[dead(), FAST], c=[FAST], today=[dead()])
    assert outcome(done)[1:] == ("c", "a baseline rescues, b rescuer infeasible, c rescuer better, c baseline rescues")


MISSING = run(latency=20, capacity=9)


@pytest.mark.parametrize(
    "world",
    [
        {"a": [FASTER] * 3 + [MISSING], "s": [FAST]},
        {"a": [FASTER] * 3 + [MISSING], "s": [FAST], "today": [dead()]},
        {"a": [MISSING], "s": [SAME]},
    ],
)
def test_the_runs_alone_give_the_same_rulings_in_one_step(world):
    done = play(confirmation("a", "s"), **world)
    unruled = [each.model_copy(update={"ruling": None}) for each in done.contests]
    afresh, step = decide(confirmation("a", "s", contests=unruled), Terms(SAME, REQUIRE, 100))
    assert (outcome(afresh), step) == (outcome(done), None)


def test_a_failure_is_the_settings_own_if_no_speed_is_known_to_compare_with():
    assert is_own_failure(run("fell_behind", speed=50), dead(), None)


def test_a_failure_is_excused_on_a_slow_machine_on_which_the_other_side_failed_too():
    slow = run("fell_behind", speed=50)
    assert not is_own_failure(slow, slow, 100)


def test_the_nearest_miss_tells_small_misses_apart():
    assert nearest_miss([entry(0, checkpoint=70), entry(1, checkpoint=61)]).number == 1


def test_the_advice_to_keep_is_news_only_after_a_change():
    confirmations = confirmed(10), confirmed(20), confirmed(30, "a"), confirmed(40)
    assert [each.at_s for each in standing([study("1", *confirmations)]).history] == [10, 30, 40]


def test_advice_that_is_confirmed_at_the_moment_of_its_withdrawal_is_news():
    history = standing([study("1", confirmed(10, "a"), failed(20, "a", BEHIND), confirmed(20, "a"))]).history
    assert [each.at_s for each in history] == [10, 20]


def test_nothing_is_withdrawn_before_a_confirmation_has_finished():
    unfinished = confirmed(None, "a")
    own = study("1", unfinished, failed(5, "a"))
    assert [standing([own]).withdrawal(own, each) for each in (None, unfinished)] == [None, None]


def test_a_death_is_the_reason_for_a_withdrawal_before_any_earlier_failure():
    failures = failed(11, "a", BEHIND), failed(13, "a"), failed(12, "a")
    assert standing([study("1", confirmed(10, "a"), *failures)]).last.withdrawn.at_s == 12


def test_a_won_contest_is_no_advice_without_the_verdict_change():
    assert standing([study("1", confirmed(10, "a", "infeasible"))]).change is None


def test_a_study_that_never_began_is_passed_over():
    begun = study("1", confirmed(10, "a"))
    assert standing([StudyRecord("job/docker/2", {}), begun]).change.study is begun


def test_a_death_counts_between_studies_of_one_set_up_whichever_has_the_longer_name():
    assert standing([study("1/2", confirmed(10, "a")), study("1/3", failed(5, "a"), image="older")]).change is None


@pytest.mark.parametrize("phase", ["start", "restore"])
@pytest.mark.parametrize(("seconds", "cause"), [(0.625, "fell_behind"), (0.626, None)])
def test_a_slower_start_or_restore_alone_shows_a_slower_machine(phase, seconds, cause):
    assert worsening(run("fell_behind", phases_s={phase: seconds}), run(phases_s={phase: 0.5}), LIMIT) == cause


def test_the_user_is_told_why_a_run_is_repeated():
    def breaks_once():
        if not notices:
            raise TrialFaultError("No answer.")

    notices = []
    unbroken(breaks_once, notices.append)
    list(attempts(run, lambda _: "The machine was slow.", notices.append))
    assert notices == ["A trial broke and is not scored. No answer.", "The machine was slow. It is repeated."]
