"""Runs random settings at full size and as the miniatures that a study would make of them."""

from itertools import islice

from experiments.benchmarks.design import space_filling
from experiments.benchmarks.production.bench import Bench
from tuner.records.setting import trial_options
from tuner.search.miniatures import miniature_request, scale_for

_SETTINGS = 10
_TRIES_A_SETTING = 3


def run(bench: Bench) -> None:
    experiment, rate_eps, wanted = bench.experiment, bench.own_rate_eps("miniature"), bench.count or _SETTINGS
    baseline = bench.run("miniature baseline", bench.trial(experiment.job.baseline, rate_eps))
    scale = scale_for(experiment, baseline)
    if scale == 1:
        raise SystemExit(f"A study of {bench.records.case} makes no miniature: it searches at full size.")
    compared = 0
    for number, point in enumerate(islice(space_filling(experiment, bench.seed), _TRIES_A_SETTING * wanted)):
        options, labels = trial_options(experiment, point), {"seed": bench.seed, "number": number}
        full = bench.run("full size", bench.trial(options, rate_eps), **labels)
        if full.per_event:  # a setting that ends early has no counters to match
            small = bench.run("miniature", miniature_request(experiment, options, baseline, scale), **labels)
            compared += small.per_event is not None
        if compared == wanted:
            return
