"""The folder that holds studies, MLflow's store and built state."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from objectives.errors import MachineError


def home_folder() -> Path:
    home = Path(os.environ.get("FLINK_TUNER_HOME") or ".flink-tuner").expanduser().resolve()
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MachineError(f"{home} cannot be made ({error.strerror}). Set FLINK_TUNER_HOME.") from None
    return home


def tracking_uri(home: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home / 'mlflow.db'}"


@contextmanager
def only_run_of(name: str, home: Path) -> Iterator[None]:
    (home / "locks").mkdir(exist_ok=True)
    try:
        held = FileLock(home / "locks" / hashlib.sha256(name.encode()).hexdigest()[:16]).acquire(blocking=False)
    except Timeout:
        raise MachineError(f"Another run of {name} is under way. Wait for it, or stop it.") from None
    with held:
        yield
