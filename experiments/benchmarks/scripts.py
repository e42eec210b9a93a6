"""Runs one real trial of each SQL script in a folder, and records whether its operators had anything to do.

python -m experiments.benchmarks.scripts NAME FILE... [--workload JSON] [--again]

The scripts are other people's, so only their names and the figures are recorded. A script that has a record is skipped.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from flink_config.errors import InputError
from objectives.errors import MachineError, TrialFaultError
from objectives.request import TrialRequest
from tuner.experiment import load_experiment
from tuner.storage.home import home_folder
from tuner.study.runners import make_runner, settle_pace

RECORDS = Path(__file__).parent.parent / "records/scripts"
# Nothing is compared, so a trial need only be long enough for its checkpoints and its shorter windows.
_MEASURE = {"warmup": "3s", "window": "12s", "burst": "2s"}


def try_script(script: Path, workload: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "experiment.yaml")
        described = {"name": "script", "workload": {"sql": str(script.resolve()), **workload}, "measure": _MEASURE}
        file.write_text(json.dumps(described), encoding="utf-8")
        try:
            experiment = load_experiment(file)
            runner = make_runner("docker", experiment.job, home_folder(), lambda _: None)
            m = runner.run(
                TrialRequest(experiment.job, experiment.job.baseline, settle_pace(experiment, runner).rate_eps)
            )
        except (InputError, MachineError, TrialFaultError) as error:
            return {"outcome": "stopped", "detail": str(error).replace(f"{script.resolve().parent}/", "")}
    return m.model_dump(include={"outcome", "detail", "output_rows", "built_state_bytes", "operators"})


def works(record: dict[str, Any]) -> bool:
    operators = record.get("operators", ())
    return record["outcome"] == "ok" and all(each["records_in"] and each["state_bytes"] for each in operators)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("scripts", type=Path, nargs="*")
    parser.add_argument("--workload", type=json.loads, default={})
    parser.add_argument("--again", action="store_true", help="also run the scripts that have a record")
    given = parser.parse_args()
    file = RECORDS / f"{given.name}.json"
    records = json.loads(file.read_text("utf-8")) if file.exists() else {}
    for script in given.scripts:
        if given.again or script.stem not in records:
            records[script.stem] = try_script(script, given.workload)
            RECORDS.mkdir(exist_ok=True)
            file.write_text(json.dumps(records, indent=1) + "\n", encoding="utf-8")
    for name, record in records.items():
        loads = (
            f"{each['name']} {each['records_in']} in, {each['state_bytes']} B" for each in record.get("operators", ())
        )
        print(
            name,
            "works" if works(record) else record["outcome"],
            record.get("output_rows"),
            record["detail"],
            *loads,
            sep=" | ",
        )


if __name__ == "__main__":
    main()
