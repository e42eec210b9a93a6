import shutil
import subprocess
from pathlib import Path

import pytest

from flink_config import keys
from flink_config.files import read_config
from flink_config.lint import review
from objectives.surrogate import SurrogateRunner
from tests.tuner.worlds import filter_helps

pytestmark = pytest.mark.usefixtures("no_mlflow")
TESTS = Path(__file__).parent.parent
WRITE = ("--write", "--unconfirmed")
GOOD = {"outcome": "ok", "headroom_bytes": 2 << 30, "capacity_eps": 1e6, "heap_after_gc_share": 0.1, "gc_time_share": 0}


@pytest.fixture
def studied(cli, job_file, scripted, tmp_path):
    """Studies a copy of a config file. Trial 1 is recommended, and trial 2 is in the Pareto set too."""

    def study(source=TESTS.parent / "experiments/own-job/deployment.yaml"):
        path = Path(shutil.copy(source, tmp_path))
        scripted(*({**GOOD, "latency_p99_ms": a, "checkpoint_s": b} for a, b in ((900, 3), (100, 2), (200, 1))))
        return path, cli("run", job_file(f"flink: {path.name}"), "--trials", 3, "--json").json

    return study


@pytest.mark.parametrize(
    "name", ["flink-conf.yaml", "config.yaml", "flinkdeployment.yaml", "configmap.yaml", "compose.yaml"]
)
def test_the_file_gets_the_recommendation_and_twice_is_once(cli, studied, name):
    path, result = studied(TESTS / "flink_config/samples" / name)
    before, options = path.read_bytes(), read_config(path).options
    diff = cli("apply", "job", path).out
    assert "\n+" in diff and path.read_bytes() == before

    assert cli("apply", "job", path, *WRITE).out == diff
    kept = {key: value for key, value in options.items() if key not in result["removals"]}
    assert read_config(path).options == kept | result["changes"]
    after, again = path.read_bytes(), cli("apply", "job", path, *WRITE)
    assert (again.code, again.out, again.err, path.read_bytes()) == (0, "", "Nothing to change.\n", after)


def test_cautions_and_secrets(cli, studied):
    path, _ = studied()
    done = cli("apply", "job", path)
    assert "upgradeMode is stateless" in done.err and "unconfirmed" in done.err
    assert f"-    {keys.MANAGED_SIZE}: 96m" in done.out and "example-s3-secret" not in done.out + done.err


def test_pick(cli, studied):
    path, result = studied()
    cli("apply", "job", path, "--pick", 0).refused(2, "write one of 1, 2")
    cli("apply", "job", path, "--pick", 2, *WRITE)
    assert read_config(path).options.items() >= result["trials"][2]["changes"].items()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("managed.size: 96m", "managed.size: 128m", ":13: taskmanager.memory.managed.size: is 128m here and was 96m"),
        ("memory: 1280m", "memory: 2g", "the memory limit is 2 GiB here"),
        ('Slots: "1"', 'Slots: "2"', "is 2 here and was 1"),
        ("cpu: 2", "cpu: 4", "CPUs is 4 here"),
        ("interval: 30s", "interval: 5s", "execution.checkpointing.interval"),
    ],
)
def test_a_file_whose_settings_changed_is_refused(cli, studied, old, new, words):
    path, _ = studied()
    path.write_text(edited := path.read_text().replace(old, new))
    cli("apply", "job", path, *WRITE).refused(2, words, "run the study again")
    assert path.read_text() == edited


def test_a_change_that_does_not_matter_is_no_obstacle(cli, studied):
    path, _ = studied()
    path.write_text(
        path.read_text()
        .replace("96m", "96 mb")
        .replace("example-bucket", "other")
        .replace("parallelism: 4", "parallelism: 8")
    )
    assert cli("apply", "job", path, *WRITE, "--json").json["written"]


def test_a_prediction_is_refused(cli, studied):
    path, _ = studied()
    with pytest.MonkeyPatch.context() as real:
        real.setattr("tuner.study.runners.make_runner", lambda name, job, *_, **__: SurrogateRunner())
        cli("run", "job.yaml", "--runner", "surrogate", "--trials", 2)
    cli("apply", "job", path).refused(2, "only predicted")
    assert cli("apply", "job", path, "--runner", "docker").code == 0


def test_helm_and_sql_get_a_snippet(cli, studied):
    path, result = studied(TESTS / "flink_config/samples/values.yaml")
    fraction = result["changes"][keys.MANAGED_FRACTION]
    assert f'  {keys.MANAGED_FRACTION}: "{fraction}"\n' in cli("apply", "job", path).out
    assert f"SET '{keys.COMPRESSION}' = " in cli("apply", "job", TESTS / "flink_config/samples/job.sql").out
    cli("apply", "job", path, *WRITE).refused(2, "paste the snippet")


