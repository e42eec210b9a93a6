"""What a candidate is worth under doubt, and what the guided sampler proposes, under a belief that the test gives."""

import math
from dataclasses import dataclass
from types import SimpleNamespace

import moocore
import numpy as np
import optuna
import pytest
from scipy.stats import norm

from search_spaces.knob import Knob, Range
from search_spaces.space import SearchSpace
from tests.tuner.deciding.runs import REQUIRE, entry
from tuner.search.gain import expected_gain, worth
from tuner.search.guided import GuidedSampler, best_tried, neighbours

# The baseline's volume reaches to twice its timings, and down to the required headroom.
SIDE, DEPTH = math.log(2), 0.2


@dataclass(frozen=True)
class Believed:
    """Of one setting. Only its latency is in doubt, partly for a reason that all settings share."""

    latency: float = 100
    checkpoint: float = 1
    headroom: float = 0.3
    chance: float = 1
    choice: str = "usual"
    shared_doubt: float = 1e-6
    own_doubt: float = 0


class Rows(list):
    def __getitem__(self, rows):
        return Rows(np.array(list(self), dtype=object)[rows])

    def __add__(self, other):
        return Rows([*self, *other])

    def column(self, name):
        return np.array([getattr(each, name) for each in self])


class Dictated:
    def __init__(self, tried, earlier=None):
        self.tried, self.earlier, self.geometry = Rows(tried), earlier, self

    def about(self, placed):
        def estimate(mean, shared, own=0):
            return SimpleNamespace(mean=mean, variance=shared**2 + own**2, shared=shared)

        certain, doubts = np.full(len(placed), 1e-6), (placed.column("shared_doubt"), placed.column("own_doubt"))
        return {
            "latency": estimate(np.log(placed.column("latency")), *doubts),
            "checkpoint": estimate(np.log(placed.column("checkpoint")), certain),
            "headroom": estimate(placed.column("headroom"), certain),
            "chance": placed.column("chance"),
        }

    def log_chance(self, estimates):
        return np.log(estimates["chance"])

    def kernels(self, a, b):
        return np.ones((len(a), len(b)))

    def covariance(self, name, placed, estimate, kernels, count):
        shared = self.about(placed)[name].shared
        return np.outer(estimate.shared, shared[:count]) * kernels

    def has_new_choice(self, placed, known):
        return ~np.isin(placed.column("choice"), known.column("choice"))


class EvenDraws:
    """Quantiles of the upper half of the normal distribution, so that few draws give a close answer."""

    def standard_normal(self, shape):
        return np.broadcast_to(norm.ppf(0.5 + (np.arange(shape[0])[:, None] + 0.5) / shape[0] / 2), shape)


def worths(known, candidates, baseline_row=0, earlier=None):
    return np.exp(worth(Dictated(known, earlier), Rows(known), Rows(candidates), baseline_row, REQUIRE, EvenDraws()))


def expected_excess(mean, deviation):
    return mean * norm.cdf(mean / deviation) + deviation * norm.pdf(mean / deviation)


@pytest.mark.parametrize("size", range(7))
def test_a_certain_point_gains_the_volume_that_it_adds(size):
    random = np.random.default_rng(size)
    front, points = random.uniform(-0.1, 1, (size, 3)), random.uniform(-0.1, 1.2, (8, 3))

    def volume(rows):
        return moocore.hypervolume(np.array([[0, 0, 0], *rows]), ref=[0, 0, 0], maximise=True)

    added = [volume([*front, point]) - volume(front) for point in points]
    assert expected_gain(front, points, np.full((8, 3), 1e-9)) == pytest.approx(added, abs=1e-7)


def test_a_doubtful_point_gains_its_mean_volume_less_what_is_covered():
    front, mean, deviation = np.array([[1, 2, 0.5]]), np.array([[0.8, 2.5, 0.1]]), np.array([[0.3, 0.7, 0.4]])
    whole = expected_excess(mean, deviation)
    covered = whole - expected_excess(mean - front, deviation)
    assert expected_gain(front, mean, deviation) == pytest.approx([whole.prod() - covered.prod()])


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize(("shared", "own"), [(0.2, 0), (0.2, 0.1), (0, 0.1), (0.1, 0.15), (-0.05, 0)])
def test_only_the_doubt_about_the_difference_from_what_was_tried_is_worth_a_trial(repeats, shared, own):
    known, candidate = [Believed(shared_doubt=0.2)] * repeats, Believed(95, shared_doubt=shared, own_doubt=own)
    excess = expected_excess(math.log(100 / 95), math.hypot(0.2 - shared, own, 1e-9))
    assert worths(known, [candidate]) == pytest.approx([excess * SIDE * DEPTH], rel=0.03)


def test_without_a_baseline_the_median_setting_says_what_is_too_slow():
    known, candidates = [Believed(checkpoint=9, chance=0.1)], [Believed(), Believed(checkpoint=0.5)]
    assert worths(known, candidates, None) == pytest.approx(SIDE * DEPTH * np.log([2, 4]), rel=1e-3)


def test_a_choice_that_an_earlier_study_tried_is_not_new():
    candidates, earlier = [Believed(50, choice=each) for each in ("usual", "old", "new")], [Believed(choice="old")]
    found = worths([Believed()], candidates, earlier=Dictated(earlier))
    assert found / found[0] == pytest.approx([1, 1, math.exp(3)])


