"""The settings that benchmarks record: spread over the space, and such that Flink accepts them."""

from collections.abc import Iterator
from contextlib import suppress

from flink_config.errors import RefusedError
from search_spaces.knob import Value
from tuner.experiment import Experiment
from tuner.records.setting import trial_options
from tuner.search.spread import spread_points


def space_filling(experiment: Experiment, seed: int) -> Iterator[dict[str, Value]]:
    for point in spread_points(experiment.space, seed):
        with suppress(RefusedError):
            trial_options(experiment, point)
            yield point
