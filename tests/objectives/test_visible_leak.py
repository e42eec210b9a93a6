"""The leak that a soak says it could have seen is one that it flags."""

import random

import pytest

from flink_config.sizes import MIB
from objectives.real.readings.leak import is_climbing, memory_growth_bytes, visible_leak_bytes_per_h

LIMIT, HEADROOM = 4096 * MIB, 600 * MIB


def samples(draw, slices, scatter_bytes, leak_bytes_per_h=0):
    return [(60.0 * n, 3000 * MIB + leak_bytes_per_h * n / 60 + draw.gauss(0, scatter_bytes)) for n in range(slices)]


def is_flagged(charged):
    return is_climbing(memory_growth_bytes(charged), charged[-1][0], HEADROOM, LIMIT)


@pytest.mark.parametrize(("slices", "scatter_mib"), [(6, 2), (6, 20), (12, 60)])
def test_the_visible_leak_is_flagged_and_a_fifth_of_it_mostly_is_not(slices, scatter_mib):
    draw, scatter = random.Random(0), scatter_mib * MIB
    visible = [visible_leak_bytes_per_h(samples(draw, slices, scatter), HEADROOM, LIMIT) for _ in range(200)]
    whole, fifth = (sum(is_flagged(samples(draw, slices, scatter, each / by)) for each in visible) for by in (1, 5))
    assert whole >= 165 and fifth <= 100


def test_without_scatter_it_is_the_pace_that_is_tolerated():
    draw = random.Random(0)
    visible = visible_leak_bytes_per_h(samples(draw, 6, 0), HEADROOM, LIMIT)
    assert visible == pytest.approx(HEADROOM / 2, rel=1e-6)
    assert is_flagged(samples(draw, 6, 0, visible)) and not is_flagged(samples(draw, 6, 0, 0.99 * visible))
