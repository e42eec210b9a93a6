"""Moves a trial to another machine speed, by the powers that the guided sampler starts from."""

from objectives.measurement import Measurement
from tuner.records.figures import FIGURES
from tuner.search.figures import EXPECTED


def figures_at_speed(m: Measurement, factor: float) -> dict[str, float]:
    """By field, on a machine `factor` times as fast."""
    return {
        figure.field: value * factor ** EXPECTED[name].speed_power
        for name, figure in FIGURES.items()
        if not figure.of_the_limit and (value := figure.of(m))
    }
