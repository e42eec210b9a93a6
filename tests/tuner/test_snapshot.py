"""Reading from a snapshot is quick, and never out of date."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import optuna
import pytest

from tests.tuner.worlds import SEARCH, filter_helps
from tuner.storage.client import StorageClient
from tuner.storage.study_handle import StudyHandle

_HEAVY_IMPORTS = """
import atexit, sys
from tuner.cli import main
atexit.register(lambda: print(sorted({"optuna", "sqlalchemy", "mlflow", "docker", "matplotlib"} & sys.modules.keys())))
main()
"""


def test_reading_after_a_run_needs_no_heavy_library(cli, job_file, scripted, no_mlflow, tmp_path):
    scripted(world=filter_helps())
    ran = cli("run", job_file(SEARCH), "--trials", 5, "--confirm", "--json").json
    (tmp_path / "config.yaml").write_text("".join(f"{k}: {v}\n" for k, v in ran["production_options"].items()))
    for arguments in ("show job", "status", "apply job config.yaml"):
        printed = subprocess.check_output([sys.executable, "-c", _HEAVY_IMPORTS, *arguments.split()], text=True)
        assert printed.splitlines()[-1] == "[]"
    assert cli("show", "job", "--json").json == ran


@pytest.mark.parametrize("journal_mode", ["delete", "wal"])
def test_every_commit_is_seen_even_if_the_files_size_and_time_stay(tmp_path, journal_mode):
    writer, file = StudyHandle(StorageClient(tmp_path, None), "job/docker/0"), tmp_path / "studies.db"
    with closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA journal_mode = {journal_mode}")
    lasting = StudyHandle(StorageClient(tmp_path, None, for_reading=True), writer.name)
    for value in "abc":
        writer.write("verdict", value)
        os.utime(file, ns=(0, 0))
        fresh = StudyHandle(StorageClient(tmp_path, None, for_reading=True), writer.name)
        assert fresh.read().attributes == lasting.read().attributes == {"verdict": value}


def test_new_trials_are_seen_and_a_damaged_snapshot_is_taken_again(cli, job_file, no_mlflow, tmp_path):
    cli("run", job_file("runner: surrogate"), "--trials", 2)
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{tmp_path}/home/studies.db")
    reader = StudyHandle(StorageClient(tmp_path / "home", None, for_reading=True), study.study_name)
    ran = cli("run", "job.yaml", "--trials", 3, "--json").json
    assert [entry.token for entry in reader.refresh()] == [each["token"] for each in ran["trials"]]
    studies, trials = sorted((tmp_path / "home/studies.snapshot").iterdir())
    studies.write_bytes(studies.read_bytes()[:100])
    trials.write_bytes(b"\xff")
    assert cli("show", "job", "--json").json == ran
