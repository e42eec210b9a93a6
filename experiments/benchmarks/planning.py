"""Times `flink-tuner plan`, from a cold start of the command.

python -m experiments.benchmarks.planning SCRIPT... [--variables JSON]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_ROUNDS = 3


def plan_s(script: Path, variables: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "experiment.yaml")
        workload = {"sql": str(script.resolve()), "variables": variables}
        file.write_text(json.dumps({"name": "script", "workload": workload}), encoding="utf-8")
        started_s = time.monotonic()
        subprocess.run([Path(sys.executable).with_name("flink-tuner"), "plan", file], capture_output=True, check=True)
        return time.monotonic() - started_s


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("scripts", type=Path, nargs="+")
    parser.add_argument("--variables", type=json.loads, default={})
    given = parser.parse_args()
    rounds = [[plan_s(script, given.variables) for script in given.scripts] for _ in range(_ROUNDS)]
    for script, times in zip(given.scripts, zip(*rounds, strict=True), strict=True):
        print(f"{script.name}: median {statistics.median(times):.1f} s, at most {max(times):.1f} s")


if __name__ == "__main__":
    main()
