"""Times the commands and a surrogate study of this checkout against another checkout, in turns.

    mkdir /tmp/released && git archive 8b9dbcf | tar -x -C /tmp/released
    python -m experiments.benchmarks.commands /tmp/released [--trials 100 --repeats 3]

Both read copies of the home that release 0.1.0 made. Each study starts in an empty home.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import moocore
import numpy as np
import optuna
from mlflow import MlflowClient

from tuner.storage.home import sqlite_url

_ROOT = Path(__file__).resolve().parents[2]
_COMMANDS = ("check deployment.yaml", "show orders", "status", "apply orders deployment.yaml")
_STUDY = "name: job\nrunner: surrogate\nworkload: {builtin: window-aggregate, rate: 1000}\n"


@dataclass(frozen=True)
class Timed:
    cpu_s: float
    wall_s: float
    output: bytes


@dataclass(frozen=True)
class Checkout:
    code: Path
    folder: Path

    def prepare(self) -> None:
        with tarfile.open(_ROOT / "tests/tuner/released/home-0.1.0.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(self.folder)
        (self.folder / "study.yaml").write_text(_STUDY, encoding="utf-8")
        packages = ("tuner", "objectives", "search_spaces", "flink_config")
        subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], cwd=self.code, check=True)

    def timed(self, arguments: str, home: str = "home") -> Timed:
        """In a bare environment, which names no other storage and lets Python cache its bytecode."""
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(self.code), "FLINK_TUNER_HOME": home}
        command = [sys.executable, "-c", "from tuner.cli import main; main()", *arguments.split()]
        cpu_s, wall_s = _children_cpu_s(), time.perf_counter()
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True)
        if done.returncode:
            sys.exit(f"`{arguments}` failed in {self.code}:\n{done.stderr.decode()[-2000:]}")
        return Timed(_children_cpu_s() - cpu_s, time.perf_counter() - wall_s, done.stdout)

    def study(self, trials: int) -> Timed:
        timed, home = self.timed(f"run study.yaml --trials {trials} --json", "study"), self.folder / "study"
        stored = optuna.load_study(study_name=None, storage=sqlite_url(home / "studies.db")).trials
        client = MlflowClient(sqlite_url(home / "mlflow.db"))
        parent = client.get_run(json.loads(timed.output)["mlflow_run_id"]).info
        finished = f"tags.mlflow.parentRunId = '{parent.run_id}' and attributes.status = 'FINISHED'"
        logged = client.search_runs([parent.experiment_id], finished, max_results=50_000)
        if not len(stored) == len(logged) == trials:
            sys.exit(f"Of {trials} trials, {self.code} stored {len(stored)} and logged {len(logged)}.")
        return timed


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _print_row(name: str, other: list[Timed], this: list[Timed]) -> None:
    cells = []
    for field in ("cpu_s", "wall_s"):
        before, after = (statistics.median(getattr(each, field) for each in side) for side in (other, this))
        cells += [f"{before:.2f}", f"{after:.2f}", f"{before / after:.1f}"]
    print(f"| {' | '.join([name, *cells])} |", flush=True)


def _hypervolume(study: Timed) -> float:
    """Of the Pareto set, so that speed cannot be bought unnoticed with a worse search.

    The timings count as logarithms and headroom as a share of the limit, each from 0.1 worse than the baseline.
    """
    result = json.loads(study.output)
    limit_bytes = result["container_limit_bytes"]
    costs = np.array(
        [
            [np.log(m["latency_p99_ms"]), np.log(m["checkpoint_s"]), -m["headroom_bytes"] / limit_bytes]
            for m in (result["baseline"], *result["pareto"])
        ]
    )
    return float(moocore.hypervolume(costs, ref=costs[0] + 0.1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path, help="a checkout of the commit to compare with")
    parser.add_argument("--trials", type=int, default=1000, help="of the study")
    parser.add_argument("--repeats", type=int, default=5, help="of each command; the median is shown")
    given = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if not (given.other / "tuner").is_dir():
        parser.error(f"{given.other} is no checkout of flink-tuner")
    with tempfile.TemporaryDirectory() as temporary:
        sides = [Checkout(given.other.resolve(), Path(temporary, "other")), Checkout(_ROOT, Path(temporary, "this"))]
        for side in sides:
            side.prepare()
            side.timed("show orders")
        print("| Command | Other, CPU s | This, CPU s | Ratio | Other, wall s | This, wall s | Ratio |")
        print("|---" * 7 + "|")
        for command in _COMMANDS:
            turns = [[side.timed(command) for side in sides] for _ in range(given.repeats)]
            _print_row(f"`{command.split()[0]}`", *map(list, zip(*turns, strict=True)))
        other, this = (side.study(given.trials) for side in sides)
        _print_row(f"{given.trials} surrogate trials, with MLflow", [other], [this])
        print(f"\nThis Pareto set has {_hypervolume(this) / _hypervolume(other):.0%} of the other's hypervolume.")


if __name__ == "__main__":
    main()
