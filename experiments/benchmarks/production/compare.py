"""Fresh interleaved pairs of our answer with each rival. A run that chose an answer would flatter it."""

import random
from functools import partial

from experiments.benchmarks.production.bench import Bench, Options
from experiments.benchmarks.production.operators_rule import operators_rule
from experiments.benchmarks.production.records import Row, stored
from objectives.real.runner import RealRunner
from tuner.search.strong_rule import strong_rule

_PAIRS = 4


def run(bench: Bench) -> None:
    verdict = bench.needed("verdict", "study")
    in_pairs(bench, verdict, _rivals(bench, verdict["rate_eps"]))


def in_pairs(bench: Bench, verdict: Row, rivals: dict[str, Options]) -> None:
    rate_eps = verdict["rate_eps"]

    def pair(rival: str, number: int) -> Row:
        # Each side goes first in every other pair, and no two pairs measure the same events.
        ours_first = (number + random.Random(rival).getrandbits(1)) % 2 == 0
        lead_in = random.Random(f"{rival} {number}").random()
        sides = [("ours", verdict["options"]), ("theirs", rivals[rival])][:: 1 if ours_first else -1]
        runs = bench.runner.run_pair(*(bench.trial(options, rate_eps, lead_in) for _, options in sides))
        return {side: stored(m) for (side, _), m in zip(sides, runs, strict=True)} | {"ours_first": ours_first}

    for number in range(bench.count or _PAIRS):
        for rival in random.Random(number).sample(list(rivals), len(rivals)):
            bench.once("compare", partial(pair, rival, number), rival=rival, number=number)


def _rivals(bench: Bench, rate_eps: float) -> dict[str, Options]:
    experiment, runner = bench.experiment, bench.runner
    defaults = dict(experiment.job.baseline)

    def strong() -> Row:
        baseline = bench.run("rules baseline", bench.trial(defaults, rate_eps))
        return {"options": strong_rule(experiment, baseline).options}

    rivals: dict[str, Options] = {"defaults": defaults}
    if bench.defaults_only:
        return rivals
    # Recorded, so that all pairs of a rule have the same settings.
    rivals["strong rule"] = bench.records.once("rule", strong, rule="strong")["options"]
    if isinstance(runner, RealRunner):  # the rule reads a running JVM
        changes = partial(operators_rule, runner, experiment.job, rate_eps)
        rule = bench.once("rule", lambda: {"options": defaults | changes()}, rule="operator")
        rivals["operator's rule"] = rule["options"]
    if advice := bench.records.first("peer advice"):
        rivals[advice["better"]] = advice["options"][advice["better"]]
    else:
        print("The step `peers` is not finished, so the optimizer is left out. Run this step again after it.")
    return rivals
