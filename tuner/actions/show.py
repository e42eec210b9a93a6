"""Reads the latest result of an experiment."""

from objectives.runner import RunnerName
from tuner.actions.arguments import require_runner
from tuner.result.conclusion import Result
from tuner.storage.client import StorageClient
from tuner.storage.home import home_folder
from tuner.study.answers import latest_result
from tuner.tracking.report_file import report_file


def show_result(name: str, runner: RunnerName | None, storage: str | None) -> Result:
    require_runner(runner)
    return with_report(latest_result(StorageClient(home_folder(), storage, for_reading=True), name, runner)[1])


def with_report(result: Result) -> Result:
    """Adds the path of the result's report, if this machine has a current one."""
    if not (result.report_is_current and result.mlflow_run_id):
        return result
    report = report_file(home_folder(), result.mlflow_run_id)
    return result.model_copy(update={"report": str(report) if report.is_file() else None})
