"""Estimates the time and the disk that a study will take, without starting anything."""

import math
from dataclasses import dataclass

from flink_config.sizes import human_size
from objectives.schedule import DISK_A_STATE_BYTE
from tuner.experiment import DEFAULT_RATE, Experiment
from tuner.experiment.schema import ConfirmSection
from tuner.experiment.stand_in import is_stand_in
from tuner.experiment.units import Share
from tuner.records.figures import COST, kept_figures
from tuner.result.figure_text import duration
from tuner.search.hashmap import heap_setting, most_state_bytes
from tuner.study.durations import Durations, build_s, state_bytes, usual_capacity_eps

MOST_PROBES = 5
MOST_SIZES, _USUAL_SIZES = 8, 5
_USUAL_PAIRS = 3
_PREDICTION_S = 0.1
_SAVEPOINT_FACTOR = 1.1  # a savepoint is a little larger than its entries


@dataclass(frozen=True)
class Done:
    """What a study has behind it."""

    trials: int = 0
    trial_s: float = 0.0  # how long one took
    has_rate: bool = False
    rerun_pairs: int = 0  # of an unfinished confirmation
    confirmed: bool = False


@dataclass(frozen=True)
class Estimate:
    parts: tuple[tuple[str, float], ...]  # each step in words, with its seconds
    disk_bytes: int
    budget_s: float = math.inf
    resumed: bool = False

    @property
    def unbounded_s(self) -> float:
        return sum(seconds for _, seconds in self.parts)

    @property
    def seconds(self) -> int:
        return math.floor(min(round(self.unbounded_s), self.budget_s))

    def lines(self) -> list[str]:
        disk = f" and up to {human_size(self.disk_bytes)} of disk" * bool(self.disk_bytes)
        lines = [
            f"Estimate{' of what is left' * self.resumed}: about {duration(self.seconds)}{disk}.",
            *(f"  {step}: {duration(seconds)}" for step, seconds in self.parts),
        ]
        if self.unbounded_s > self.budget_s:
            lines.append(
                f"  Together that is {duration(self.unbounded_s)}. The time budget ends this run sooner,"
                " and the next run goes on from there."
            )
        return lines


def estimate(experiment: Experiment, done: Done | None = None) -> Estimate:
    """For the runner, the budget and the confirmation that `experiment.spec` names."""
    spec, job, done = experiment.spec, experiment.job, done or Done()
    trials, budget_s = max(0, spec.budget.trials - done.trials), spec.budget.time or math.inf
    counted = f"{trials} trial{'s' * (trials != 1)}"
    if spec.runner == "surrogate":
        predictions = ((f"Predicting {counted}", trials * _PREDICTION_S),) if trials else ()
        return Estimate(predictions, 0, budget_s, bool(done.trials))

    durations, parts = _durations(experiment), []
    scale = spec.measure.scale or durations.scale
    each_s = done.trial_s or durations.trial_s(scale)
    rate_is_measured = isinstance(experiment.rate, Share)
    if not (done.trials or (rate_is_measured and done.has_rate)):
        built_s = build_s(job) + (scale > 1) * build_s(job, scale)
        parts.append(("Building the state, unless an earlier run has left it", built_s))
    if rate_is_measured and not done.has_rate:
        parts.append(("Measuring the capacity of today's settings", durations.capacity_run_s))
    if scale > 1 and trials and not done.trials:
        parts.append(("Today's settings at full size", durations.trial_s()))
        if trials > 1:
            counted = f"{trials - 1} miniature{'s' * (trials != 2)} at 1/{scale} of the size"
            parts.append((f"{counted}, each of {duration(each_s)}", (trials - 1) * each_s))
    elif trials:
        parts.append((f"{counted} of {duration(each_s)}", trials * each_s))
    # There is something to confirm once a second setting has run, and again after any new trial.
    if spec.confirm and done.trials + trials > 1 and (trials or not done.confirmed) and not is_stand_in(experiment):
        usual_s = durations_s(experiment, spec.confirm, each_s, done.rerun_pairs)[0]
        first = "Finding the size, reruns" if spec.prefer == "cost" else "Reruns"
        parts.append((f"{first} and a soak, if a trial promises a gain (longer if the gain is unclear)", usual_s))
        heap = heap_setting(experiment) if spec.confirm.other_backend else None
        if heap and state_bytes(job) <= most_state_bytes(heap.options):
            parts.append(("The same for the other state backend, since the state may fit a heap", usual_s))
    disk_bytes = round((_SAVEPOINT_FACTOR + DISK_A_STATE_BYTE) * state_bytes(job))
    return Estimate(tuple(parts), disk_bytes, budget_s, bool(done.trials))


def _durations(experiment: Experiment, longest_interval_s: float | None = None) -> Durations:
    rate, capacity_eps = experiment.rate or DEFAULT_RATE, usual_capacity_eps(experiment.job)
    rate_eps = rate.fraction * capacity_eps if isinstance(rate, Share) else rate
    return Durations(experiment.job.with_longest_interval(longest_interval_s), rate_eps, capacity_eps)


def durations_s(
    experiment: Experiment, plan: ConfirmSection, search_trial_s: float, pairs_done: int = 0
) -> tuple[float, float]:
    """Of what is left of a usual confirmation, and of its longest step that cannot be resumed."""
    durations = _durations(experiment, plan.interval)
    pair_s, last_s = durations.pair_s, durations.soak_s(plan.soak)
    probes_s = 0 if pairs_done else MOST_PROBES * search_trial_s
    if experiment.spec.prefer == COST.name and not pairs_done:
        in_pairs = kept_figures(COST.name, experiment.job.require.may_worsen)
        probes_s += _USUAL_SIZES * (pair_s if in_pairs else durations.trial_s())
    pairs = max(1, min(plan.pairs, _USUAL_PAIRS) - pairs_done)
    return probes_s + pairs * pair_s + last_s, max(pair_s, last_s)
