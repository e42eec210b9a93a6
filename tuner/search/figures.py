"""The figures that the search models, each on the scale on which its errors are even."""

import math
from dataclasses import dataclass

import numpy as np

from objectives.job import Job
from objectives.measurement import Measurement
from objectives.surrogate.model import Prediction
from objectives.surrogate.settings import Array
from tuner.records.figures import FIGURES, LEAST_VALUE

AT_THE_LIMIT = ("oom_killed", "thrashing")
# The failures that still show a figure, because it is the one that ran out.
_ALSO_KNOWN_AFTER = {"headroom": AT_THE_LIMIT, "capacity": ("fell_behind",)}


@dataclass(frozen=True)
class Expectation:
    """What is believed of a figure before any trial. All of it gives way to the trials."""

    noise: float  # between repeats
    spread: float  # between settings, beyond what the surrogate explains
    offset: float  # of the surrogate, over all settings
    trust: float  # how much of the surrogate's differences is real
    speed_power: float = 0.0  # of the machine's speed


# Each figure may lean on those before it. Capacity is first, as the least noisy sign of how hard the job works.
EXPECTED = {
    "capacity": Expectation(0.12, 0.3, 1.0, 0.6, speed_power=1.8),
    "latency": Expectation(0.3, 0.7, 2.0, 0.3, speed_power=-3.0),
    "checkpoint": Expectation(0.15, 0.35, 2.0, 0.4, speed_power=-1.4),
    "headroom": Expectation(0.015, 0.02, 0.1, 1.0),
    "heap": Expectation(0.1, 0.1, 1.0, 1.0),
    "gc": Expectation(0.3, 0.3, 1.0, 0.6, speed_power=-1.0),
    "failure": Expectation(0.2, 0.15, 0.15, 0.0),
}
LEANING_ON_CAPACITY = {"latency": -1.0, "checkpoint": -0.5, "failure": 0.0}
# No trial can show how far past the limit a setting would have gone, so a prediction stops at this share of it.
_FURTHEST_PAST_THE_LIMIT = -0.02


def observed(name: str, m: Measurement, job: Job) -> float:
    """NaN where the trial says nothing about the figure."""
    if name == "failure":
        return float(m.outcome != "ok")
    figure = FIGURES[name]
    value = figure.of(m)
    # A failed trial's zero is a true level only where the level is no logarithm.
    shown = m.outcome in _ALSO_KNOWN_AFTER.get(name, ()) and (value or figure.of_the_limit)
    known = m.outcome == "ok" or shown
    return figure.level(value, job.container.memory_bytes) if known and value is not None else math.nan


def predicted(name: str, prediction: Prediction, job: Job) -> Array:
    if name == "failure":
        return np.zeros_like(prediction.capacity_eps)
    figure = FIGURES[name]
    values = getattr(prediction, figure.field)
    if figure.of_the_limit:
        return np.asarray(np.maximum(_FURTHEST_PAST_THE_LIMIT, values / job.container.memory_bytes))
    return np.asarray(np.log(np.maximum(values, LEAST_VALUE)))
