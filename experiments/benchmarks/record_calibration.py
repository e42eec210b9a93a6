"""Records the Docker trials to which the surrogate is fitted: each baseline, then space-filling settings.

python -m experiments.benchmarks.record_calibration [TRIALS_A_WORKLOAD]
"""

import itertools
import sys
from collections.abc import Iterator

from experiments.benchmarks.design import space_filling
from experiments.benchmarks.recording import EXPERIMENTS, append_record, read_records
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tuner.experiment import Experiment, load_experiment
from tuner.storage.home import home_folder


def settings(experiment: Experiment, seed: int) -> Iterator[dict[str, str]]:
    yield dict(experiment.job.baseline)
    yield from map(experiment.space.options, space_filling(experiment, seed))


def record(trials: int) -> None:
    paths = sorted(EXPERIMENTS.glob("calibration/*.yaml"))
    done = {(row["workload"], row["index"]) for row in read_records("calibration")}
    # Workloads take turns, so that drift does not pass for a difference between them.
    for index, (seed, path) in itertools.product(range(trials), enumerate(paths)):
        if (path.stem, index) not in done:
            experiment = load_experiment(path)
            assert isinstance(experiment.rate, float)
            options = next(itertools.islice(settings(experiment, seed), index, None))
            measurement = docker_runner(experiment.job, home_folder(), lambda _: None).run(
                TrialRequest(experiment.job, options, experiment.rate)
            )
            append_record(
                "calibration", measurement, workload=path.stem, index=index, window_s=experiment.job.timing.window_s
            )


if __name__ == "__main__":
    record(int(sys.argv[1]) if sys.argv[1:] else 10)