def test_a_file_with_no_backend_gets_the_one_that_was_measured(cli, studied, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/config.yaml").write_text("taskmanager.memory.process.size: 4g\n")
    path, _ = studied(tmp_path / "source/config.yaml")
    assert "canonical savepoint" in cli("apply", "job", path, *WRITE).err
    assert read_config(path).backend == "rocksdb"


def test_unconfirmed_advice_is_written_only_when_asked_for_by_name(cli, studied):
    path, _ = studied()
    before = path.read_bytes()
    cli("apply", "job", path, "--write").refused(2, "nothing was written", "--unconfirmed")
    assert path.read_bytes() == before and cli("apply", "job", path, "--json").json["confirmed"] is False


PLAIN = "state.backend.type: rocksdb\ntaskmanager.memory.process.size: 2g\nexecution.checkpointing.incremental: true\n"


def test_confirmed_advice_needs_no_flag_but_a_picked_trial_does(cli, job_file, scripted, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "tuner.experiment.stand_in.stands_in", lambda *_: False
    )  # the built-in workload is the job here
    (tmp_path / "config.yaml").write_text(PLAIN)
    scripted(world=filter_helps())
    fixed = "managed_fraction: 0.4, write_buffer_ratio: 0.5, write_buffer_size: 64m, write_buffer_count: 2"
    search = f"search: {{preset: core, bloom_filter: [false, true], compression: snappy, {fixed}}}"
    result = cli("run", job_file(f"flink: config.yaml\n{search}", confirm="true"), "--trials", 6, "--json").json
    assert result["verdict"] == "change"
    number = next(entry["number"] for entry in result["pareto"] if entry["changes"])
    cli("apply", "job", "config.yaml", "--write", "--pick", number).refused(2, "measured once", "--unconfirmed")
    done = cli("apply", "job", "config.yaml", "--write", "--json").json
    assert done["written"] and done["confirmed"]


def test_a_piped_diff_shows_no_secret_and_plain_git_applies_it(cli, studied):
    path, _ = studied()
    done = cli("apply", "job", path)
    assert "s3" not in done.out and "--unidiff-zero" not in done.out + done.err
    subprocess.run(["git", "apply"], input=done.out.encode(), check=True)
    assert cli("apply", "job", path).err == "Nothing to change.\n"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("name: paid-orders", "name: refunds", "the resource paid-orders, and this is refunds"),
        ("flinkVersion: v2_3", "flinkVersion: v2_0", "Flink 2.3, and this is Flink 2.0"),
    ],
)
def test_another_resource_is_refused_unless_told(cli, studied, tmp_path, old, new, words):
    path, _ = studied()
    other = tmp_path / "other.yaml"
    other.write_text(text := path.read_text().replace(old, new))
    cli("apply", "job", other, *WRITE).refused(2, words, "--other-file")
    assert other.read_text() == text
    assert words in cli("apply", "job", other, *WRITE, "--other-file").err and other.read_text() != text


def test_a_resource_of_that_name_in_another_namespace_is_refused(cli, studied, tmp_path):
    (tmp_path / "source").mkdir()
    text = (TESTS / "flink_config/samples/flinkdeployment.yaml").read_text()
    (tmp_path / "source/a.yaml").write_text(text.replace("  name: sessions", "  namespace: north\n  name: sessions", 1))
    path, _ = studied(tmp_path / "source/a.yaml")
    path.write_text(path.read_text().replace("north", "south"))
    cli("apply", "job", path).refused(2, "the namespace north, and this is south")


def test_among_several_resources_it_finds_its_own(cli, studied, tmp_path):
    path, _ = studied()
    both, first = tmp_path / "both.yaml", path.read_text().replace("name: paid-orders", "name: refunds") + "---\n"
    both.write_text(first + path.read_text())
    cli("apply", "job", both, "--resource", "refunds").refused(2, "--other-file")
    assert cli("apply", "job", both, *WRITE).code == cli("apply", "job", path, *WRITE).code == 0
    assert both.read_text() == first + path.read_text()


@pytest.fixture
def two_jobs(cli, scripted, tmp_path):
    """Two folders with the same config file. `study(folder)` tunes that of rides with an experiment in `folder`."""
    for job in ("rides", "fares"):
        (tmp_path / f"all/{job}/conf").mkdir(parents=True)
        (tmp_path / f"all/{job}/conf/config.yaml").write_text(PLAIN)

    def study(folder):
        scripted(*({**GOOD, "latency_p99_ms": latency, "checkpoint_s": 1} for latency in (900, 100)))
        cli("init", "all/rides/conf/config.yaml", "--rate", 100, "-o", f"{folder}/e.yaml")
        assert cli("run", f"{folder}/e.yaml", "--trials", 2, "--no-confirm").code == 0

    return study


@pytest.mark.parametrize("folder", ["all", "all/rides"])
def test_a_file_is_told_from_another_jobs_also_in_a_copy(cli, two_jobs, folder):
    two_jobs(folder)
    shutil.copytree("all", "copy")
    for root in ("all", "copy"):
        assert "\n+" in cli("apply", "rides", f"{root}/rides/conf/config.yaml").out
        cli("apply", "rides", f"{root}/fares/conf/config.yaml").refused(2, "all/rides/conf/config.yaml", "--other-file")
    Path("copy/rides/conf/config.yaml").write_text(PLAIN + "pipeline.name: made-from-a-template\n")
    cli("apply", "rides", "copy/rides/conf/config.yaml").refused(2, "--other-file")


