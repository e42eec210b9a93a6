"""The guided sampler and its parts. How well it searches real jobs is a benchmark's question."""

import moocore
import numpy as np
import optuna
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flink_config.options import validate
from objectives.request import TrialRequest
from objectives.surrogate import SurrogateRunner
from search_spaces.presets import LAYOUTS
from tests.tuner.worlds import figures
from tuner.records.setting import setting_at
from tuner.records.trial import DIRECTIONS, Entry
from tuner.search.distributions import distributions
from tuner.search.gain import expected_gain
from tuner.search.guided import GuidedSampler
from tuner.search.model_fitter import ModelFitter
from tuner.search.proposals import Proposer

JOB = "name: x\nworkload: {builtin: deduplication, rate: 500}\nsearch: {preset: core, bloom_filter: [false, true]}"
points = st.lists(st.floats(-0.5, 2), min_size=3, max_size=3)


@given(st.lists(points, max_size=6), points)
def test_a_certain_gain_is_the_hypervolume_that_is_added(front, new):
    def volume(rows):
        return moocore.hypervolume(np.clip([[0, 0, 0], *rows], 0, None), ref=[0, 0, 0], maximise=True)

    gain = expected_gain(np.reshape(front, (-1, 3)), np.array([new]), np.full((1, 3), 1e-9))
    assert gain[0] == pytest.approx(volume([*front, new]) - volume(front), abs=1e-6)


@settings(max_examples=5)
@given(st.lists(points, max_size=4), points)
def test_an_uncertain_gain_is_the_mean_of_certain_ones(front, mean):
    front, drawn = np.reshape(front, (-1, 3)), np.random.default_rng(0).normal(mean, 0.4, (40_000, 3))
    sampled = expected_gain(front, drawn, np.full_like(drawn, 1e-9)).mean()
    assert expected_gain(front, np.array([mean]), np.full((1, 3), 0.4))[0] == pytest.approx(sampled, rel=0.05, abs=2e-3)


@pytest.fixture
def loaded(experiment):
    return experiment(JOB)


def trials(loaded, count, alter=lambda m, point, number: {}):
    """The surrogate's own predictions, altered, as if they had been measured."""
    runner, entries = SurrogateRunner(), []
    for number, point in enumerate([{}, *ModelFitter(loaded).pool[0][: count - 1]]):
        m = runner.run(TrialRequest(loaded.job, setting_at(loaded, point).options, 500))
        m = loaded.job.require.judge(m.model_copy(update=alter(m, point, number)))
        entries.append(Entry(**dict(m), number=number, params=point, is_baseline=not point))
    return entries


def filter_effect(fitter, entries):
    batch = [setting_at(fitter.experiment, {"bloom_filter": each}).options for each in (False, True)]
    return float(np.exp(np.diff(fitter.job_model(entries)[0].about(fitter.geometry.place(batch))["latency"].mean))[0])


def test_trust_in_a_wrong_surrogate_fades(loaded):
    def trust(power):
        entries = trials(loaded, 25, lambda m, *_: {"capacity_eps": 9000 * (m.capacity_eps / 9000) ** power})
        fitter = ModelFitter(loaded)
        believed = fitter.job_model(entries)[0].about(fitter.pool[1])["capacity"]
        return np.polyfit(believed.hints[:, 0], believed.mean, 1)[0]

    assert trust(1) > 0.7 and trust(-1) < 0


def test_a_faster_machine_is_not_taken_for_a_better_setting(loaded):
    def alter(m, point, number):
        # Most trials with the filter met a machine at twice the speed. The filter itself does nothing.
        fast = bool(point.get("bloom_filter")) != (number % 5 == 4)
        return {
            "machine_speed": 100 * (1 + fast),
            "latency_p99_ms": 400 / (1 + fast) ** 2,
            "capacity_eps": 4000 * (1 + fast),
        }

    assert filter_effect(ModelFitter(loaded), trials(loaded, 25, alter)) == pytest.approx(1, abs=0.15)


def test_it_starts_warm_from_an_earlier_study(loaded):
    earlier = trials(loaded, 20, lambda m, point, _: {"latency_p99_ms": 900 if point.get("bloom_filter") else 100})
    baseline = trials(loaded, 1)
    assert (
        filter_effect(ModelFitter(loaded), baseline) <= 1 and filter_effect(ModelFitter(loaded, earlier), baseline) > 2
    )


def test_it_keeps_away_from_what_other_workers_are_running(loaded):
    fitter, entries, pending = ModelFitter(loaded), trials(loaded, 6), []

    def propose(running):
        return Proposer(loaded, lambda _: GuidedSampler(fitter, 0), 0).propose(entries, running).params

    for _ in range(3):
        pending.append(propose(pending))
    assert propose([]) == pending[0]
    for a, b in ((0, 1), (0, 2), (1, 2)):
        assert sum(pending[a][name] != pending[b][name] for name in pending[a]) > 1


def test_it_learns_to_stay_feasible(loaded):
    entries = trials(loaded, 14, lambda m, point, _: {"capacity_eps": 300 if point.get("bloom_filter") else 2000})
    fitter = ModelFitter(loaded)
    for seed in range(3):
        assert not Proposer(loaded, lambda s: GuidedSampler(fitter, s), seed).propose(entries).params["bloom_filter"]


def test_it_serves_a_plain_optuna_study(loaded):
    study = optuna.create_study(directions=DIRECTIONS, sampler=GuidedSampler(ModelFitter(loaded), 0))
    for entry in trials(loaded, 2):
        trial = study.ask(distributions(loaded.space))
        trial.set_user_attr("entry", entry.model_dump(mode="json"))
        study.tell(trial, [1, 1, 1])
    validate(loaded.space.options(study.ask(distributions(loaded.space)).params), 1)


@pytest.mark.parametrize(
    "varied", ["", ", bloom_filter: [false, true]", ", state.backend.rocksdb.files.open: {min: 9, max: 99}"]
)
def test_a_space_with_few_points_still_gives_its_trials(cli, job_file, scripted, no_mlflow, varied):
    scripted()
    fixed = "managed_fraction: 0.3, write_buffer_ratio: 0.5, write_buffer_size: 8m, write_buffer_count: 2"
    search = f"search: {{preset: core, {fixed}, compaction_threads: 2, compression: lz4{varied}}}"
    assert len(cli("run", job_file(search, confirm="true"), "--trials", 5, "--json").json["trials"]) == 5


def test_each_codec_is_tried_early(cli, job_file, scripted, no_mlflow):
    scripted(world=lambda *_: figures(100))
    tried = cli("run", job_file("search: core"), "--trials", 6, "--json").json["trials"]
    assert {"NO", "LZ4", "ZSTD"} <= {codec for m in tried[1:] for codec in LAYOUTS[m["params"]["compression"]]}


def test_layouts_are_alike_in_the_levels_that_share_a_codec(loaded):
    geometry = ModelFitter(loaded).geometry
    names = ("lz4", "lz4-zstd", "none-lz4-zstd", "snappy")
    placed = geometry.place([setting_at(loaded, {"compression": name}).options for name in names])
    column = [knob.name for knob in geometry.knobs].index("compression")
    assert geometry.kernels(placed[:1], placed)[column, 0] == pytest.approx([1, 2 / 3, 1 / 3, 0])
    assert geometry.has_new_choice(placed, placed[:1]).tolist() == [False, False, True, True]
