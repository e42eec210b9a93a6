"""Studies through the command line, on a runner that the test scripts."""

import optuna
import pytest

from flink_config import keys
from flink_config.options import validate
from objectives.errors import TrialFaultError
from tests.tuner.worlds import figures
from tuner.records.context import Pace

pytestmark = pytest.mark.usefixtures("no_mlflow")
SLOW_FAILURE = {"outcome": "fell_behind", "machine_speed": 50}


def test_the_baseline_is_first_and_a_study_resumes(cli, job_file, scripted):
    runners, path = scripted(), job_file("flink: {taskmanager.memory.managed.size: 300m}")
    first = cli("run", path, "--trials", 3, "--json").json
    second = cli("run", path, "--trials", 6, "--json").json

    assert second["trials"][:3] == first["trials"] and [len(runner.asked) for runner in runners] == [3, 3]
    assert [keys.MANAGED_SIZE in m["options"] for m in second["trials"]] == [True] + [False] * 5
    assert second["baseline"] == second["trials"][0] and second["trials"][1]["removals"] == [keys.MANAGED_SIZE]
    assert len({str(m["options"]) for m in second["trials"]}) == 6
    assert cli("show", "job", "--json").json == second == cli("run", path, "--trials", 6, "--json").json


def test_optuna_holds_the_objectives_and_constraints(cli, job_file, scripted, tmp_path):
    scripted(figures(100), figures(50, outcome="oom_killed"))
    storage = f"sqlite:///{tmp_path}/elsewhere.db"
    cli("run", job_file(), "--trials", 2, "--storage", storage)
    good, killed = optuna.load_study(study_name=None, storage=storage).trials
    assert good.values == [100, 1, 500 << 20] and max(good.constraints.values()) <= 0
    assert (killed.state.name, killed.constraints["outcome"]) == ("COMPLETE", 1)


@pytest.mark.parametrize(
    "change",
    [
        "container: {memory: 3g}",
        "search: core",
        "require: {headroom: 5%}",
        "flink: {state.backend.rocksdb.thread.num: 3}",
    ],
)
def test_a_changed_experiment_is_another_study(cli, job_file, scripted, change):
    runners = scripted()
    cli("run", job_file(), "--trials", 2)
    assert len(cli("run", job_file(change), "--trials", 1, "--json").json["trials"]) == len(runners[1].asked) == 1


def test_a_seed_repeats_a_study(cli, job_file, tmp_path):
    def proposals(seed, store):
        result = cli(
            "run",
            job_file(),
            "--runner",
            "surrogate",
            "--trials",
            4,
            "--seed",
            seed,
            "--storage",
            f"sqlite:///{store}",
            "--json",
        )
        return [m["options"] for m in result.json["trials"]]

    assert proposals(1, "a.db") == proposals(1, "b.db") != proposals(2, "c.db")


def test_what_flink_would_refuse_never_reaches_the_runner(cli, job_file, scripted):
    runners = scripted()
    search = "search: {managed_fraction: [0.6, 0.7], jvm_overhead: [0.1, 0.3], write_buffer_ratio: [0.7, 0.9]}"
    assert len(cli("run", job_file(search), "--trials", 15, "--json").json["trials"]) == len(runners[0].asked) == 15
    for options in runners[0].asked:
        validate(options, 1)


def test_advice_from_a_small_taskmanager_is_for_productions(cli, job_file, scripted):
    scripted(figures(900), figures(100))
    box = "container: {memory: 1536m, scaled_from: {memory: 16g, slots: 4}}\n"
    box += "search: {jvm_overhead: 0.2, managed_fraction: 0.3}"
    result = cli("run", job_file(box), "--trials", 2, "--json").json
    assert result["verdict"] == "unconfirmed" and any("smaller TaskManager" in note for note in result["notes"])
    assert keys.PROCESS_SIZE not in result["changes"] and result["changes"][keys.MEMORY + "jvm-overhead.max"] == "3277m"


def test_a_fault_is_not_scored_and_three_in_a_row_stop_the_study(cli, job_file, scripted):
    fault = TrialFaultError("The JobManager gave no answer.")
    scripted({}, fault, fault, {}, fault, fault, fault)
    done = cli("run", job_file(), "--trials", 5)
    assert done.code == 3 and done.err.endswith("3 trials in a row broke. The JobManager gave no answer.\n")
    assert [m["outcome"] for m in cli("show", "job", "--json").json["trials"]] == ["ok", "ok"]


def test_ctrl_c_keeps_the_finished_trials(cli, job_file, scripted):
    scripted({}, {}, KeyboardInterrupt())
    assert cli("run", job_file(), "--trials", 5).code == 130
    assert len(cli("show", "job", "--json").json["trials"]) == 2


def test_no_trial_starts_that_would_overrun_the_budget(cli, job_file, scripted):
    scripted({"phases_s": {"window": 100}}, {"phases_s": {"window": 700}})
    done = cli("run", job_file(), "--budget", "10m", "--json")
    assert len(done.json["trials"]) == 2 and "time budget ran out" in done.err


def test_a_failure_on_a_slow_machine_is_repeated(cli, job_file, scripted):
    runners = scripted(figures(100), SLOW_FAILURE, figures(50))
    result = cli("run", job_file(), "--trials", 2, "--json").json
    assert runners[0].asked[1] == runners[0].asked[2]
    assert [m["outcome"] for m in result["trials"]] == ["ok", "ok"]


