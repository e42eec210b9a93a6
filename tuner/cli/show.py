"""`flink-tuner show`: the latest result of an experiment."""

from tuner import api
from tuner.cli.arguments import ExperimentName, Json, RunnerToShow, Storage


def show(name: ExperimentName, runner: RunnerToShow = None, storage: Storage = None, json: Json = False) -> None:
    """Print the latest result of an experiment."""
    from tuner.cli.tables import print_result

    print_result(api.show(name, runner=runner, storage=storage), json=json)
