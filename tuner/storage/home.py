"""The folder that holds studies, MLflow's store and built state."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote

from objectives.errors import MachineError
from objectives.locks import locked

_SQLITE = "sqlite:///"
_CONTENTS = ("studies.*", "mlflow.*", "artifacts", "locks", "scratch", "state", "unsaved", "told-*", "env", "*.log")


def home_folder() -> Path:
    home = Path(os.environ.get("FLINK_TUNER_HOME") or ".flink-tuner").expanduser().resolve()
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MachineError(f"{home} cannot be made ({error.strerror}). Set FLINK_TUNER_HOME.") from None
    _ignore_in_git(home)
    return home


def _ignore_in_git(home: Path) -> None:
    """A folder that also holds the user's own files keeps those in git's sight."""
    file = home / ".gitignore"
    with suppress(OSError):  # a home that cannot be written can still be read
        if not file.exists() or not file.stat().st_size:
            all_ours = all(any(map(each.match, _CONTENTS)) for each in home.iterdir() if each != file)
            patterns = ["*"] if all_ours else [f"/{each}" for each in (file.name, *_CONTENTS)]
            file.write_text("\n".join(["# Written by flink-tuner.", *patterns, ""]), encoding="utf-8")


def sqlite_url(file: Path) -> str:
    return _SQLITE + quote(str(file))


def sqlite_file(url: str) -> Path | None:
    """None for another kind of database."""
    return Path(unquote(url.removeprefix(_SQLITE).partition("?")[0])) if url.startswith(_SQLITE) else None


def tracking_uri(home: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_url(home / "mlflow.db")


def own_mlflow_store(home: Path) -> Path | None:
    """MLflow's database, if it is in the home folder and so moves with it."""
    file = sqlite_file(tracking_uri(home))
    return file if file and file.resolve().parent == home.resolve() else None


@contextmanager
def only_scheduled_run(name: str, home: Path) -> Iterator[bool]:
    """False while another scheduled run of the job is under way, or waits for the machine."""
    (home / "locks").mkdir(exist_ok=True)
    with locked(_lock(name, home), wait=False) as alone:
        if alone:
            _lock(name, home).touch()
        yield alone


def scheduled_run_started_s(name: str, home: Path) -> float:
    return _lock(name, home).stat().st_mtime


def _lock(name: str, home: Path) -> Path:
    return home / "locks" / hashlib.sha256(name.encode()).hexdigest()[:16]
