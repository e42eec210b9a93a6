import shutil
from pathlib import Path

import pytest

from flink_config import keys
from flink_config.files import read_config
from objectives.surrogate import SurrogateRunner

pytestmark = pytest.mark.usefixtures("no_mlflow")
TESTS = Path(__file__).parent.parent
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

    assert cli("apply", "job", path, "--write").out == diff
    kept = {key: value for key, value in options.items() if key not in result["removals"]}
    assert read_config(path).options == kept | result["changes"]
    after, again = path.read_bytes(), cli("apply", "job", path, "--write")
    assert (again.code, again.out, again.err, path.read_bytes()) == (0, "", "Nothing to change.\n", after)


def test_cautions_and_secrets(cli, studied):
    path, _ = studied()
    done = cli("apply", "job", path)
    assert "upgradeMode is stateless" in done.err and "unconfirmed" in done.err
    assert f"-    {keys.MANAGED_SIZE}: 96m" in done.out and "example-s3-secret" not in done.out + done.err


def test_pick(cli, studied):
    path, result = studied()
    cli("apply", "job", path, "--pick", 0).refused(2, "write one of 1, 2")
    cli("apply", "job", path, "--pick", 2, "--write")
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
    cli("apply", "job", path, "--write").refused(2, words, "run the study again")
    assert path.read_text() == edited


def test_a_change_that_does_not_matter_is_no_obstacle(cli, studied):
    path, _ = studied()
    path.write_text(
        path.read_text()
        .replace("96m", "96 mb")
        .replace("example-bucket", "other")
        .replace("parallelism: 4", "parallelism: 8")
    )
    assert cli("apply", "job", path, "--write", "--json").json["written"]


def test_a_prediction_is_refused(cli, studied):
    path, _ = studied()
    with pytest.MonkeyPatch.context() as real:
        real.setattr("tuner.runners.make_runner", lambda name, job, *_, **__: SurrogateRunner(job))
        cli("run", "job.yaml", "--runner", "surrogate", "--trials", 2)
    cli("apply", "job", path).refused(2, "only predicted")
    assert cli("apply", "job", path, "--runner", "docker").code == 0


def test_helm_and_sql_get_a_snippet(cli, studied):
    path, result = studied(TESTS / "flink_config/samples/values.yaml")
    fraction = result["changes"][keys.MANAGED_FRACTION]
    assert f'  {keys.MANAGED_FRACTION}: "{fraction}"\n' in cli("apply", "job", path).out
    assert f"SET '{keys.WRITE_BUFFER_SIZE}' = " in cli("apply", "job", TESTS / "flink_config/samples/job.sql").out
    cli("apply", "job", path, "--write").refused(2, "paste the snippet")


def test_a_file_with_no_backend_gets_the_one_that_was_measured(cli, studied, tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/config.yaml").write_text("taskmanager.memory.process.size: 4g\n")
    path, _ = studied(tmp_path / "source/config.yaml")
    assert "canonical savepoint" in cli("apply", "job", path, "--write").err
    assert read_config(path).backend == "rocksdb"
