"""Makes MLflow's SQLite store in one step. A kill halfway through its migrations would leave it unusable."""

import uuid
from pathlib import Path

from mlflow import MlflowClient

from objectives.locks import locked
from tuner.storage.home import sqlite_file, sqlite_url


def ensure_store(uri: str, home: Path) -> None:
    path = sqlite_file(uri)
    if path is None or path.exists():
        return
    with locked(home / "mlflow.lock"):
        for stale in path.parent.glob(f"{path.name}.draft-*"):
            stale.unlink()
        if not path.exists():
            # A new name each time, because MLflow keeps a connection for each address.
            draft = path.with_name(f"{path.name}.draft-{uuid.uuid4().hex[:8]}")
            MlflowClient(sqlite_url(draft)).search_experiments(max_results=1)
            draft.rename(path)
