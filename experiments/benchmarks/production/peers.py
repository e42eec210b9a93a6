"""General optimizers on full-size trials of our search space. They take turns, so that they meet the same machine.

Neither the trial of the baseline nor the time that they think is charged to them, and their last trial may run over.
"""

import statistics
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import optuna
from optuna.samplers import GPSampler

from experiments.benchmarks.production.bench import Bench
from experiments.benchmarks.production.optuna_peer import OptunaPeer
from experiments.benchmarks.production.records import Row, stored
from experiments.benchmarks.production.study_time import seconds_by_phase
from experiments.benchmarks.speed import figures_at_speed
from flink_config.options import effective
from tuner.experiment import Experiment
from tuner.records.setting import Point, trial_options
from tuner.records.trial import Entry
from tuner.search.pareto import pareto_set, recommend

_TIMES_OUR_SEARCH = 4
_MOST_TRIALS = 12  # with the surrogate, whose trials take no time


class Optimizer(Protocol):
    def ask(self, entries: Sequence[Entry]) -> Point: ...


def _botorch(experiment: Experiment, seed: int) -> Optimizer:
    from experiments.benchmarks.production.botorch_peer import BoTorchPeer

    return BoTorchPeer(experiment, seed)


PEERS: dict[str, Callable[[Experiment, int], Optimizer]] = {
    "GPSampler": lambda experiment, seed: OptunaPeer(experiment, lambda each: GPSampler(seed=each), seed),
    "qLogNEHVI": _botorch,
}


def run(bench: Bench) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    experiment, verdict = bench.experiment, bench.needed("verdict", "study")
    budget_s, rate_eps = _TIMES_OUR_SEARCH * seconds_by_phase(bench.records, verdict)["search"], verdict["rate_eps"]
    optimizers = {name: make(experiment, experiment.spec.seed) for name, make in PEERS.items()}
    bench.run("peer baseline", bench.trial(experiment.job.baseline, rate_eps))

    def spent_s(name: str) -> float:
        return float(sum(row["seconds"] for row in bench.records.rows("peer trial", peer=name)))

    def has_time(name: str) -> bool:
        if bench.runner_name == "surrogate":
            return len(bench.records.rows("peer trial", peer=name)) < _MOST_TRIALS
        return spent_s(name) < budget_s

    def trial(point: Point) -> Row:
        request = bench.trial(trial_options(experiment, point), rate_eps)
        return {"params": dict(point), "run": stored(bench.runner.run(request))}

    while name := min(filter(has_time, PEERS), key=spent_s, default=None):
        entries = _entries(bench, name)
        bench.once("peer trial", partial(trial, optimizers[name].ask(entries)), peer=name, number=len(entries))
    bench.records.once("peer advice", lambda: _advice(bench) | {"budget_s": round(budget_s)})


def _advice(bench: Bench) -> Row:
    """Each advises the best of its Pareto set, by our own rule. The same rule picks the better of the two."""
    experiment = bench.experiment

    def best(entries: Sequence[Entry]) -> Entry:
        pareto = pareto_set(entries, experiment.job.container.memory_bytes)
        return recommend(pareto, entries[0], experiment.spec.prefer) or entries[0]

    own = {name: _entries(bench, name) for name in PEERS}
    advised = {name: best(entries) for name, entries in own.items()}
    baseline = next(iter(own.values()))[0]
    winner = best([baseline, *advised.values()])
    better = next((name for name, entry in advised.items() if entry.options == winner.options), next(iter(PEERS)))
    return {"better": better, "options": {name: entry.options for name, entry in advised.items()}}


def _todays_point(experiment: Experiment) -> Point:
    point = {k.name: k.parse(effective(experiment.job.baseline, k.key) or "") for k in experiment.space.knobs}
    assert all(knob.allows(point[knob.name]) for knob in experiment.space.knobs)
    return point


def _entries(bench: Bench, name: str) -> list[Entry]:
    """The baseline and the peer's trials, moved to the usual speed of the machine as our own search moves them."""
    experiment, records = bench.experiment, bench.records
    baseline = bench.needed("peer baseline", "peers") | {"params": _todays_point(experiment)}
    usual = statistics.median(row["run"]["machine_speed"] or 1 for row in (baseline, *records.rows("peer trial")))
    entries = []
    for number, row in enumerate((baseline, *records.rows("peer trial", peer=name))):
        entry = Entry.model_validate(
            row["run"] | {"number": number, "params": row["params"], "is_baseline": not number}
        )
        timings = figures_at_speed(entry, usual / (entry.machine_speed or usual))
        judged = experiment.job.require.judge(entry.model_copy(update=timings | {"machine_speed": None}))
        entries.append(Entry.model_validate(dict(judged)))
    return entries
