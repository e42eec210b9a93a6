"""What a finalist says of its own changes, and how far its diff is shortened."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.tuner.deciding.test_finalists import chosen, letters, trial
from tuner.experiment import load_experiment
from tuner.records.confirmation import Finalist
from tuner.records.setting import setting_at
from tuner.search.finalists import choose_finalists, standing_finalist
from tuner.search.trimming import each_undone


def experiment(folder, knobs):
    path = folder / "e.yaml"
    path.write_text(f"name: x\nworkload: deduplication\nsearch: {{preset: core, {knobs}}}")
    return load_experiment(path)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return experiment(tmp_path_factory.mktemp("diffs"), "bloom_filter: [false, true]")


@pytest.fixture(scope="module")
def pinned(tmp_path_factory):
    return experiment(tmp_path_factory.mktemp("diffs"), "bloom_filter: true")


def favourite(made, tried, **gains):
    """`gains` has each knob's gain in latency."""

    def about(names):
        none = SimpleNamespace(mean=np.zeros(len(names)))
        latency = np.array([-sum(gains.get(each, 0) for each in name) for name in names])
        return {"latency": SimpleNamespace(mean=latency), "checkpoint": none, "headroom": none, "capacity": none}

    job_model = SimpleNamespace(
        geometry=SimpleNamespace(place=lambda batch: [*map(letters, batch)]),
        about=about,
        log_chance=lambda estimates: estimates["headroom"].mean,
    )
    fitter = SimpleNamespace(experiment=made, job_model=lambda entries: (job_model, entries))
    return choose_finalists(fitter, [trial(made, ""), tried], "latency", (), ())[0]


def test_a_finalist_names_what_was_reverted_and_what_each_change_is_worth(made):
    found = favourite(made, trial(made, "ftw", 5), f=0.5, t=0.01, w=0.2)
    assert (found.trial, letters(found.changes), letters(found.reverted), found.fixed) == (5, "fw", "t", [])
    assert {letters([key]): cost for key, cost in found.undoing_costs.items()} == pytest.approx({"f": 0.5, "w": 0.2})


def test_a_value_that_the_experiment_fixes_stays_although_it_gains_nothing(pinned):
    found = favourite(pinned, trial(pinned, "ft", 1), t=0.5)
    assert (letters(found.changes), letters(found.fixed), letters(found.undoing_costs)) == ("ft", "f", "t")


def test_earlier_advice_takes_on_the_values_that_the_experiment_fixes(pinned):
    found = standing_finalist(pinned, Finalist(options={}, params={"compaction_threads": 4}, trial=1, fixed=["key"]))
    assert (letters(found.changes), found.trial, found.fixed) == ("ft", None, ["key"])


def test_a_finalist_that_replaces_a_failing_baseline_is_shortened_without_any_gain(made):
    assert chosen(made, "ft", today={"capacity": 9}, chance={"": 0.1, "t": 0.1}, latency={"t": 0.01}) == "f ft"


def test_only_the_best_trial_gets_a_second_try_whole(made):
    # Both trials shorten to the same finalist, and the better one has only that change.
    assert chosen(made, "f ft", latency={"f": 0.5, "t": -0.01}) == "f"


def test_small_losses_of_chance_do_not_add_up_while_a_diff_is_shortened(made):
    chance = {"ftw": 0.7, "ft": 0.68, "fw": 0.1, "f": 0.66}
    assert chosen(made, "ftw", latency={"f": 0.5}, chance=chance) == "ft ftw"


def test_a_change_is_not_undone_if_flink_would_refuse_the_rest(tmp_path):
    made = experiment(tmp_path, "high_priority_ratio: [0.05, 0.3], write_buffer_ratio: [0.1, 0.95]")
    both = setting_at(made, {"write_buffer_ratio": 0.95, "high_priority_ratio": 0.05})
    assert list(each_undone(made, both)) == ["write_buffer_ratio"]
    assert standing_finalist(made, Finalist(options={}, params={"write_buffer_ratio": 0.95}, trial=1)) is None


def test_a_knob_at_todays_value_is_no_change_to_undo(made):
    assert list(each_undone(made, setting_at(made, {"bloom_filter": False, "compaction_threads": 4}))) == [
        "compaction_threads"
    ]
