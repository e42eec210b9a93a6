"""The locks between workers, on both databases."""

import itertools
import math
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from objectives.errors import MachineError
from tests.services import Postgres, until
from tuner.storage.claims import Claims, LockLost
from tuner.storage.client import StorageClient
from tuner.storage.postgres import _TABLES_LOCK
from tuner.storage.study_handle import StudyHandle

_STUDIES = itertools.count()
_WORKER = """
import math, pathlib, sys
from tuner.storage.claims import Claims
from tuner.storage.study_handle import StudyHandle
from tuner.storage.client import StorageClient
claims = Claims(StudyHandle(StorageClient(pathlib.Path(), sys.argv[1]), sys.argv[2]), math.inf)
with claims.alone("confirmation", None), claims.claiming("trial", "deadly", {"threads": 4}):
    print("holding", flush=True)
    input()
"""


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


class Workers:
    """Each call gives the handle and the claims of one more worker of the same study."""

    def __init__(self, home, url):
        self.home, self.url, self.study, self.notices = home, url, f"job/docker/{next(_STUDIES)}", []

    def __call__(self):
        handle = StudyHandle(StorageClient(self.home, self.url, self.notices.append), self.study)
        return handle, Claims(handle, time.monotonic() + 60)


@pytest.fixture
def on_postgres(postgres, tmp_path):
    return Workers(tmp_path, postgres.url)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def workers(request, tmp_path):
    if request.param == "sqlite":
        return Workers(tmp_path, f"sqlite:///{tmp_path}/shared.db")
    return request.getfixturevalue("on_postgres")


def is_free(claims):
    with claims.alone("confirmation", None) as alone:
        return alone


def test_a_duty_has_one_holder_whatever_the_clocks_say(workers, monkeypatch):
    (handle, first), (_, second) = workers(), workers()
    with first.alone("confirmation", None) as alone, first.claiming("trial", "mine"):
        a_day_later = time.time() + 86400
        monkeypatch.setattr(time, "time", lambda: a_day_later)
        assert alone and not is_free(second) and not is_free(Claims(handle, math.inf))
        assert [claim.key for claim in second.of_others("trial")] == ["mine"] and first.of_others("trial") == []
    assert is_free(second) and second.of_others("trial") == second.abandoned("trial") == []


def test_a_killed_workers_locks_are_free_at_once_and_its_setting_is_remembered(workers):
    _, claims = workers()
    command = [sys.executable, "-c", _WORKER, workers.url, workers.study]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"holding\n"
        assert not is_free(claims) and [claim.key for claim in claims.of_others("trial")] == ["deadly"]
        process.kill()
    until(lambda: is_free(claims), seconds=5)
    for _ in range(2):  # the second time, its place has been used again
        assert claims.of_others("trial") == [] and [c.point for c in claims.abandoned("trial")] == [{"threads": 4}]
        with claims.claiming("trial", "next"):
            pass


def test_claims_do_not_pile_up(workers, tmp_path):
    def traces_after_a_run():
        handle, claims = workers()
        with claims.alone("start", lambda: None), claims.claiming("trial", "any"):
            pass
        return set(handle.read().attributes), set(tmp_path.rglob("*"))

    assert traces_after_a_run() == traces_after_a_run() == traces_after_a_run()


@pytest.mark.services
@pytest.mark.parametrize("still_at_it", [False, True])
def test_a_late_write_is_refused(on_postgres, postgres, still_at_it):
    (late, first), (handle, second) = on_postgres(), on_postgres()
    takeover = second.alone("confirmation", None)
    with pytest.raises(LockLost), first.alone("confirmation", lambda: None):
        postgres.disconnect_all()
        assert takeover.__enter__()
        handle.write("verdict", "the second's")
        if not still_at_it:
            takeover.__exit__(None, None, None)
        late.write("verdict", "the first's")
    assert handle.read().attributes["verdict"] == "the second's" and is_free(first) is not still_at_it


@pytest.mark.services
def test_a_write_is_refused_if_the_lock_ends_just_after_it_was_checked(on_postgres, postgres):
    (late, first), (handle, second) = on_postgres(), on_postgres()

    def take_over(_):
        postgres.disconnect_all()
        assert is_free(second)

    with first.alone("confirmation", None), late.guarded(take_over):
        late.write("verdict", "the first's")
    assert "verdict" not in handle.read().attributes and "took over" in on_postgres.notices[-1]


@pytest.mark.services
def test_a_worker_that_nobody_replaced_goes_on_after_a_lost_connection(on_postgres, postgres, monkeypatch):
    monkeypatch.setattr("tuner.storage.claims._BEAT_S", 0.1)
    (handle, first), (_, second) = on_postgres(), on_postgres()
    with first, first.alone("confirmation", None), first.claiming("trial", "mine"):
        postgres.disconnect_all()
        handle.write("verdict", "kept", patient=False)
        until(lambda: second.of_others("trial"), seconds=10)
        assert not is_free(second)
    assert handle.read().attributes["verdict"] == "kept" and second.abandoned("trial") == []


@pytest.mark.services
@pytest.mark.parametrize("silent", [False, True])
def test_the_server_frees_the_locks_of_a_silent_worker_only(on_postgres, monkeypatch, silent):
    _, second = on_postgres()
    monkeypatch.setattr("tuner.storage.postgres.SILENCE_S", 2)
    monkeypatch.setattr("tuner.storage.claims._BEAT_S", 3600 if silent else 0.1)
    _, first = on_postgres()
    with first, first.alone("confirmation", None):
        time.sleep(0 if silent else 2.5)
        second.await_sign_of_life("confirmation")
        assert is_free(second) is silent


@pytest.mark.services
def test_a_server_that_freezes_before_a_write_is_noticed_and_outlasted(on_postgres, postgres, monkeypatch):
    handle, _ = on_postgres()
    monkeypatch.setattr("tuner.storage.watched_connection.ANSWER_S", 0.5)

    def freeze_once(_):
        if not on_postgres.notices:
            freeze.enter_context(postgres.frozen())

    def write():
        with handle.guarded(freeze_once):
            handle.write("verdict", "kept")

    with ThreadPoolExecutor() as pool, ExitStack() as freeze:
        written = pool.submit(write)
        until(lambda: on_postgres.notices, seconds=15)
    written.result()
    assert "does not answer" in on_postgres.notices[0] and handle.read().attributes["verdict"] == "kept"


@pytest.mark.services
def test_a_wait_for_a_row_is_not_taken_for_a_frozen_server(on_postgres, postgres, monkeypatch):
    monkeypatch.setattr("tuner.storage.postgres._LOCK_WAIT_S", 0.1)
    (handle, first), (_, second) = on_postgres(), on_postgres()
    handle.write("verdict", "first")
    with first.alone("confirmation", None), psycopg.connect(postgres.url) as other:
        other.execute("SELECT 1 FROM study_user_attributes WHERE key = 'verdict' FOR UPDATE")
        with pytest.raises(MachineError):
            handle.write("verdict", "second", patient=False)
        assert not is_free(second)


@pytest.mark.services
def test_a_worker_waits_as_long_as_another_makes_the_tables(on_postgres, postgres, monkeypatch):
    monkeypatch.setattr("tuner.storage.watched_connection.ANSWER_S", 0.5)
    with psycopg.connect(postgres.url, autocommit=True) as other:
        other.execute("SELECT pg_advisory_lock(%s)", [_TABLES_LOCK])
        threading.Timer(1, other.close).start()
        on_postgres()
        assert other.closed
