"""Records the Docker trials to which the surrogate is fitted: each baseline, then space-filling settings.

python -m experiments.benchmarks.record_calibration [TRIALS_A_WORKLOAD]
"""

import itertools
import math
import sys
from collections.abc import Iterator

from scipy.stats.qmc import Halton

from experiments.benchmarks.recording import EXPERIMENTS, append_record, read_records
from flink_config.errors import RefusedError
from flink_config.options import validate
from objectives.real.backends import docker_runner
from search_spaces.knob import Choices, Knob, Value
from tuner.experiment import Experiment, load_experiment
from tuner.home import home_folder


def _value(knob: Knob, quantile: float) -> Value:
    domain = knob.domain
    if isinstance(domain, Choices):
        return domain.values[int(quantile * len(domain.values))]
    if domain.log:
        return round(domain.low * math.pow(domain.high / domain.low, quantile))
    step = domain.step or 1
    return domain.low + step * math.floor(quantile * (round((domain.high - domain.low) / step) + 1))


def settings(experiment: Experiment, seed: int) -> Iterator[dict[str, str]]:
    yield dict(experiment.job.baseline)
    space = experiment.space
    sequence = Halton(len(space.knobs), seed=seed)
    while True:
        quantiles = zip(space.knobs, sequence.random()[0], strict=True)
        options = space.options({knob.name: _value(knob, quantile) for knob, quantile in quantiles})
        try:
            validate(options, experiment.job.container.slots)
        except RefusedError:
            continue
        yield options


def record(trials: int) -> None:
    paths = sorted(EXPERIMENTS.glob("calibration/*.yaml"))
    done = {(row["workload"], row["index"]) for row in read_records("calibration")}
    # Workloads take turns, so that drift does not pass for a difference between them.
    for index, (seed, path) in itertools.product(range(trials), enumerate(paths)):
        if (path.stem, index) not in done:
            experiment = load_experiment(path)
            assert isinstance(experiment.rate, float)
            options = next(itertools.islice(settings(experiment, seed), index, None))
            measurement = docker_runner(experiment.job, home_folder(), lambda _: None).measure(options, experiment.rate)
            append_record(
                "calibration", measurement, workload=path.stem, index=index, window_s=experiment.job.timing.window_s
            )


if __name__ == "__main__":
    record(int(sys.argv[1]) if sys.argv[1:] else 10)
