"""Each failure is one line with its cause and next step, and the exit code that scripts rely on."""

from dataclasses import replace

import pytest

from flink_config import keys
from flink_config.errors import InputError
from tuner.study.runners import make_runner


def test_no_engine(cli, job_file, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    cli("run", job_file()).refused(3, "No Docker engine", "--runner local")
    cli("trial", job_file(), "--json").refused(3, "No Docker engine")


@pytest.mark.docker
def test_no_image(cli, job_file):
    cli("run", job_file("container: {image: 'absent:1'}")).refused(3, "no image absent:1", "docker pull absent:1")


def test_no_java(cli, job_file, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    cli("run", job_file(), "--runner", "local").refused(3, "Java was not found", "Install")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("budgte: {trials: 3}", "did you mean budget?"),
        ("container: {memory: 2 liters}", "write it like 512m"),
        ("search: {write_buffer_size: [64m, 8m]}", "put the lower end first"),
    ],
)
def test_a_bad_experiment(cli, job_file, line, words):
    cli("run", job_file(line), "--json").refused(2, "job.yaml:3: ", words)


@pytest.mark.flink
def test_a_home_that_flinks_scripts_cannot_use(cli, job_file, monkeypatch):
    monkeypatch.setenv("FLINK_TUNER_HOME", "my studies")
    cli("run", job_file(), "--runner", "local").refused(3, "has a space", "Set FLINK_TUNER_HOME")


def test_bad_arguments(cli, job_file):
    path = job_file("runner: surrogate")
    cli("run", "absent.yaml").refused(2, "absent.yaml: cannot be read")
    cli("run", path, "--budget", "2").refused(2, "--budget", "with its unit")
    cli("run", path, "--storage", "user:hunter2").refused(2, "not a database URL")
    cli("show", "other").refused(2, "No study of 'other'")
    cli("trial", path, "--set", "state.backend.rocksdb.compression=lz4").refused(2, f"did you mean {keys.COMPRESSION}?")
    cli("trial", path, "--set", f"{keys.COMPRESSION}=LZ4").refused(2, "LZ4_COMPRESSION")
    cli("trial", path, "--set", "state.checkpoints.dir=s3://bucket").refused(2, "does not take this option")


def test_the_local_runner_starts_a_jar_only_when_told_to(cli, tmp_path):
    (tmp_path / "job.jar").touch()
    (tmp_path / "e.yaml").write_text("name: x\nrunner: local\nworkload: {jar: job.jar}")
    for command in ("run", "trial"):
        cli(command, "e.yaml").refused(2, "--no-isolation")


def test_the_local_runner_loads_a_scripts_functions_only_when_told_to(experiment, tmp_path):
    job = experiment("name: x\nworkload: deduplication").job
    with pytest.raises(InputError, match="--no-isolation"):
        make_runner("local", replace(job, workload=replace(job.workload, jars=(tmp_path / "f.jar",))), tmp_path, print)


def test_trial_removes_what_would_cancel_a_setting(cli, job_file):
    path = job_file(
        "runner: surrogate\nflink: {taskmanager.memory.managed.size: 100m, state.backend.incremental: true}"
    )
    done = cli("trial", path, "--set", f"{keys.MANAGED_FRACTION}=0.5", "--repeat", 2, "--json")
    assert (done.code, len(done.json)) == (0, 2) and keys.MANAGED_SIZE in done.err
    assert done.json[0]["options"][keys.MANAGED_FRACTION] == "0.5" and keys.MANAGED_SIZE not in done.json[0]["options"]
    (larger,) = cli("trial", path, "--set", f"{keys.PROCESS_SIZE}=4g", "--json").json
    assert larger["container"]["memory_bytes"] == 4 << 30  # no limit is stated, so it follows the process size
    assert cli("trial", job_file("runner: surrogate", rate=10_000_000)).code == 1
