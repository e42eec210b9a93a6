"""A home folder can be moved, copied and read anywhere."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from sqlalchemy import make_url

from tests.services import answers, free_port, until
from tuner.storage.home import home_folder, sqlite_file, sqlite_url

ODD = "wh?t 100%41 #{é}"
# Root may write anywhere, unless it gives that right up.
AS_A_READER = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


@pytest.fixture
def released(tmp_path):
    """The home of release 0.1.0, which was made at another path."""
    with tarfile.open(Path(__file__).with_name("released") / "home-0.1.0.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path / "home"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def trials_in_mlflows_report(home, run_id, tmp_path):
    folder = MlflowClient(sqlite_url(home / "mlflow.db")).get_run(run_id).info.artifact_uri
    file = download_artifacts(f"{folder}/result.json", dst_path=str(tmp_path))
    return len(json.loads(Path(file).read_bytes())["trials"])


@given(st.text(st.sampled_from("ab ?%#{}&=@:+é41"), min_size=1))
def test_a_path_is_the_same_after_it_was_a_url(name):
    file = Path("/homes") / name / "studies.db"
    assert sqlite_file(sqlite_url(file)) == Path(make_url(sqlite_url(file)).database) == file


def test_a_run_in_a_copy_leaves_the_original_alone(cli, released, tmp_path, monkeypatch):
    def run_in(home, trials):
        monkeypatch.setenv("FLINK_TUNER_HOME", str(home))
        done = cli("run", "sketch.yaml", "--trials", trials, "--json")
        assert "could not be written" not in done.err and Path(done.json["report"]).is_relative_to(home)
        return done.json["mlflow_run_id"]

    original = released.rename(tmp_path / ODD)
    client = MlflowClient(sqlite_url(original / "mlflow.db"))
    theirs = client.create_run(client.create_experiment("theirs", "file:///their/artifacts")).info
    run_id = run_in(original, 4)
    before, copy = contents(original), shutil.copytree(original, tmp_path / "copy")
    assert run_in(copy, 5) == run_id and contents(original) == before
    assert [trials_in_mlflows_report(home, run_id, tmp_path) for home in (original, copy)] == [4, 5]
    assert client.get_run(theirs.run_id).info.artifact_uri == theirs.artifact_uri

    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_url(shutil.copy(original / "mlflow.db", tmp_path / "shared.db")))
    assert run_in(copy, 6) == run_id and contents(original) == before


def test_a_new_home_with_an_odd_path_keeps_everything_inside(cli, job_file, no_mlflow, tmp_path, monkeypatch):
    monkeypatch.setenv("FLINK_TUNER_HOME", str(tmp_path / ODD))
    assert cli("run", job_file("runner: surrogate"), "--trials", 2).code == 0
    assert {each.name for each in tmp_path.iterdir()} == {ODD, "job.yaml"}
    with closing(sqlite3.connect(tmp_path / ODD / "studies.db")) as database:
        assert database.execute("SELECT count(*) FROM trials").fetchone() == (2,)


@pytest.fixture
def reader(released, tmp_path):
    """Starts a command on a moved home that it cannot write."""
    home = released.rename(tmp_path / ODD)
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    before = contents(home)
    (temporary := tmp_path / "temporary").mkdir()

    def start(*arguments):
        command = [*AS_A_READER, Path(sys.executable).with_name("flink-tuner"), *map(str, arguments)]
        environment = os.environ | {"FLINK_TUNER_HOME": str(home), "TMPDIR": str(temporary)}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    yield start
    assert contents(home) == before and list(temporary.rglob("mlflow.db")) == []
    subprocess.run(["chmod", "-R", "u+w", home], check=True)


def test_a_home_that_cannot_be_written_can_be_read(reader):
    for arguments, word in (("show orders", "change"), ("status", "totals"), ("apply orders deployment.yaml", "bloom")):
        process = reader(*arguments.split())
        assert word in process.communicate()[0] and process.returncode == 0


@pytest.mark.services
def test_the_ui_serves_the_reports_of_a_moved_home_that_cannot_be_written(reader, tmp_path):
    port, printed = free_port(), json.loads((tmp_path / "printed.json").read_bytes())["orders"]
    with reader("ui", "--port", port) as ui:
        try:
            until(lambda: ui.poll() is not None or answers(f"http://127.0.0.1:{port}/health"))
            asked = {"run_id": printed["mlflow_run_id"], "path": "result.json"}
            served = requests.get(f"http://127.0.0.1:{port}/get-artifact", asked, timeout=60)
            assert served.json()["changes"] == printed["changes"]
        finally:
            ui.terminate()
    until(lambda: not answers(f"http://127.0.0.1:{port}/health"), seconds=20)


@pytest.mark.parametrize("own_files", [[], ["job.yaml"]])
def test_git_sees_nothing_of_a_home_but_the_users_own_files(released, monkeypatch, own_files):
    for name in (*own_files, "env"):
        (released / name).write_text("text")
    monkeypatch.setenv("FLINK_TUNER_HOME", str(released))
    home_folder()
    subprocess.run(["git", "init", "-q", released.parent], check=True)
    seen = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], cwd=released, text=True)
    assert seen.split() == own_files
