"""Writes a run's artifacts, and never into another home folder."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from mlflow import MlflowClient
from mlflow.entities import RunInfo

from tuner.tracking.report_file import report_file


def log_artifacts(client: MlflowClient, run: RunInfo, home: Path, files: Mapping[str, bytes]) -> None:
    """The home always gets the report, so that `show` can name its path."""
    report = report_file(home, run.run_id)
    folder = Path(unquote(run.artifact_uri.removeprefix("file://"))) if run.artifact_uri.startswith("file://") else None
    if folder and folder.resolve() == report.parent.resolve():
        # Not through the client, which remembers a run's first folder even after the run was copied to another.
        _write(report.parent, files)
        return
    _write(report.parent, {name: content for name, content in files.items() if name == report.name})
    # A copy of a home can share the original's MLflow store, whose artifacts are then the original's reports.
    if not (folder and (folder.parent.parent.parent / "studies.db").exists()):
        with tempfile.TemporaryDirectory() as staged:
            _write(Path(staged), files)
            client.log_artifacts(run.run_id, staged)


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
