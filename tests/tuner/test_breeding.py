import optuna
from optuna.distributions import FloatDistribution

from tuner.search.breeding import BreedingSampler


def test_a_child_has_most_knobs_from_two_parents_and_a_few_new_ones():
    knobs = {f"knob {number}": FloatDistribution(0, 1) for number in range(10)}
    parents = [dict.fromkeys(knobs, value) for value in (0.1, 0.2, 0.3)]
    study = optuna.create_study(sampler=BreedingSampler(parents, seed=0))
    children = [list(study.ask(knobs).params.values()) for _ in range(200)]
    assert {len(set(child) & {0.1, 0.2, 0.3}) for child in children} == {1, 2}
    assert 1.7 < sum(value not in (0.1, 0.2, 0.3) for child in children for value in child) / 200 < 2.3


def test_a_long_study_goes_on_by_breeding_and_repeats_no_setting(cli, job_file, no_mlflow, monkeypatch):
    monkeypatch.setattr("tuner.search.proposals._BREEDS_FROM", 10)
    monkeypatch.setattr("tuner.search.proposals._BROOD", 5)
    broods = []
    monkeypatch.setattr(
        "tuner.search.proposals.BreedingSampler", lambda *given: broods.append(given) or BreedingSampler(*given)
    )
    trials = cli("run", job_file("runner: surrogate"), "--trials", 30, "--json").json["trials"]
    assert len({str(each["options"]) for each in trials}) == 30 and len(broods) == 4
    assert all(parent in [m["params"] for m in trials if m["feasible"]] for parents, _ in broods for parent in parents)
