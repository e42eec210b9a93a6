"""Whole studies that prefer cost, on a job whose needs are known."""

import shutil
from pathlib import Path

import pytest

from flink_config import keys
from flink_config.files import read_config
from flink_config.memory import split_memory
from flink_config.sizes import GIB, MIB
from tests.tuner.sized_world import Needs, SizedRunner

pytestmark = pytest.mark.usefixtures("no_mlflow")
JOB = "container: {memory: 4g, cpus: 2, count: 10}\nprefer: cost\nsearch: core\nbudget: {trials: 3}\n"


@pytest.fixture
def study(cli, scripted, job_file):
    def run(more="", **needs):
        scripted(runner=(runner := SizedRunner(Needs(**needs))))
        return cli("run", job_file(JOB + more, confirm="true"), "--json").json, runner

    return run


def size(measurement):
    return measurement["container"]["memory_bytes"] // MIB, measurement["container"]["cpus"]


def test_the_cheapest_size_is_found_confirmed_and_soaked_with_its_own_collector(study, cli):
    result, runner = study(memory_bytes=1200 * MIB)
    assert (result["verdict"], size(result["recommended"])) == ("change", (1280, 1))
    assert (result["changes"][keys.PROCESS_SIZE], result["changes"][keys.CPU_AMOUNT]) == ("1280m", "1")
    assert result["cost_ratio"] == pytest.approx((0.04 + 1.25 * 0.005) / (0.08 + 4 * 0.005))
    (soaked,) = (each.job_as_run() for each in runner.requests if each.kind == "soak")
    assert (soaked.container.memory_bytes, soaked.container.cpus, soaked.collector) == (1280 * MIB, 1, "Serial")
    assert "oom_killed" in result["reasons"][keys.PROCESS_SIZE]
    assert "0.75 CPUs, capacity is" in result["reasons"][keys.CPU_AMOUNT]
    curve = result["saving"]["curve"]
    assert [each["measured"] for each in curve if each["role"]] == [True, True]
    assert any(each["basis"] == "predicted" and each["cost_ratio"] > result["cost_ratio"] for each in curve)

    shown = cli("show", "job").out
    assert "cut the cost by 54%" in shown and "saves 392 of 730 a month for 10 TaskManagers" in shown
    assert cli("status", "--json").json[0]["monthly_saving"] == pytest.approx(392.375)
    assert "Total: the advice for 1 job saves 392 a month, at assumed prices" in cli("status").out

    runs = len(runner.requests)
    assert cli("run", "job.yaml", "--json").json["changes"] == result["changes"] and len(runner.requests) == runs


@pytest.mark.parametrize(("require", "cpus"), [("", 1.5), ("require: {latency: 1s}", 1)])
def test_latency_stays_as_it_is_today_unless_a_requirement_allows_more(study, require, cpus):
    result, _ = study(require, throttled_under=1.5)
    assert (result["verdict"], result["recommended"]["container"]["cpus"]) == ("change", cpus)
    assert ("As require.latency allows, p99 latency went from 40" in result["headline"]) == bool(require)
    assert not any("narrowly" in note for note in result["notes"])
    assert any("set require.latency" in note for note in result["notes"]) == (not require)


def test_a_size_that_is_called_slower_shows_the_run_that_it_was_compared_with(study, cli):
    result, _ = study(throttled_under=1.5, slower_each_pair=1.2)
    confirmation = result["confirmation"]
    beside = {
        size(a): b["latency_p99_ms"] for a, b in zip(confirmation["sizes"], confirmation["beside_sizes"], strict=True)
    }
    slower = [each for each in result["saving"]["curve"] if each["misses"] == ["worse latency"] and each["measured"]]
    assert slower and all(each["compared_with"] == {"latency": beside[size(each)]} for each in slower)
    assert any(f"Today's p99 latency ranged from {min(beside.values()):.0f} ms" in note for note in result["notes"])
    assert "(today" in cli("show", "job").out.replace("(today)", "")


