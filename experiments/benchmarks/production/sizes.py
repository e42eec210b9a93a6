"""Tests the TaskManager that a study for cost has advised, and finds the smallest that each rule of thumb reaches.

A rule's size rests on single trials with no reruns, which favours the rule.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from experiments.benchmarks.production.bench import Bench, Options
from experiments.benchmarks.production.compare import in_pairs
from experiments.benchmarks.production.operators_rule import operators_rule
from flink_config import keys
from flink_config.errors import RefusedError
from flink_config.memory import split_memory
from flink_config.sizes import MIB, format_size, parse_size
from objectives.measurement import Measurement
from objectives.real.runner import RealRunner
from search_spaces.size import CPUS, MEMORY
from tuner.confirmation.screening import screened
from tuner.records.machine_speed import failed_for_memory
from tuner.records.setting import Point, Setting, setting_at
from tuner.records.trial import Entry
from tuner.search.model_fitter import ModelFitter
from tuner.search.resizing import cost_of, resized, rungs, size_of
from tuner.search.sizing import Size, Sizing, Tried
from tuner.search.strong_rule import strong_rule

Rule = Callable[[Size], Options | None]


def run(bench: Bench) -> None:
    verdict, experiment = bench.needed("verdict", "study"), bench.experiment
    job, rate_eps = experiment.job, verdict["rate_eps"]
    if not job.require.pricing:
        raise SystemExit("This step is for a case with `prefer: cost`.")
    today = bench.run("rules baseline", bench.trial(job.baseline, rate_eps))
    fitter = ModelFitter(experiment)
    job_model = fitter.job_model([Entry(**dict(today), number=0, is_baseline=True)])[0]

    def divided_anew(point: Point, size: Size) -> Options | None:
        return setting.options if (setting := resized(fitter, job_model, point, size)) else None

    ours = size_of(job, Setting(options=verdict["options"]))
    less = max((each for each in rungs(experiment, MEMORY) if each < ours.memory), default=None)
    if less and (options := divided_anew(verdict["params"], ours._replace(memory=int(less)))):
        _try(bench, "a step less memory", options, rate_eps, today)
    in_pairs(bench, verdict, {"defaults": job.baseline})

    rules: dict[str, Rule] = {
        "defaults": partial(_defaults, bench),
        "strong rule": partial(divided_anew, strong_rule(experiment, today).params),
    }
    if isinstance(runner := bench.runner, RealRunner):  # the rule reads a running JVM
        parts = bench.once("rule", lambda: {"options": operators_rule(runner, job, rate_eps)}, rule="operator")
        rules["operator's rule"] = partial(_operators, bench, parts["options"])
    for name, rule in rules.items():
        _smallest(bench, name, cache(rule), ours, today)


def _defaults(bench: Bench, size: Size) -> Options | None:
    with suppress(RefusedError):
        return setting_at(bench.experiment, {MEMORY: size.memory, CPUS: size.cpus}).options
    return None


def _operators(bench: Bench, parts: Options, size: Size) -> Options | None:
    """The heap, metaspace and network that the operator gives the job, and all the rest as managed memory."""
    job = bench.experiment.job
    heap_bytes = split_memory({**job.baseline, **parts}).heap
    sized = {keys.PROCESS_SIZE: format_size(size.memory * MIB), keys.CPU_AMOUNT: f"{size.cpus:g}"}
    options = {**job.baseline, **parts, **sized, keys.MANAGED_SIZE: "0"}
    with suppress(RefusedError):
        options[keys.MANAGED_SIZE] = format_size(max(0, split_memory(options).heap - heap_bytes))
    return options if parse_size(options[keys.MANAGED_SIZE]) else None


def _smallest(bench: Bench, name: str, rule: Rule, start: Size, today: Measurement) -> None:
    job, tried = bench.experiment.job, dict[Size, Tried]()
    sizing = Sizing(
        list(map(int, rungs(bench.experiment, MEMORY))),
        rungs(bench.experiment, CPUS),
        partial(cost_of, job),
        lambda size: rule(size) is not None,
        tried,
        size_of(job, today),
    )
    while (size := sizing.next_size(start)) and (options := rule(size)):
        tried[size] = _try(bench, name, options, today.rate_eps or 0, today)
    best = next(iter(sizing.passed), size_of(job, today))
    bench.records.once("smallest", lambda: {**best._asdict(), "cost_ratio": cost_of(job, best)}, rule=name)


def _try(bench: Bench, name: str, options: Options, rate_eps: float, today: Measurement) -> Tried:
    job = bench.experiment.job
    m = bench.run(
        "size", bench.trial(options, rate_eps), rule=name, **size_of(job, Setting(options=dict(options)))._asdict()
    )
    return Tried(screened(m, today, job.require).is_acceptable, failed_for_memory(m), m.feasible)
