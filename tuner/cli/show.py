"""`flink-tuner show`: the latest result of an experiment."""

from tuner.cli.arguments import ExperimentName, Json, RunnerToShow, Storage


def show(name: ExperimentName, runner: RunnerToShow = None, storage: Storage = None, json: Json = False) -> None:
    """Print the latest result of an experiment."""
    from tuner.cli.tables import print_result
    from tuner.home import home_folder
    from tuner.record import latest_study
    from tuner.result import conclude
    from tuner.store import open_storage

    print_result(conclude(*latest_study(open_storage(home_folder(), storage), name, runner)), json=json)
