"""`flink-tuner show`: the latest result of an experiment."""

from tuner.cli.arguments import ExperimentName, Json, RunnerToShow, Storage


def show(name: ExperimentName, runner: RunnerToShow = None, storage: Storage = None, json: Json = False) -> None:
    """Print the latest result of an experiment."""
    from tuner.cli.tables import print_result
    from tuner.storage.client import StorageClient
    from tuner.storage.home import home_folder
    from tuner.study.answers import latest_result

    print_result(latest_result(StorageClient(home_folder(), storage, for_reading=True), name, runner)[1], json=json)
