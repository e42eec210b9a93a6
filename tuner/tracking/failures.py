"""Says why MLflow could not be written. No error's text is repeated: it may hold the address and its password."""

import re
import sqlite3
from collections.abc import Iterator

import requests
import sqlalchemy.exc

_PASSING_ERRORS = (
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    requests.exceptions.RetryError,
    sqlite3.OperationalError,
    sqlalchemy.exc.OperationalError,
)
_PASSING_STATUSES = {408, 429, 502, 503, 504}
_DELETED_MEANWHILE = "must be in the 'active' state"  # the next write restores the experiment, or replaces the run
_LOGIN = "Set MLFLOW_TRACKING_TOKEN, or MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
# Words of an error that has no type or code of its own, and the cause with its next step.
_BY_WORDS = {
    "CERTIFICATE_VERIFY_FAILED": (
        "its certificate is not trusted for this address. Set MLFLOW_TRACKING_SERVER_CERT_PATH to the file of its CA"
    ),
    "SSLError": "no TLS connection came about. Check whether MLFLOW_TRACKING_URI should start with http://",
    "Invalid Host header": (
        "the server does not accept the name by which it was called (403)."
        " Add that host and port to the server's MLFLOW_SERVER_ALLOWED_HOSTS"
    ),
    "out-of-date database schema": (
        "its database is of another MLflow version. Back it up and run `mlflow db upgrade`, or install that version"
    ),
    "readonly database": "its database is read-only. Give this user write access to it",
    "unable to open database file": "its database cannot be opened. Check MLFLOW_TRACKING_URI and this user's access",
    "authentication failed": "its database refused the login. Check the user and password in MLFLOW_TRACKING_URI",
    "disk is full": "the disk is full. Free some space",
    "No space left on device": "the disk is full. Free some space",
}
_BY_STATUS = {
    401: f"it wants a valid login (401). {_LOGIN}",
    403: "this login may not write the job's experiment (403). Ask for the permission to edit it",
    404: "the address has no MLflow (404). Check MLFLOW_TRACKING_URI",
}


class ExperimentDeleted(Exception):
    """The job's experiment is in MLflow's bin, and could not be taken out."""


def explain(error: Exception) -> str:
    chain = list(_chain(error))
    text, statuses = " ".join(map(str, chain)), [_status(each) for each in chain]
    # A connection that is cut during the handshake is an SSLError too.
    cut_off = "EOF" in text.partition("SSLError")[2]
    cause = None if cut_off else next((cause for words, cause in _BY_WORDS.items() if words in text), None)
    passes = (
        any(isinstance(each, _PASSING_ERRORS) for each in chain)
        or not _PASSING_STATUSES.isdisjoint(statuses)
        or _DELETED_MEANWHILE in text
    )
    if cause := cause or (None if passes else _cause(chain, statuses)):
        return f"MLflow could not be written: {cause}. The study is kept, and the first run after that logs it."
    failed = f"MLflow could not be written ({type(error).__name__}). The study is kept"
    if passes:
        return f"{failed}, and is logged later."
    return f"{failed}. Check MLFLOW_TRACKING_URI, the login and the server's log, then run again to log it."


def _cause(chain: list[BaseException], statuses: list[int | None]) -> str | None:
    for error, status in zip(chain, statuses, strict=True):
        if isinstance(error, ExperimentDeleted):
            return "the job's experiment is deleted and stays so. Have its owner run `mlflow experiments restore`"
        if isinstance(error, ModuleNotFoundError):
            return f"its store needs the Python module {error.name}. Install it"
        if isinstance(error, PermissionError):
            return "its folder is closed to this user. Give it write access, or start the server with --serve-artifacts"
        if status and status in _BY_STATUS:
            return _BY_STATUS[status]
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: BaseException) -> int | None:
    # Not before the tracker has set the variables that MLflow reads on import.
    from mlflow.exceptions import ERROR_CODE_TO_HTTP_STATUS, MlflowException

    # Artifacts are uploaded with plain requests, whose errors MLflow does not wrap.
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code
    # MLflow has no error code for some statuses, such as a proxy's 502.
    if named := re.search(r"failed with error code (\d{3}) !=", str(error)):
        return int(named[1])
    if isinstance(error, MlflowException) and error.error_code != "RESOURCE_DOES_NOT_EXIST":
        return ERROR_CODE_TO_HTTP_STATUS.get(error.error_code)
    return None
