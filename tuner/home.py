"""The folder that holds studies, MLflow's store and built state."""

import os
from pathlib import Path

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