def test_a_failure_that_stays_slow_is_not_held_against_its_settings(cli, job_file, scripted, tmp_path):
    scripted(figures(100), SLOW_FAILURE, SLOW_FAILURE)
    assert cli("run", job_file(), "--trials", 2, "--json").json["trials"][1]["slowed"]
    assert (
        optuna.load_study(study_name=None, storage=f"sqlite:///{tmp_path}/home/studies.db").trials[1].state.name
        == "FAIL"
    )


def test_a_faster_machine_does_not_pass_for_a_better_setting(cli, job_file, scripted):
    fast = {"machine_speed": 200}
    scripted(figures(100), figures(60, **fast), figures(55, **fast), figures(50, **fast))
    early = cli("run", job_file(), "--trials", 3, "--json").json
    assert early["recommended"]["is_baseline"] and "not compared: 1, 2." in early["notes"][-1]

    scripted(figures(50, **fast))
    result = cli("run", job_file(), "--trials", 4, "--json").json
    assert result["baseline"]["number"] == result["recommended"]["number"] == 3 and result["changes"] == {}


def test_the_recommendation_keeps_the_baselines_checkpoint_time(cli, job_file, scripted):
    scripted(figures(100, 2), figures(10, 3), figures(40, 2), figures(90, 0.5), figures(1, 1, headroom_bytes=0))
    result = cli("run", job_file(), "--trials", 5, "--json").json
    assert [m["number"] for m in result["pareto"]] == [1, 2, 3] and result["recommended"]["number"] == 2
    assert cli("run", job_file("prefer: checkpoint"), "--trials", 5, "--json").json["recommended"]["number"] == 3

    shown = cli("show", "job").out
    assert "(measured)" in shown and "predicted" not in shown and "Verdict: unconfirmed" in shown
    for key, value in result["pareto"][2]["changes"].items():
        assert f"\n{key}: {value}\n" in shown


def test_when_nothing_is_feasible_it_says_why(cli, job_file, scripted):
    scripted({"outcome": "oom_killed"}, figures(10, headroom_bytes=20 << 20), figures(10, headroom_bytes=150 << 20))
    done = cli("run", job_file(), "--trials", 3)
    assert done.code == 1 and "Verdict: infeasible" in done.out
    assert "headroom in 2, oom_killed in 1" in done.out and "lower require.headroom" in done.out
    assert "nearest miss is trial 2: headroom is 150 MiB (7%), under the required 205 MiB" in done.out
    assert cli("show", "job", "--json").json["recommended"] is None


def test_a_prediction_says_so_everywhere(cli, job_file):
    done = cli("run", job_file(rate="70%"), "--runner", "surrogate", "--trials", 5)
    assert "(predicted)" in done.out and "Verdict: predicted" in done.out and "(measured)" not in done.out
    baseline = cli("show", "job", "--json").json["baseline"]
    assert baseline["source"] == "predicted" and baseline["rate_eps"] == pytest.approx(
        0.7 * baseline["capacity_eps"], rel=0.05
    )


def test_a_baseline_that_runs_out_of_memory_still_gets_a_rate_and_a_study(cli, job_file):
    unbounded = "flink: {state.backend.rocksdb: {memory.managed: false, block.cache-size: 1g}}"
    result = cli("run", job_file(unbounded, rate="50%"), "--runner", "surrogate", "--trials", 8, "--json").json
    assert result["baseline"]["outcome"] == "oom_killed" and keys.USE_MANAGED in result["removals"]
    assert any("share of the capacity on defaults" in note for note in result["notes"])


def test_a_key_that_the_winner_ran_with_is_not_removed(cli, job_file, scripted):
    scripted(figures(900, headroom_bytes=1 << 30), figures(100, headroom_bytes=1 << 30))
    tuned = "container: {memory: 8g}\nflink: {taskmanager.memory.jvm-overhead: {fraction: 0.25, max: 2049m}}\n"
    result = cli("run", job_file(tuned + "search: {jvm_overhead: 0.25}"), "--trials", 2, "--json").json
    assert result["recommended"]["options"][keys.MEMORY + "jvm-overhead.max"] == "2049m" and result["removals"] == []


def test_a_baseline_that_failed_on_a_slow_machine_is_not_the_yardstick(cli, job_file, scripted):
    slow = {"machine_speed": 50}
    scripted(figures(100), figures(300, **slow), figures(200, **slow), SLOW_FAILURE, SLOW_FAILURE)
    result = cli("run", job_file(), "--trials", 4, "--json").json
    assert result["trials"][3]["is_baseline"] and result["baseline"]["number"] == result["recommended"]["number"] == 0


def test_a_resumed_study_keeps_its_time_budget(cli, job_file, scripted):
    scripted({"phases_s": {"window": 100}})
    cli("run", job_file(), "--trials", 1)
    assert len(cli("run", job_file(), "--budget", "30s", "--json").json["trials"]) == 1


def test_trial_runs_at_the_studys_rate(cli, job_file, scripted, monkeypatch):
    scripted()
    rate = cli("run", job_file(rate="70%"), "--trials", 1, "--json").json["rate_eps"]
    monkeypatch.setattr("tuner.study.runners.settle_pace", lambda *_: pytest.fail("The rate was measured again."))
    assert cli("trial", "job.yaml", "--json").json[0]["rate_eps"] == rate


def test_a_failure_at_a_speed_at_which_the_baseline_passed_is_a_result(cli, job_file, scripted, monkeypatch):
    monkeypatch.setattr("tuner.study.worker.settle_pace", lambda *_: Pace(rate_eps=1000, machine_speed=130))
    runners = scripted(figures(100), {"outcome": "fell_behind"})
    failed = cli("run", job_file(), "--trials", 2, "--json").json["trials"][1]
    assert (failed["outcome"], failed["slowed"], len(runners[0].asked)) == ("fell_behind", False, 2)
