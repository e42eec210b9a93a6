"""What is said when MLflow's own client fails."""

import json
from types import SimpleNamespace

import pytest

from tests.services import certificate, serving
from tuner.tracking.failures import explain
from tuner.tracking.tracker import Tracker

SECRET = "not-for-any-output"
LATER = "logged later"
DENIED = 403, json.dumps({"error_code": "PERMISSION_DENIED", "message": SECRET})


@pytest.fixture
def told(monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")

    def notice(address):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address.replace("//127", f"//me:{SECRET}@127"))
        try:
            Tracker(tmp_path, SimpleNamespace(name="job"), "study")
        except Exception as error:
            text = explain(error)
            assert SECRET not in text
            return text

    return notice


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((401, SECRET), "MLFLOW_TRACKING_TOKEN"),
        ((401, json.dumps({"message": SECRET})), "the login"),
        (DENIED, "permission"),
        ((403, "Invalid Host header - possible DNS rebinding attack detected"), "MLFLOW_SERVER_ALLOWED_HOSTS"),
        ((404, "<html>"), "has no MLflow"),
        ((200, "<html>Sign in"), "the login"),
        ((429, ""), LATER),
        ((500, ""), "the server's log"),
        ((502, "<html>"), LATER),
        ((503, ""), LATER),
    ],
)
def test_only_a_failure_that_passes_is_logged_later(told, answer, words):
    with serving(lambda _: answer) as address:
        notice = told(address)
    assert words in notice and (LATER in notice) == (words == LATER)


def test_a_server_that_hangs_up_is_an_outage(told):
    with serving(lambda request: request.connection.shutdown(2) or (200, "")) as address:
        assert LATER in told(address)


@pytest.mark.parametrize(("restoring", "words"), [(DENIED, "mlflow experiments restore"), ((503, ""), LATER)])
def test_a_deleted_experiment_that_cannot_be_restored(told, restoring, words):
    deleted = 200, json.dumps({"experiment": {"experiment_id": "1", "name": "job", "lifecycle_stage": "deleted"}})
    with serving(lambda request: restoring if request.path.endswith("/restore") else deleted) as address:
        assert words in told(address)


def test_faults_of_tls(told, tmp_path):
    with serving(lambda _: DENIED, certificate(tmp_path)) as address:
        assert "MLFLOW_TRACKING_SERVER_CERT_PATH" in told(address)
    with serving(lambda _: DENIED) as address:
        assert "should start with http://" in told(address.replace("http", "https"))


def test_a_run_tells_a_lasting_failure_once(cli, job_file, scripted, monkeypatch):
    scripted()
    with serving(lambda _: (401, "")) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        done = cli("run", job_file(), "--trials", 1, "--json")
    assert len(done.json["trials"]) == 1 and done.err.count("valid login") == 1 and LATER not in done.err
