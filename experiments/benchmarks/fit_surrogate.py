"""Fits the surrogate's constants to the recorded Docker trials, and reports its error on held-out ones.

python -m experiments.benchmarks.fit_surrogate
"""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import spearmanr

from experiments.benchmarks.recording import EXPERIMENTS, read_records
from objectives.job import Job
from objectives.surrogate.constants import FITTED, Constants
from objectives.surrogate.model import predict
from objectives.surrogate.settings import Array, Settings
from tuner.experiment import load_experiment

# The error of each figure, on a log scale, that counts as one unit.
SCATTER = {
    "capacity_eps": 0.12,
    "latency_p99_ms": 0.5,
    "latency_median_ms": 0.7,
    "checkpoint_s": 0.2,
    "checkpoint_bytes": 0.3,
    "peak_resident_bytes": 0.015,
    "state_bytes": 0.15,
    "cache_hit_rate": 0.2,
    "compaction_bytes": 0.4,
    "heap_after_gc_share": 0.2,
    "gc_time_share": 0.5,
}
PRIOR_SCATTER = 1.0
FOLDS = 4


@dataclass(frozen=True)
class Recorded:
    """The trials of one workload. A figure that a trial did not reach is NaN."""

    name: str
    job: Job
    rate_eps: float
    settings: Settings
    figures: dict[str, Array]
    folds: Array


def load() -> list[Recorded]:
    workloads: list[Recorded] = []
    for path in sorted(EXPERIMENTS.glob("calibration/*.yaml")):
        job = load_experiment(path).job
        rows = [row for row in read_records("calibration") if row["workload"] == path.stem]
        figures = {name: np.array([row[name] or np.nan for row in rows], dtype=float) for name in SCATTER}
        # A trial that ended early had not yet filled its memory.
        for name in set(SCATTER) - {"capacity_eps"}:
            figures[name][[row["outcome"] != "ok" for row in rows]] = np.nan
        settings = Settings.of(job, [row["options"] for row in rows])
        figures["peak_resident_bytes"] += [row["unfilled_cache_bytes"] or 0 for row in rows]
        folds = np.array([(row["index"] + len(workloads)) % FOLDS for row in rows])
        workloads.append(Recorded(path.stem, job, rows[0]["rate_eps"], settings, figures, folds))
    return workloads


def log_errors(recorded: Recorded, constants: Constants) -> dict[str, Array]:
    prediction = predict(recorded.job, recorded.settings, recorded.rate_eps, constants)
    return {name: np.log(np.maximum(getattr(prediction, name), 1e-9) / recorded.figures[name]) for name in SCATTER}


def fit(workloads: Sequence[Recorded], held_out_fold: int | None = None) -> Constants:
    start = np.log(astuple(Constants()))

    def residuals(logs: Array) -> Array:
        parts = [(logs - start) / PRIOR_SCATTER]
        for recorded in workloads:
            errors = log_errors(recorded, Constants(*np.exp(logs)))
            parts += [errors[name][recorded.folds != held_out_fold] / SCATTER[name] for name in SCATTER]
        return np.asarray(np.nan_to_num(np.concatenate(parts)))

    return Constants(*map(float, np.exp(least_squares(residuals, start, loss="soft_l1", max_nfev=60).x)))


def report(workloads: Sequence[Recorded]) -> None:
    fits = [fit(workloads, fold) for fold in range(FOLDS)]
    print("figure: trials, median error of the model, of the workload's median, rank correlation in a workload")
    for name in SCATTER:
        model, guess, ranks = [], [], []
        for recorded in workloads:
            measured = recorded.figures[name]
            errors = np.choose(recorded.folds, [log_errors(recorded, each)[name] for each in fits])
            medians = np.array([np.nanmedian(measured[recorded.folds != fold]) for fold in recorded.folds])
            seen = np.isfinite(errors)
            model += list(np.abs(np.expm1(errors[seen])))
            guess += list(np.abs(medians / measured - 1)[seen])
            ranks.append(spearmanr(measured[seen], (measured * np.exp(errors))[seen]).statistic)
        print(f"{name}: {len(model)}, {np.median(model):.1%}, {np.median(guess):.1%}, {np.nanmean(ranks):.2f}")


def report_speed(recorded: Recorded, constants: Constants, count: int = 100_000) -> None:
    picks = np.random.default_rng(0).integers(len(recorded.folds), size=count)
    batch = Settings(*(getattr(recorded.settings, field.name)[picks] for field in fields(Settings)))
    start = time.perf_counter()
    predict(recorded.job, batch, recorded.rate_eps, constants)
    print(f"{count / (time.perf_counter() - start):,.0f} settings a second in a batch of {count:,}")


if __name__ == "__main__":
    all_recorded = load()
    report(all_recorded)
    fitted = fit(all_recorded)
    rounded = {name: float(f"{value:.4g}") for name, value in asdict(fitted).items()}
    FITTED.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")
    report_speed(all_recorded[0], fitted)
