"""How much of a trial's CPU goes into making its input, on the built-in workloads.

python -m experiments.benchmarks.generator [ROUNDS]

Each job runs beside one that only reads the same tables and drops their rows, in turn. That job's CPU time for an event
is more than the generator's, since it includes watermarks, the sink and an idle TaskManager's own work.
"""

import json
import statistics
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from experiments.benchmarks.recording import append_record, read_records
from objectives.job import Job
from objectives.real.phases.paced_input import PacedInput
from objectives.real.runners import docker_runner
from objectives.workloads import SqlWorkload
from objectives.workloads.builtin import BUILTINS
from tuner.experiment import load_experiment
from tuner.storage.home import home_folder

_WARM_UP_S, _MEASURED_S = 8, 8


def only_reading(workload: SqlWorkload) -> SqlWorkload:
    sources = [
        each
        for each in workload.statements
        if each.split()[:2] == ["CREATE", "TABLE"] and each.split()[2] in workload.feeds
    ]
    sink = "CREATE TABLE dropped (n INT) WITH ('connector' = 'flink-tuner', 'feed' = 'dropped')"
    inserts = (f"INSERT INTO dropped SELECT 1 FROM {name}" for name in workload.feeds)
    return replace(workload, statements=(*sources, sink, *inserts))


def cpu_us_an_event(job: Job, *, restored: bool) -> float:
    """While it works off a backlog, which is when the generator could hold it back."""
    assert isinstance(job.workload, SqlWorkload)
    runner = docker_runner(job, home_folder(), lambda _: None)
    launcher = runner.site_for(job).launcher
    with (
        runner.states(job).state_for(job, job.baseline) if restored else nullcontext() as state,
        launcher.launch(job, job.baseline, state.folder if state else None, purpose="trial") as running,
    ):
        running.await_deployment()
        running.await_restore(600)
        paced, readings = PacedInput(running.exchange, job.workload.build_events), []
        paced.release(10**15)
        for seconds in (_WARM_UP_S, _MEASURED_S):
            running.sleep(seconds)
            readings.append((running.cluster.cpu_s() or 0, paced.follow().processed))
    (cpu_before, events_before), (cpu, events) = readings
    return 1e6 * (cpu - cpu_before) / (events - events_before)


def main() -> None:
    for name in BUILTINS:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "experiment.yaml")
            file.write_text(
                json.dumps(
                    {"name": name, "workload": {"builtin": name, "state": "300m"}, "container": {"memory": "1280m"}}
                )
            )
            job = load_experiment(file).job
        assert isinstance(job.workload, SqlWorkload)
        for _ in range(
            int(sys.argv[1] if sys.argv[1:] else 1)
            - sum(each["workload"] == name for each in read_records("generator"))
        ):
            whole = cpu_us_an_event(job, restored=True)
            reading = cpu_us_an_event(replace(job, workload=only_reading(job.workload)), restored=False)
            append_record("generator", workload=name, job_us=round(whole, 2), generator_us=round(reading, 2))
        records = [each for each in read_records("generator") if each["workload"] == name]
        shares = [each["generator_us"] / each["job_us"] for each in records]
        print(
            f"{name}: {statistics.median(shares):.1%} ({min(shares):.1%} to {max(shares):.1%} in {len(shares)} rounds)"
        )


if __name__ == "__main__":
    main()
