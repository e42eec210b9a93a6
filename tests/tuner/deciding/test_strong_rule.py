"""The rule of thumb with which a search starts."""

import pytest

from flink_config.memory import split_memory
from tests.tuner.deciding.runs import dead, entry, run
from tuner.result.figure_text import short_key
from tuner.search.proposals import Proposer, tpe_sampler
from tuner.search.strong_rule import strong_rule

JOB = "name: x\nworkload: {builtin: deduplication, rate: 500}\ncontainer: {memory: 4g, cpus: 2}\n"


def today(heap=0.1, gc=0.005, headroom=0.9):
    return run(heap_after_gc_share=heap, gc_time_share=gc, headroom=headroom)


def test_it_changes_the_filter_the_codec_and_the_managed_memory_only(experiment):
    changes = {short_key(key): value for key, value in strong_rule(experiment(JOB), today()).changes.items()}
    assert float(changes.pop("managed.fraction")) > 0.6
    assert changes == {"use-bloom-filter": "true", "compression.per.level": "LZ4_COMPRESSION"}


@pytest.mark.parametrize(("baseline", "left"), [(today(heap=0.245), 0.5), (today(gc=0.028), 0.8), (today(0.6), 1)])
def test_the_heap_keeps_what_it_needs(experiment, baseline, left):
    loaded = experiment(JOB)
    share = split_memory(strong_rule(loaded, baseline).options).heap / split_memory(loaded.job.baseline).heap
    assert left <= share < left + 0.03


@pytest.mark.parametrize("baseline", [dead(), today(heap=None)])
def test_no_memory_is_spare_where_none_was_seen_to_be(experiment, baseline):
    assert strong_rule(experiment(JOB), baseline).params["managed_fraction"] == 0.4


def test_it_takes_only_the_headroom_that_is_not_required(experiment, monkeypatch):
    def predict(job, settings, *_):
        return type("Prediction", (), {"headroom_bytes": settings.heap_bytes})

    monkeypatch.setattr("tuner.search.strong_rule.predict", predict)
    loaded = experiment(JOB)
    baseline = today().model_copy(update={"headroom_bytes": loaded.job.require.headroom_bytes + (200 << 20)})
    taken = split_memory(loaded.job.baseline).heap - split_memory(strong_rule(loaded, baseline).options).heap
    assert 160 << 20 < taken <= 200 << 20


def test_it_stays_in_the_space(experiment):
    search = "search: {preset: core, compression: [none, zstd], managed_fraction: [0.2, 0.5], write_buffer_count: 3}"
    loaded = experiment(JOB + search)
    params = strong_rule(loaded, today()).params
    assert all(knob.allows(params[knob.name]) for knob in loaded.space.knobs)
    assert (params["managed_fraction"], "bloom_filter" in params) == (0.5, False)


def test_it_is_proposed_once_after_the_baselines(experiment):
    loaded, baseline = experiment(JOB), entry(baseline=True)
    entries = [baseline, baseline.model_copy(update={"number": 1, "miniature": run(scale=8)})]
    proposer, rule = Proposer(loaded, tpe_sampler, 0), strong_rule(loaded, baseline)
    assert proposer.propose(entries) == rule
    assert proposer.propose(entries, [rule.params]) != rule
    assert proposer.propose([*entries, entry(2).model_copy(update=dict(rule))]) != rule
