"""Estimates the time and the disk that a study will take, without starting anything.

The speeds are round figures from the trials in experiments/records, which ran on two cores.
"""

import math
from dataclasses import dataclass

from flink_config.sizes import MIB, human_size
from objectives.job import SOAK_SLICES, Job, Timing
from objectives.workloads import ProgramWorkload
from tuner.experiment import Experiment
from tuner.experiment.schema import ConfirmSection
from tuner.experiment.stand_in import is_stand_in
from tuner.experiment.units import Share
from tuner.result.figure_text import duration

MOST_PROBES = 5
_USUAL_PAIRS = 6
_START_S = 13.0  # to start Flink and to remove it
_BETWEEN_PHASES_S = 4.0
_SAVEPOINT_BYTES_PER_S = 40 * MIB  # written or restored
_BUILD_EPS = 15_000
_PREDICTION_S = 0.1
# A savepoint is a little larger than its entries. Beside it, RocksDB's files and their checkpoints each reach
# up to twice the state before they are compacted.
_SAVEPOINT_FACTOR, _TRIAL_FACTOR = 1.1, 4.0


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

    each_s, parts = done.trial_s or trial_s(job, job.timing), []
    rate_is_measured = isinstance(experiment.rate, Share)
    if not (done.trials or (rate_is_measured and done.has_rate)):
        parts.append(("Building the state, unless an earlier run has left it", build_s(job)))
    if rate_is_measured and not done.has_rate:
        parts.append(("Measuring the capacity of today's settings", capacity_s(job)))
    if trials:
        parts.append((f"{counted} of {duration(each_s)}", trials * each_s))
    # There is something to confirm once a second setting has run, and again after any new trial.
    if spec.confirm and done.trials + trials > 1 and (trials or not done.confirmed) and not is_stand_in(experiment):
        usual_s = durations_s(experiment, spec.confirm, each_s, done.rerun_pairs)[0]
        parts.append(("Reruns and a soak, if a trial promises a gain (longer if the gain is unclear)", usual_s))
    disk_bytes = round((_SAVEPOINT_FACTOR + _TRIAL_FACTOR) * _state_bytes(job))
    return Estimate(tuple(parts), disk_bytes, budget_s, bool(done.trials))


def _state_bytes(job: Job) -> int:
    workload = job.workload
    if isinstance(workload, ProgramWorkload) and workload.savepoint:
        return sum(file.stat().st_size for file in workload.savepoint.iterdir())
    return workload.profile.state_bytes


def launch_s(job: Job) -> float:
    """Starting Flink, restoring or saving the whole state, and cleaning up."""
    return _START_S + _state_bytes(job) / _SAVEPOINT_BYTES_PER_S


def build_s(job: Job) -> float:
    workload = job.workload
    if isinstance(workload, ProgramWorkload):
        return launch_s(job) * (2 if workload.savepoint else 1) + workload.prefill_s
    return launch_s(job) + workload.build_events / _BUILD_EPS


def capacity_s(job: Job) -> float:
    return launch_s(job) + job.timing.warmup_s + job.timing.burst_s


def trial_s(job: Job, timing: Timing) -> float:
    burst_s = 0 if isinstance(job.workload, ProgramWorkload) else timing.burst_s
    # The warm-up does not end before the first checkpoint.
    warmup_s = max(timing.warmup_s, job.interval_s / 2)
    return launch_s(job) + warmup_s + timing.window_s + burst_s + _BETWEEN_PHASES_S


def pair_s(job: Job) -> float:
    return 2 * trial_s(job, job.timing)


def soak_s(job: Job, asked_s: float, overhead_s: float) -> float:
    """`overhead_s` is what a trial takes besides its window. The restart takes about as long again."""
    return 2 * overhead_s + max(asked_s, SOAK_SLICES * job.interval_s)


def durations_s(
    experiment: Experiment, plan: ConfirmSection, search_trial_s: float, pairs_done: int = 0
) -> tuple[float, float]:
    """Of what is left of a usual confirmation, and of its longest step that cannot be resumed."""
    job = experiment.job
    slow = job.with_longest_interval(plan.interval)
    overhead_s = max(0.0, search_trial_s - job.timing.window_s)
    pair_s = 2 * (overhead_s + slow.timing.window_s + slow.interval_s / 2)
    last_s = soak_s(slow, plan.soak, overhead_s)
    probes_s = 0 if pairs_done else MOST_PROBES * search_trial_s
    pairs = max(1, min(plan.pairs, _USUAL_PAIRS) - pairs_done)
    return probes_s + pairs * pair_s + last_s, max(pair_s, last_s)
