"""How good the records and the models of them are: noise, the speed correction, the emulator, and our own model.

python -m experiments.benchmarks.replay.quality
"""

import numpy as np
from scipy.stats import spearmanr
from sklearn.model_selection import KFold

from experiments.benchmarks.replay.emulator import best_forest
from experiments.benchmarks.replay.ours import fitter_for
from experiments.benchmarks.replay.recorded import MAIN, Recorded, recorded_workloads
from objectives.surrogate.settings import Array
from tuner.records.trial import Entry
from tuner.search.figures import observed

_CALIBRATION_TRIALS = 5
_DRAWS = 40
_NAMES = ("latency", "checkpoint", "capacity", "headroom")  # of MAIN, in a model


def noise_and_emulator(r: Recorded) -> None:
    x, settings = r.features(r.points), np.flatnonzero(~r.is_baseline)
    print("  figure: power of speed; scatter of the repeats, raw and corrected; of the settings; emulator's error, R2")
    for column, name in enumerate(MAIN):
        y, held_out = r.corrected[:, column], np.full(len(x), np.nan)
        for _, test in KFold(5, shuffle=True, random_state=1).split(settings):
            train = np.isfinite(y) & ~np.isin(np.arange(len(x)), settings[test])
            held_out[settings[test]] = best_forest(x[train], y[train]).predict(x[settings[test]])
        raw, left = (np.nanstd(each[r.is_baseline, column], ddof=1) for each in (r.raw, r.corrected))
        spread, error = np.nanstd(y[settings], ddof=1), np.sqrt(np.nanmean((held_out - y) ** 2))
        fits = f"{error:.2f}, {1 - (error / spread) ** 2:.2f}"
        print(f"  {name}: {r.powers[column]:.1f}; {raw:.2f}, {left:.2f}; {spread:.2f}; {fits}")


def after_calibration(r: Recorded) -> None:
    """The baseline and four other recorded trials calibrate it, and it is judged on all the rest.

    It predicts for the usual machine, so all figures are corrected for speed.
    """
    fitter, job, random = fitter_for(r.experiment), r.experiment.job, np.random.default_rng(0)
    entries = [Entry(**dict(m), number=n, is_baseline=bool(r.is_baseline[n])) for n, m in enumerate(r.at_usual_speed)]
    placed, settings = fitter.geometry.place([m.options for m in r.trials]), np.flatnonzero(~r.is_baseline)
    measured = {name: np.array([observed(name, m, job) for m in entries]) for name in _NAMES}
    scores: dict[str, list[float]] = {name: [] for name in _NAMES}
    for _ in range(_DRAWS):
        others = random.choice(settings, _CALIBRATION_TRIALS - 1, replace=False)
        seen = [random.choice(np.flatnonzero(r.is_baseline)), *others]
        estimates = fitter.job_model([entries[row] for row in seen])[0].about(placed)
        for name, values in measured.items():
            rows = [row for row in settings if row not in seen and np.isfinite(values[row])]
            scores[name].append(_score(name, estimates[name].mean[rows], values[rows]))
    memory, capacity = (np.median(scores[name]) for name in ("headroom", "capacity"))
    print(f"  median error: peak memory {memory:.1%} of the limit, capacity {capacity:.1%}")
    for column, name in enumerate(_NAMES[:2]):
        noise, spread = (np.nanstd(r.corrected[rows, column], ddof=1) for rows in (r.is_baseline, ~r.is_baseline))
        allowed = np.sqrt(max(0, 1 - (noise / spread) ** 2))
        print(f"  rank correlation of {name}: {np.median(scores[name]):.2f}; repeat noise allows {allowed:.2f}")


def _score(name: str, predicted: Array, measured: Array) -> float:
    if name in _NAMES[:2]:
        return float(spearmanr(predicted, measured).statistic)
    return float(np.median(np.abs(predicted - measured if name == "headroom" else np.expm1(predicted - measured))))


if __name__ == "__main__":
    for recorded in map(Recorded.of, recorded_workloads()):
        speeds, infeasible = np.exp(recorded.speeds), sum(not m.feasible for m in recorded.trials)
        print(f"{recorded.name}: {len(speeds)} trials, {infeasible} infeasible,", end=" ")
        print(f"speed {speeds.min():.2f} to {speeds.max():.2f} of its median,", end=" ")
        print(f"persistence of noise {recorded.persistence:.2f}. Scatter is of logs.")
        noise_and_emulator(recorded)
        after_calibration(recorded)
