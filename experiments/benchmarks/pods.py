"""Runs one setting under `docker` and under `kubernetes`, in alternating order, and compares counters and times.

python -m experiments.benchmarks.pods [ROUNDS]

The kubeconfig has to lead to a cluster whose one node is this machine, and which has the image.
"""

import statistics
import sys
import time
from contextlib import ExitStack, closing

from experiments.benchmarks.recording import EXPERIMENTS, append_record, read_records
from objectives.real.runner import RealRunner
from objectives.request import TrialRequest
from objectives.runner import RunnerName
from tuner.experiment import load_experiment
from tuner.storage.home import home_folder
from tuner.study.runners import make_runner

_RATE_EPS = 4000
_RUNNERS: tuple[RunnerName, ...] = ("docker", "kubernetes")
_COUNTERS = ("block_misses", "disk_read_bytes", "written_bytes", "compaction_bytes", "uploaded_bytes", "cpu_us")
_FIGURES = ("seconds", "capacity_eps", "checkpoint_s", "latency_median_ms", "latency_p99_ms", "headroom_bytes")


def measure(rounds: int) -> None:
    job = load_experiment(EXPERIMENTS / "production/short.yaml").job
    with ExitStack() as held:
        runners = {
            name: held.enter_context(closing(make_runner(name, job, home_folder(), _ignore))) for name in _RUNNERS
        }
        for runner in runners.values():
            assert isinstance(runner, RealRunner)
            with runner.states(job).state_for(job, job.in_force(job.baseline)):
                print("The state is built.", flush=True)
        for number in range(len(read_records("pods")), 2 * rounds):
            name, started_s = _RUNNERS[(number + 1) // 2 % 2], time.monotonic()  # A B B A
            m = runners[name].run(TrialRequest(job, job.baseline, _RATE_EPS))
            append_record("pods", m, runner=name, seconds=round(time.monotonic() - started_s, 1))


def _ignore(_phase: str) -> None:
    pass


def summarise() -> None:
    rows = [row | row["per_event"] for row in read_records("pods") if row["outcome"] == "ok"]
    for name in (*_COUNTERS, *_FIGURES):
        docker, pods = ([row[name] for row in rows if row["runner"] == runner] for runner in _RUNNERS)
        change = statistics.median(pods) / statistics.median(docker) - 1
        print(
            f"{name}: {change:+.1%} in the median;",
            *(f"{each:.5g}" for each in docker),
            "|",
            *(f"{each:.5g}" for each in pods),
        )


if __name__ == "__main__":
    if len(read_records("pods")) < 2 * (wanted := int(sys.argv[1]) if sys.argv[1:] else 4):
        measure(wanted)
    summarise()