@pytest.mark.parametrize("repositories", [["all"], ["all/rides", "all/fares"]])
def test_a_file_is_told_from_another_jobs_in_a_clone_without_the_experiment(cli, two_jobs, repositories):
    for folder in repositories:
        for command in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", folder]):
            subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
    two_jobs(".")
    for folder in repositories:
        subprocess.run(["git", "clone", folder, folder.replace("all", "clone")], check=True, capture_output=True)
    assert "\n+" in cli("apply", "rides", "clone/rides/conf/config.yaml").out
    cli("apply", "rides", "clone/fares/conf/config.yaml").refused(2, "--other-file")


def test_a_study_that_recorded_neither_its_file_nor_the_operators_interval_applies(cli, studied, monkeypatch):
    monkeypatch.setattr("tuner.study.worker.target_of", lambda _: None)
    Path("source").mkdir()
    text = (TESTS.parent / "experiments/own-job/deployment.yaml").read_text()
    Path("source/a.yaml").write_text("".join(line for line in text.splitlines(True) if keys.INTERVAL not in line))
    path, _ = studied(Path("source/a.yaml"))
    path.write_text(path.read_text().replace("upgradeMode: stateless", "upgradeMode: last-state"))
    done = cli("apply", "job", path, *WRITE)
    assert done.code == 0 and "does not record which file" in done.err


SMALL = PLAIN.replace("2g", "1280m")


@pytest.mark.parametrize("runner", ["docker", "surrogate"])
def test_the_search_proposes_nothing_that_check_warns_of(cli, job_file, scripted, tmp_path, runner):
    path = tmp_path / "config.yaml"
    path.write_text(SMALL)
    scripted()
    experiment = job_file("flink: config.yaml\nsearch: {preset: core, managed_fraction: [0.48, 0.54]}")
    trials = cli("run", experiment, "--runner", runner, "--trials", 7, "--json").json["trials"]
    assert len(trials) == 7
    for trial in trials:
        path.write_text("".join(f"{key}: {value}\n" for key, value in trial["options"].items()))
        assert [each.code for each in review(read_config(path)).findings if each.severity != "info"] == []


def test_advice_that_check_warns_of_is_refused(cli, job_file, scripted, tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(SMALL)
    scripted(*({**GOOD, "latency_p99_ms": latency, "checkpoint_s": 1} for latency in (900, 100)))
    experiment = job_file("flink: config.yaml\nsearch: {preset: core, managed_fraction: 0.54}")
    stopped = cli("run", experiment, "--trials", 2)
    assert stopped.code == 2 and "small-heap" in stopped.err
    with pytest.MonkeyPatch.context() as unfiltered:  # as in a study of release 0.1.0
        unfiltered.setattr("tuner.search.lint_filter.LintFilter.require_clean", lambda *_: None)
        scripted({**GOOD, "latency_p99_ms": 100, "checkpoint_s": 1})
        cli("run", experiment, "--trials", 2)
    cli("apply", "job", path, *WRITE).refused(2, "small-heap", "--despite-check")
    assert path.read_text() == SMALL
    assert "small-heap" in cli("apply", "job", path, *WRITE, "--despite-check").err and path.read_text() != SMALL


def test_a_finding_that_the_file_has_today_rules_nothing_out(cli, job_file, scripted, tmp_path):
    (tmp_path / "config.yaml").write_text(SMALL + f"{keys.MANAGED_SIZE}: 450m\n")
    scripted(*({**GOOD, "latency_p99_ms": latency, "checkpoint_s": 1} for latency in (900, 100)))
    cli("run", job_file("flink: config.yaml\nsearch: {preset: core, managed_fraction: 0.54}"), "--trials", 2)
    assert cli("apply", "job", "config.yaml", *WRITE, "--json").json["written"]


@pytest.mark.parametrize("listed_by_the_study", [True, False])
def test_a_key_that_the_advice_leaves_without_effect_is_removed(cli, job_file, scripted, tmp_path, listed_by_the_study):
    path = tmp_path / "config.yaml"
    path.write_text(PLAIN + f"{keys.USE_MANAGED}: false\n{keys.BLOCK_CACHE_SIZE}: 256m\n")
    scripted(*({**GOOD, "latency_p99_ms": latency, "checkpoint_s": 1} for latency in (900, 100)))
    with pytest.MonkeyPatch.context() as older:
        if not listed_by_the_study:
            older.setattr("search_spaces.space.left_idle", lambda *_: [])
            older.setattr("tuner.search.lint_filter.LintFilter.require_clean", lambda *_: None)
        experiment = job_file("flink: config.yaml\nsearch: {preset: core, managed_fraction: 0.4}")
        result = cli("run", experiment, "--trials", 2, "--json").json
    assert (keys.BLOCK_CACHE_SIZE in result["removals"]) == listed_by_the_study
    assert cli("apply", "job", path, *WRITE).code == 0 and review(read_config(path)).findings == ()
    assert cli("apply", "job", path).err == "Nothing to change.\n"
