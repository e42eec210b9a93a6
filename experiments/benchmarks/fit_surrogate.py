"""Fits the surrogate's constants to the recorded Docker trials, and reports its error on held-out ones.

python -m experiments.benchmarks.fit_surrogate
"""

import json
import time
from dataclasses import asdict, fields
from functools import cache

import numpy as np
from scipy.stats import spearmanr

from experiments.benchmarks.production.records import CASES, Records, cases, measurement
from experiments.benchmarks.recording import EXPERIMENTS, RECORDS, read_records
from experiments.benchmarks.speed import figures_at_speed
from objectives.job import Job
from objectives.measurement import Measurement, known_fields
from objectives.surrogate.constants import FITTED, Constants
from objectives.surrogate.fitting import SCATTER, Observed, fit
from objectives.surrogate.model import predict
from objectives.surrogate.settings import Settings
from tuner.experiment import load_experiment

FOLDS = 4
_SPEED = 380.0  # of the probe; about the median of the records
_NAMES = [field.name for field in fields(Constants) if field.name != "cpu_factor"]
# They differ from one workload and machine to the next for reasons that the model does not have.
_OWN = ("cpu_factor", "latency_floor_ms", "checkpoint_floor_s", "gc_mib")


def _at_one_speed(m: Measurement, speed: float) -> Measurement:
    """The records come from machines that differ twofold, which the constants would take for the workloads' doing."""
    return m.model_copy(update=figures_at_speed(m, _SPEED / speed))


@cache
def _recorded() -> list[tuple[Job, list[Measurement]]]:
    recorded = []
    for path in sorted(EXPERIMENTS.glob("calibration/*.yaml")):
        trials = [
            Measurement(**known_fields(row)) for row in read_records("calibration") if row["workload"] == path.stem
        ]
        recorded.append((load_experiment(path).job, [_at_one_speed(m, m.machine_speed or _SPEED) for m in trials]))
    for case in cases():
        # Only these steps' settings spread over the space. Each step has a rate of its own.
        for step in ("full size", "peer trial"):
            if trials := [measurement(row["run"]) for row in Records(RECORDS, case).rows(step)]:
                job = load_experiment(CASES / f"{case}.yaml").job
                recorded.append((job, [_at_one_speed(m, m.machine_speed or _SPEED) for m in trials]))
    return recorded


def load(leaving_out_fold: int | None = None) -> list[Observed]:
    workloads = []
    for number, (job, trials) in enumerate(_recorded()):
        kept = [m for index, m in enumerate(trials) if (index + number) % FOLDS != leaving_out_fold]
        workloads.append(Observed.of(job, max(m.rate_eps or 0 for m in trials), kept))
    return workloads


def fitted_to(workloads: list[Observed]) -> Constants:
    return fit(workloads, Constants(), _NAMES, steps=40, own=_OWN)


def report(workloads: list[Observed]) -> None:
    fits = [fitted_to(load(fold)) for fold in range(FOLDS)]
    print("figure: trials, median error of the model, of the workload's median, rank correlation in a workload")
    for name in SCATTER:
        model, guess, ranks = [], [], []
        for number, observed in enumerate(workloads):
            measured = observed.figures[name]
            folds = (np.arange(len(measured)) + number) % FOLDS
            errors = np.choose(folds, [observed.log_errors(each)[name] for each in fits])
            medians = np.array([np.nanmedian(measured[folds != fold]) for fold in folds])
            seen = np.isfinite(errors)
            model += list(np.abs(np.expm1(errors[seen])))
            guess += list(np.abs(medians / measured - 1)[seen])
            ranks.append(spearmanr(measured[seen], (measured * np.exp(errors))[seen]).statistic)
        print(f"{name}: {len(model)}, {np.median(model):.1%}, {np.median(guess):.1%}, {np.nanmean(ranks):.2f}")


def report_speed(recorded: Observed, constants: Constants, count: int = 100_000) -> None:
    picks = np.random.default_rng(0).integers(len(recorded.settings.threads), size=count)
    batch = Settings(*(getattr(recorded.settings, field.name)[picks] for field in fields(Settings)))
    start = time.perf_counter()
    predict(recorded.job, batch, recorded.rate_eps, constants)
    print(f"{count / (time.perf_counter() - start):,.0f} settings a second in a batch of {count:,}")


if __name__ == "__main__":
    all_recorded = load()
    report(all_recorded)
    fitted = fitted_to(all_recorded)
    rounded = {name: float(f"{value:.4g}") for name, value in asdict(fitted).items()}
    FITTED.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")
    report_speed(all_recorded[0], fitted)