def test_a_bound_that_is_met_narrowly_gets_a_note(study):
    result, _ = study("require: {latency: 401ms}", memory_bytes=1200 * MIB)
    assert result["verdict"] == "change" and any("require.latency so narrowly" in note for note in result["notes"])


def test_a_machine_that_slows_down_does_not_hide_the_saving(study):
    result, _ = study(memory_bytes=1200 * MIB, slower_each_pair=1.2)
    assert result["verdict"] == "change" and result["cost_ratio"] < 0.6


def test_a_size_that_other_programs_disturbed_twice_is_marked_so(study):
    result, _ = study(memory_bytes=1200 * MIB, crowded_under=1)
    marked = {(size(each)[1] < 1, each["slowed"]) for each in result["confirmation"]["sizes"]}
    assert marked == {(True, True), (False, False)}


def test_with_both_timings_bounded_a_size_runs_alone(study):
    result, _ = study("require: {latency: 1s, checkpoint: 10s}", memory_bytes=1200 * MIB)
    assert (size(result["recommended"]), result["confirmation"]["beside_sizes"]) == ((1280, 1), [])


def test_a_job_that_does_not_fit_today_gets_the_smallest_size_that_it_fits(study):
    result, _ = study(memory_bytes=5500 * MIB, eps_a_cpu=650, most_cpus=2)
    assert (result["verdict"], size(result["recommended"])) == ("change", (6144, 2))
    assert result["cost_ratio"] == pytest.approx(1.1)


def test_a_size_that_fails_its_soak_gives_way_to_the_next(study):
    result, _ = study(memory_bytes=1200 * MIB, fails_soak_under=1400 * MIB)
    assert result["verdict"] == "change" and size(result["recommended"])[0] == 1536
    rows = {size(each): each["misses"] for each in result["saving"]["curve"]}
    assert rows[1280, 1] == ["failed its soak"]


def test_a_miss_of_todays_settings_is_no_leave_to_be_slower(study):
    result, _ = study(tight_under=5 * GIB, throttled_under=2)
    assert (result["verdict"], size(result["recommended"])) == ("change", (5120, 2))


def test_with_nothing_to_save_the_size_is_kept(study):
    result, _ = study(memory_bytes=4 * GIB, eps_a_cpu=650)
    assert (result["verdict"], result["changes"], result["cost_ratio"]) == ("keep", {}, 1)


def test_the_size_is_applied_seen_as_merged_by_the_schedule_and_reverted(cli, scripted, tmp_path):
    file = Path(shutil.copy(Path(__file__).parents[2] / "experiments/own-job/deployment.yaml", tmp_path))
    (tmp_path / "job.jar").write_bytes(b"PK")
    (tmp_path / "job.yaml").write_text(
        "name: job\nworkload: {jar: job.jar, rate: 1000, prefill: 1m}\nflink: deployment.yaml\nprefer: cost\n"
        "search: core\nbudget: {trials: 3}\nschedule: weekly\n"
    )
    before = read_config(file)
    scripted(runner=(runner := SizedRunner(Needs(memory_bytes=1200 * MIB))))
    assert cli("run", "job.yaml", "--scheduled", "--json").json["verdict"] == "change"
    assert cli("apply", "job", file, "--write", "--json").json["written"]
    merged, runs = read_config(file), len(runner.requests)
    assert (merged.limit_bytes, merged.cpus, split_memory(merged.options).process) == (1280 * MIB, 1, 1280 * MIB)

    cli("run", "job.yaml", "--scheduled")
    (status,) = cli("status", "--json").json
    assert (status["merged"], status["drift"], len(runner.requests) - runs) == (True, [], 1)
    cli("apply", "job", file, "--revert", "--write")
    assert (read_config(file).limit_bytes, read_config(file).cpus) == (before.limit_bytes, before.cpus)
