"""The stated error rates, on seeded random pairs."""

import json
import math
import statistics

import numpy as np
import pytest
from scipy.stats import t as student

from experiments.benchmarks.production.records import stored
from experiments.benchmarks.verdicts import Noise, World, confirmed, noise_in
from tests.tuner.deciding.runs import LIMIT, REQUIRE, confirmation, dead, gaining, paired, run, with_low
from tests.tuner.deciding.test_contests import play
from tuner.confirmation.boundaries import critical_t
from tuner.confirmation.evidence import comparison
from tuner.confirmation.gains import Gain
from tuner.records.confirmation import Contest
from tuner.result.verdict_text import confirmed_headline

NOISE = Noise(0.15, 0.05, 0.05)


@pytest.mark.parametrize(("most_pairs", "error_rate"), [(3, 0.025), (4, 0.025), (5, 0.1), (16, 0.0125), (40, 0.025)])
def test_noise_crosses_a_boundary_as_often_as_stated(most_pairs, error_rate):
    noise = np.random.default_rng(0).normal(0, 7, (draws := 100_000, most_pairs))
    counts = np.arange(3, most_pairs + 1)
    means, squares = (each.cumsum(axis=1)[:, 2:] / counts for each in (noise, noise**2))
    t = means / np.sqrt((squares - means**2) / (counts - 1))
    crossed = (t > [critical_t(int(count), most_pairs, error_rate) for count in counts]).any(axis=1)
    assert crossed.mean() == pytest.approx(error_rate, abs=3 * math.sqrt(error_rate / draws))


def test_the_first_look_gets_a_third_of_the_error_rate_or_all_that_there_is():
    assert [critical_t(3, most, 0.03) for most in (3, 4, 16, 1000)] == pytest.approx(
        student.isf([0.03, 0.015, 0.01, 0.01], 2)
    )


def test_the_estimate_at_the_stop_has_lost_most_of_its_bias():
    stops = []
    for values in np.random.default_rng(0).normal(0.22, 0.2, (400, 16)).tolist():
        looks = (Gain.from_values(values[:count], 16) for count in range(3, 17))
        stops += [next((gain for gain in looks if gain.low() > 0), None)]
    won = [gain for gain in stops if gain]
    assert statistics.fmean(gain.mean for gain in won) > 0.22 + 0.03
    assert statistics.fmean(gain.without_luck() for gain in won) == pytest.approx(0.22, abs=0.015)
    assert all(gain.low() <= gain.without_luck() <= gain.mean for gain in won)


def test_a_result_shows_the_corrected_gain_and_the_interval_of_all_looks():
    pairs = gaining(with_low(8, 0.3, 0.01, 0.025, 16))
    begun = confirmation("a", pairs=16)
    begun.contests = [Contest(finalist=begun.finalists[0], rival="baseline", pairs=pairs)]
    now, released = (comparison(each, LIMIT)[0] for each in (play(begun).winner, begun.contests[0]))
    assert released.change == pytest.approx(math.expm1(-0.3)) and released.change + 0.01 < now.change < 0
    assert now.interval == pytest.approx((math.expm1(-0.59), math.expm1(-0.01)))
    assert now.interval[0] < released.interval[0] < released.interval[1] < now.interval[1]


def test_a_second_finalist_needs_more_evidence_than_the_first():
    def winner(finalists, error_rate):
        own = [pair.finalist for pair in gaining(with_low(3, 0.3, 0.001, error_rate, 3))]
        return play(confirmation(finalists, pairs=3), a=[dead()], b=own, today=[run(latency=1000)]).winner

    assert winner("b", 0.025) and winner("ab", 0.025 / 4) and not winner("ab", 0.025 / 3)


def test_a_borderline_finalist_is_not_advised_and_the_headline_says_why():
    done = play(confirmation("a", pairs=3), a=[run(latency=50, capacity=each) for each in (1190, 1300, 1150)])
    assert done.verdict == "keep"
    assert "is not shown to meet the required capacity: it missed in 2" in confirmed_headline(done, REQUIRE)


@pytest.mark.parametrize(
    ("world", "least", "most"),
    [
        (World(latency=0.8), 32, 40),
        (World(latency=0.6, spare=1.03), 32, 40),
        (World(latency=0.6, checkpoint=1.1), 0, 5),
    ],
)
def test_changes_in_forty_simulated_studies(world, least, most):
    assert least <= sum(confirmed(world, NOISE, seed).verdict == "change" for seed in range(40)) <= most


def test_identical_settings_are_a_change_in_under_one_study_of_twenty():
    worlds = World(), World(deaths=0.05, crowded=0.1), World(at_floor=True), World(spare=1.0)
    assert sum(confirmed(worlds[seed % 4], NOISE, seed).verdict == "change" for seed in range(200)) < 10


def test_the_benchmark_reads_its_noise_from_pairs_of_identical_settings(tmp_path):
    own = [run(latency=100 * math.exp(sign * 0.2), capacity=5000 * math.exp(0.1)) for sign in (1, -1, 1)]
    pairs = paired([run()] * 5, [*own, dead(), run(latency=9000, crowded_share=0.5)])
    path = tmp_path / "pairs.jsonl"
    rows = [{"step": "same pair", "runs": [stored(pair.rival), stored(pair.finalist)]} for pair in pairs]
    path.write_text("\n".join(map(json.dumps, [{"step": "rate"}, *rows])))
    assert noise_in(path) == pytest.approx((0.2, 0, 0.1))
    path.write_text("\n".join(map(json.dumps, rows[1:])))
    with pytest.raises(ValueError, match="2 sound"):
        noise_in(path)
