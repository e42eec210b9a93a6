"""Confirmation through the command line, on a job whose true figures the test decides."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectives.errors import OutOfTime
from objectives.measurement import Measurement
from tests.tuner.worlds import BLOOM, PASSED_SOAK, SEARCH, figures, filter_helps
from tuner.confirmation.evidence import comparison
from tuner.records.confirmation import Contest, Finalist, Pair, typical
from tuner.records.setting import setting_at
from tuner.result.bottleneck import what_limits

pytestmark = pytest.mark.usefixtures("no_mlflow")


@pytest.fixture
def study(cli, job_file, scripted):
    def run(world, *arguments, more="", script=(), trials=8):
        run.runners = scripted(*script, world=world)
        run.done = cli("run", job_file(f"{SEARCH}\n{more}", confirm="true"), "--trials", trials, "--json", *arguments)
        return run.done.json

    return run


def test_a_real_gain_is_confirmed_with_a_short_diff(study, cli):
    result = study(filter_helps())
    assert (result["verdict"], result["changes"]) == ("change", {BLOOM: "true"})
    assert "block misses for each event: 1.00 with it, 2.00 without (measured" in result["reasons"][BLOOM]
    (contest,) = result["confirmation"]["contests"]
    assert contest["ruling"] == "better" and study.runners[0].soaked == [result["recommended"]["options"]]
    assert {BLOOM, *contest["finalist"]["reverted"]} == set(result["trials"][contest["finalist"]["trial"]]["changes"])

    rivals = sorted(pair["rival"]["latency_p99_ms"] for pair in contest["pairs"])
    assert result["comparison"][0]["before"] == {"median": rivals[1], "low": rivals[0], "high": rivals[2]}
    assert result["baseline"]["latency_p99_ms"] == rivals[1] != result["search_baseline"]["latency_p99_ms"]
    assert contest["pairs"][0]["finalist_first"] != contest["pairs"][1]["finalist_first"]
    assert (
        len(result["trials"]) == 8
        and len(study.runners[0].asked) == 8 + len(result["confirmation"]["probes"]) + 2 * 3 + 1
    )
    assert "Verdict: change. The new settings changed p99 latency by -50%" in cli("show", "job").out
    assert "In the soak (measured once): p99 latency 50 ms" in cli("show", "job").out

    assert study(filter_helps()) == result and study.runners[0].asked == []


def test_a_lucky_trial_is_not_recommended(study):
    result = study(filter_helps(0), script=[figures(100), figures(30)], trials=2)
    assert (result["verdict"], result["changes"], result["recommended"]["is_baseline"]) == ("keep", {}, True)
    assert {contest["ruling"] for contest in result["confirmation"]["contests"]} == {"no_gain"}
    assert study.runners[0].soaked == [] and result["limits"] == [
        "Nothing, at this rate: the job uses 20% of its capacity."
    ]


def test_a_gain_that_costs_checkpoint_time_is_not_recommended(study):
    def world(options, runner):
        slower = BLOOM in options and options[BLOOM] == "true" and runner.reruns
        return filter_helps()(options, runner) | ({"checkpoint_s": 1.5} if slower else {})

    result = study(world)
    assert result["verdict"] == "keep" and "but checkpoint by +" in result["headline"]


def test_reruns_use_productions_interval(study):
    result = study(filter_helps(), more="flink: {execution.checkpointing.interval: 30s}")
    assert (result["search_baseline"]["checkpoint_interval_s"], result["baseline"]["checkpoint_interval_s"]) == (30, 30)
    assert result["confirmation"]["contests"][0]["soak"]["checkpoint_interval_s"] == 30


@pytest.mark.parametrize(
    ("soak", "verdict", "words"),
    [
        (
            {"soak": PASSED_SOAK.model_copy(update={"climbing": True, "growth_bytes": 90 << 20})},
            "unconfirmed",
            "unproven",
        ),
        ({"outcome": "oom_killed", "soak": None}, "keep", "failed the soak (oom_killed"),
        ({"headroom_bytes": 50 << 20}, "keep", "failed the soak (headroom is 50 MiB"),
    ],
)
def test_the_winner_must_pass_its_soak(study, soak, verdict, words):
    result = study(filter_helps(soak=soak))
    assert result["verdict"] == verdict and words in result["headline"]
    assert ("A leak" in "".join(result["limits"])) == (verdict == "unconfirmed")


def test_any_safe_setting_beats_one_that_is_killed(study):
    def world(options, runner):
        return figures(300) if BLOOM in options else {"outcome": "oom_killed", "headroom_bytes": 0}

    result = study(world, more="flink: {state.backend.rocksdb.memory.fixed-per-slot: 3g}", trials=3)
    assert result["verdict"] == "change" and "today's failed 3 times" in result["headline"]


def test_without_productions_page_cache_nothing_is_confirmed(study):
    result = study(lambda *given: filter_helps()(*given) | {"room_bytes": None})
    assert result["verdict"] == "unconfirmed" and "page cache" in result["headline"]


def test_a_confirmation_that_runs_out_of_time_goes_on_in_the_next_run(study):
    def hurried(options, runner):
        if len(runner.reruns) > 5:
            raise OutOfTime
        return filter_helps()(options, runner)

    first = study(hurried)
    assert first["verdict"] == "unconfirmed" and any("unfinished after 2 pairs" in note for note in first["notes"])
    assert study(filter_helps())["verdict"] == "change" and len(study.runners[0].asked) == 2 + 1


def test_the_search_leaves_time_for_the_confirmation(study, monkeypatch):
    def world(*given):
        clock[0] += 100
        return filter_helps()(*given) | {"phases_s": {"window": 100}}

    clock = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    result = study(world, "--budget", "40m", trials=25)
    assert result["verdict"] == "change" and 5 < len(result["trials"]) < 15 and clock[0] <= 2400


def test_failures_on_a_slow_machine_decide_nothing(study):
    def world(options, runner):
        return filter_helps()(options, runner) | (
            {"outcome": "fell_behind", "machine_speed": 50} if runner.reruns else {}
        )

    assert study(world)["verdict"] == "unconfirmed" and "machine is slow" in study.done.err


def test_more_trials_do_not_replace_a_recommendation_with_an_equal_one(study):
    first = study(filter_helps())
    later = study(filter_helps(), script=[figures(5)], trials=9)
    assert (later["verdict"], later["changes"], later["comparison"]) == (
        "change",
        first["changes"],
        first["comparison"],
    )
    assert study.runners[0].soaked == []


def test_a_tie_at_the_latency_floor_is_decided_by_capacity_and_says_so(study, cli):
    def world(options, runner):
        if not runner.reruns:
            return filter_helps()(options, runner)
        return figures(104, capacity_eps=7000) if options.get(BLOOM) == "true" else figures(102)

    result = study(world)
    assert result["verdict"] == "change"
    assert "tied in p99 latency, at Flink's buffer timeout, and changed capacity by +40%" in result["headline"]
    assert any("Capacity and checkpoint time decide" in note for note in result["notes"])
    assert any("A loss of 10% or more in checkpoint and p99 latency is ruled out" in note for note in result["notes"])
    assert cli("status", "--json").json[0]["gain"] == "capacity +40%"


def test_a_crowded_pair_is_repeated_and_the_result_says_so(study):
    def world(options, runner):
        crowded = {"crowded_share": 0.6, "latency_p99_ms": 9000} if len(runner.reruns) == 1 else {}
        return filter_helps()(options, runner) | crowded

    result = study(world)
    assert result["verdict"] == "change" and "by -50%" in result["headline"]
    assert any("other programs on the machine spoilt 1 pair" in note for note in result["notes"])


def test_a_crowded_trial_is_not_recommended_and_the_result_says_why(study):
    script = [figures(100), *[figures(30, crowded_share=0.4)] * 2]
    result = study(filter_helps(), "--no-confirm", script=script, trials=2)
    assert result["changes"] == {} and not any("speed changed" in note for note in result["notes"])
    assert any("In 1 of 2 trials, the job waited up to 40%" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("visible", "words"), [(300 << 20, "under 300 MiB an hour could have gone unseen"), (None, "not rule out a leak")]
)
def test_a_soak_claims_no_more_than_it_could_see(study, visible, words):
    soak = PASSED_SOAK.model_copy(update={"visible_leak_bytes_per_h": visible})
    assert words in study(filter_helps(soak={"soak": soak}))["not_tested"][0]


@given(st.lists(st.floats(1, 1e4), min_size=3, max_size=8), st.floats(0.1, 10))
def test_the_change_of_a_figure_is_the_ratio_within_pairs(latencies, factor):
    def m(latency):
        return Measurement(source="measured", outcome="ok", options={}, latency_p99_ms=latency, capacity_eps=latency)

    pairs = [Pair(rival=m(each), finalist=m(factor * each), finalist_first=True) for each in latencies]
    latency, checkpoint, _, capacity = comparison(
        Contest(finalist=Finalist(options={}, trial=1), rival="baseline", pairs=pairs), 1
    )
    assert all(
        math.isclose(1 + each, factor, rel_tol=1e-6) for each in (latency.change, capacity.change, *latency.interval)
    )
    assert checkpoint.cells == ("checkpoint", "-", "-", "-")


@pytest.mark.parametrize(
    ("signs", "words"),
    [
        ({"subtask_skew": 3.0, "cpu_share": 0.9}, "A hot key"),
        ({"io_wait_share": 0.5, "state_bytes": 2 << 30, "page_cache_bytes": 1 << 28}, "The container's size: its page"),
        ({"io_wait_share": 0.5, "state_bytes": 1 << 27, "page_cache_bytes": 1 << 28}, "The disk"),
        ({"cpu_share": 0.95}, "More CPUs"),
        ({"cpu_share": 0.5}, "More slots"),
        ({"cpu_share": 0.1}, "Neither CPU nor disk"),
        ({"outcome": "thrashing"}, "The container's size"),
    ],
)
def test_what_limits_a_job(experiment, signs, words):
    m = Measurement(**{"source": "measured", "outcome": "ok", "options": {}, "rate_eps": 8, "capacity_eps": 10} | signs)
    (limit,) = what_limits(m, experiment("name: x\nworkload: deduplication").job.container, None)
    assert words in limit


def test_one_rerun_that_lagged_does_not_stand_for_all(experiment):
    def m(latency, outcome="ok"):
        return Measurement(source="measured", outcome=outcome, options={}, latency_p99_ms=latency)

    require = experiment("name: x\nworkload: deduplication").job.require
    assert typical([m(10), m(9000, "fell_behind"), m(30)], require).latency_p99_ms == 20
    assert typical([m(10), m(None, "oom_killed"), m(30)], require).outcome == "oom_killed"


def test_a_standing_recommendation_that_is_killed_falls(study):
    standing = study(filter_helps())["recommended"]["options"]

    def world(options, runner):
        return {"outcome": "oom_killed"} if runner.reruns and options.get(BLOOM) == "true" else figures(100)

    result = study(world, script=[figures(3, 0.5), figures(3, 0.5), figures(3, 0.5)], trials=11)
    assert standing in study.runners[0].reruns and (result["verdict"], result["changes"]) == ("keep", {})


def test_a_finalist_that_failed_its_soak_is_not_tried_again(study):
    study(filter_helps(soak={"outcome": "oom_killed", "soak": None}))
    failed = study.runners[0].soaked
    study(filter_helps(), trials=9)
    assert failed and not any(options in failed for options in study.runners[0].soaked)


def test_a_longer_soak_is_run_when_it_is_asked_for(study, cli, tmp_path):
    study(filter_helps())
    (tmp_path / "job.yaml").write_text(
        (tmp_path / "job.yaml").read_text().replace("confirm: true", "confirm: {soak: 1h}")
    )
    assert cli("run", "job.yaml", "--trials", 8, "--json").json["confirmation"]["soak_s"] == 3600
    assert len(study.runners[1].soaked) == 1


def test_a_reverted_knob_keeps_the_keys_that_would_cancel_it(experiment):
    overhead = "{taskmanager.memory.jvm-overhead: {min: 2g, max: 2g}}"
    box = "{memory: 2g, scaled_from: {memory: 8g}}"
    loaded = experiment(f"name: x\nworkload: deduplication\ncontainer: {box}\nflink: {overhead}")
    assert setting_at(loaded, {"bloom_filter": True}).removals == []
    assert setting_at(loaded, {"jvm_overhead": 0.2}).removals == ["taskmanager.memory.jvm-overhead.min"]


def test_a_smaller_taskmanager_confirms_nothing(study):
    result = study(filter_helps(), more="container: {memory: 2g, scaled_from: {memory: 8g}}")
    assert result["verdict"] == "unconfirmed" and "TaskManager size" in result["headline"]


def test_whole_cores_confirm_nothing_for_a_part_of_one(study):
    result = study(filter_helps(), "--runner", "local", more="container: {cpus: 1.5}")
    assert result["verdict"] == "unconfirmed" and "CPU limit" in result["headline"]


def test_a_rescue_says_what_it_costs(study, cli):
    def world(options, runner):
        if BLOOM in options:
            return figures(300)
        return figures(100, headroom_bytes=250 << 20) if runner.reruns else {"outcome": "oom_killed"}

    result = study(world, trials=3)
    assert result["verdict"] == "change" and "The cost: p99 latency +200%" in result["headline"]
    assert cli("status", "--json").json[0]["gain"] == "fixes a lack of memory, p99 latency +200%"


def test_one_death_of_todays_settings_does_not_make_a_slower_one_the_advice(study):
    result = study(
        lambda options, _: figures(300 if BLOOM in options else 100), script=[{"outcome": "oom_killed"}], trials=3
    )
    assert (result["verdict"], result["changes"]) == ("infeasible", {})
    assert "no other was shown to be safer" in result["headline"] and "more memory" in result["why_infeasible"][0]


def test_reruns_that_all_fail_name_a_next_step(study):
    def world(options, runner):
        return {"outcome": "oom_killed"} if runner.reruns else filter_helps()(options, runner)

    result = study(world)
    assert result["verdict"] == "infeasible" and "more memory" in result["why_infeasible"][0]
