"""Records the Docker trials against which optimizers are replayed. It resumes, on like hardware only.

python -m experiments.benchmarks.record_replay WORKLOAD...
"""

import itertools
import sys
import time
from collections.abc import Iterator

from experiments.benchmarks.design import space_filling
from experiments.benchmarks.recording import EXPERIMENTS, append_record, read_records
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from search_spaces.knob import Value
from tuner.experiment import Experiment, load_experiment
from tuner.storage.home import home_folder

SETTINGS = 80
SETTINGS_A_BASELINE = 8


def schedule(experiment: Experiment) -> Iterator[dict[str, Value] | None]:
    """None is the baseline."""
    for number, point in enumerate(itertools.islice(space_filling(experiment, seed=0), SETTINGS)):
        if number % SETTINGS_A_BASELINE == 0:
            yield None
        yield point
    yield None


def record(workload: str) -> None:
    experiment, name = load_experiment(EXPERIMENTS / f"replay/{workload}.yaml"), f"replay-{workload}"
    assert isinstance(experiment.rate, float)
    runner = docker_runner(experiment.job, home_folder(), lambda _: None)
    for index, point in list(enumerate(schedule(experiment)))[len(read_records(name)) :]:
        options = experiment.job.baseline if point is None else experiment.space.options(point)
        append_record(
            name,
            runner.run(TrialRequest(experiment.job, options, experiment.rate)),
            index=index,
            point=point,
            at_s=round(time.time()),
        )


if __name__ == "__main__":
    for each in sys.argv[1:]:
        record(each)
