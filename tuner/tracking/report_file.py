"""Where a study's report is on this machine."""

from pathlib import Path


def artifacts_folder(home: Path) -> Path:
    return home / "artifacts"


def report_file(home: Path, mlflow_run_id: str) -> Path:
    """MLflow's own place for it in the home folder. Where MLflow keeps artifacts elsewhere, this is a copy."""
    return artifacts_folder(home) / mlflow_run_id / "artifacts" / "report.html"