def test_only_the_160_most_promising_candidates_are_scored():
    # The fastest is left out for its low chance, and the slowest is kept for its doubt.
    candidates = [Believed(10, chance=0.01), *(Believed(50 + n / 10) for n in range(170)), Believed(100, own_doubt=3)]
    assert list(np.flatnonzero(worths([Believed()], candidates))) == [*range(1, 160), 171]


def guide_to(world, pool):
    """The knob `x` is an index of `world`, whose first is today's setting. The knob `y` is fixed."""
    knobs = Knob("x", "x", Range(0, len(world) - 1), str, int), Knob("y", "y", Range(7, 7), str, int)

    def valid(points):
        kept = list(points)
        return kept, Rows(world[point["x"]] for point in kept) or None

    return SimpleNamespace(
        experiment=SimpleNamespace(space=SearchSpace({}, knobs), job=SimpleNamespace(require=REQUIRE)),
        geometry=SimpleNamespace(knobs=knobs[:1]),
        pool=valid([{"x": x, "y": 7} for x in pool]),
        valid=valid,
        job_model=lambda entries: (Dictated(world[each.params.get("x", 0)] for each in entries), entries),
    )


def tried(x, **figures):
    return entry(**figures).model_copy(update={"params": {"x": x, "y": 7}})


def proposals(fitter, entries=None, count=1, seed=0):
    """Each proposal is still running when the next is made."""
    study = optuna.create_study(sampler=GuidedSampler(fitter, seed))
    for each in [entry(baseline=True)] if entries is None else entries:
        study.add_trial(optuna.create_trial(value=0, user_attrs={"entry": each.model_dump(mode="json")}))
    last = fitter.geometry.knobs[0].domain.high
    return [study.ask().suggest_int("x", 0, last) for _ in range(count)]


VALLEY = [Believed(), *(Believed(50 + abs(x - 13)) for x in range(1, 20))]


def test_the_best_setting_is_found_between_the_points_of_the_pool():
    assert proposals(guide_to(VALLEY, range(0, 20, 2))) == [13]


def test_the_best_of_the_pool_is_proposed_if_all_of_its_neighbours_are_refused():
    fitter = guide_to(VALLEY, [2, 4, 6, 8, 10, 12, 16, 18])
    fitter.valid = lambda points: ([], None)
    assert proposals(fitter) == [12]


def test_a_running_trial_counts_as_tried():
    world = [Believed(), Believed(20), Believed(21), Believed(checkpoint=0.8), Believed(99)]
    assert proposals(guide_to(world, range(5)), count=2) == [1, 3]


def test_a_trial_that_broke_does_not_count_as_tried():
    study = optuna.create_study(sampler=GuidedSampler(guide_to(VALLEY, range(20)), 0))
    study.add_trial(optuna.create_trial(value=0, user_attrs={"entry": entry(baseline=True).model_dump(mode="json")}))
    broken = study.ask()
    assert broken.suggest_int("x", 0, 19) == 13
    study.tell(broken, state=optuna.trial.TrialState.FAIL)
    assert study.ask().suggest_int("x", 0, 19) == 13


def test_no_setting_is_tried_twice_until_all_were():
    # A setting that will hardly be feasible covers no volume, so a repeat of it would still promise the most.
    world = [Believed(), Believed(10, chance=0.49), Believed(99), Believed(20, chance=0.49)]
    fitter = guide_to(world, range(4))
    *first, again = proposals(fitter, [entry(baseline=True), tried(1)], count=4)
    assert first == [3, 2, 0] and again in range(4)


@pytest.mark.parametrize(("outcome", "proposed"), [("ok", 1), ("fell_behind", 2)])
def test_twice_the_latency_of_a_baseline_that_ran_is_too_slow(outcome, proposed):
    world = [Believed(), Believed(95), Believed(210, 0.01), Believed(900), Believed(900), Believed(900)]
    entries = [tried(3), entry(baseline=True, outcome=outcome), tried(4), tried(5)]
    fitter = guide_to(world, [1, 2])
    fitter.valid = lambda points: ([], None)
    assert proposals(fitter, entries) == [proposed]


@pytest.mark.parametrize("entries", [[], None], ids=["at random before any trial", "guided"])
def test_the_proposals_follow_the_seed(entries):
    fitter = guide_to([Believed(100 - min(x, 9000 - x) / 100) for x in range(9000)], [1, 2])
    first, same, other = (proposals(fitter, entries, 2, seed) for seed in (1, 1, 2))
    assert first == same != other


def test_a_neighbour_keeps_its_parents_other_values_and_stays_in_the_range():
    knobs = [Knob(name, name, Range(0, 3), str, int) for name in "abcd"]
    points = list(neighbours([dict.fromkeys("abcd", 9)] * 4, knobs, np.random.default_rng(0)))
    assert all(len(point) == 4 and 9 in point.values() for point in points)
    assert {value for point in points for value in point.values()} == {0, 1, 2, 3, 9}


def test_parents_are_ranked_by_the_product_of_their_timings():
    entries = [tried(0, latency=10, checkpoint=9), tried(1, latency=40, checkpoint=0.5), tried(2, latency=30)]
    assert [point["x"] for point in best_tried(entries)] == [1, 2]
