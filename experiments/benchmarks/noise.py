"""Repeats one baseline in Docker with windows of several lengths, interleaved, and prints the scatter.

python -m experiments.benchmarks.noise [ROUNDS]
"""

import statistics
import sys
from dataclasses import replace

from experiments.benchmarks.recording import EXPERIMENTS, append_record, read_records
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tuner.experiment import load_experiment
from tuner.storage.home import home_folder

WINDOWS_S = (8, 16, 32)
FIGURES = ("latency_p99_ms", "latency_median_ms", "checkpoint_s", "capacity_eps", "headroom_bytes", "machine_speed")


def record(rounds: int) -> None:
    experiment = load_experiment(EXPERIMENTS / "calibration/window-aggregate.yaml")
    assert isinstance(experiment.rate, float)
    for window_s in (WINDOWS_S * rounds)[len(read_records("noise")) :]:
        job = replace(experiment.job, timing=replace(experiment.job.timing, window_s=window_s))
        measurement = docker_runner(job, home_folder(), lambda _: None).run(
            TrialRequest(job, job.baseline, experiment.rate)
        )
        append_record("noise", measurement, workload="window-aggregate", window_s=window_s)


def report() -> None:
    for window_s in WINDOWS_S:
        rows = [row for row in read_records("noise") if row["window_s"] == window_s]
        print(f"window {window_s} s: {[row['outcome'] for row in rows]}")
        for figure in FIGURES:
            values = [row[figure] for row in rows if row[figure] is not None]
            if len(values) > 1:
                scatter = statistics.stdev(values) / statistics.fmean(values)
                print(f"  {figure}: {min(values):.4g} to {max(values):.4g}, standard deviation {scatter:.0%}")


if __name__ == "__main__":
    record(int(sys.argv[1]) if sys.argv[1:] else 4)
    report()
