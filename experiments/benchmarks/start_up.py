"""Times a trial's start, restore and clean-up beside a bare script that does the same, in alternating order.

python -m experiments.benchmarks.start_up [PAIRS]

The bare script has the same image, limits, savepoint and Flink options. Its files are made before its clock
starts, it uses the host's network, and it starts Flink the usual way, through the image's own commands.
"""

import json
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import requests

from experiments.benchmarks.recording import EXPERIMENTS, append_record, read_records
from objectives.engine import connect
from objectives.image import default_tag
from objectives.job import Job
from objectives.real.clusters.docker import DockerCluster
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.launch.harness_options import cluster_options, measuring_options
from objectives.real.launch.staging import stage
from objectives.real.runner import RealRunner
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from objectives.workloads.builtin import Shape, window_aggregate
from tuner.experiment import load_experiment
from tuner.storage.home import home_folder

KEYS = 565_000  # 600 MB of entries, in a savepoint of 650 MB
LIMIT_S = 300


def ours(runner: RealRunner, job: Job) -> float:
    start = time.monotonic()
    with runner.restoring(TrialRequest(job, job.baseline, kind="capacity")) as (running, _):
        running.await_deployment()
        running.await_restore(LIMIT_S)
    return time.monotonic() - start


def bare(job: Job, savepoint: Path) -> float:
    client, limit = connect(), job.container.memory_bytes
    with tempfile.TemporaryDirectory() as folder:
        exchange = ExchangeFolder(Path(folder, "exchange"))
        paths = DockerCluster(client, "", exchange, None)
        config = cluster_options(job, job.baseline, paths) | measuring_options(job, job.baseline, paths)
        exchange.write("config.yaml", json.dumps(config | {"execution.state-recovery.path": "file:///savepoint"}))
        exchange.write("schedule", "0 0 0 1 0\n")
        staged = stage(job.workload, exchange, paths.exchange_path)

        start = time.monotonic()
        with ExitStack() as cleanup:
            volume = client.volumes.create()
            cleanup.callback(volume.remove)
            mounts = {
                exchange.folder: paths.exchange_path,
                savepoint: "/savepoint",
                staged.jars[0]: "/opt/flink/lib/job.jar",
            }
            for command in (["standalone-job", *staged.arguments], ["taskmanager"]):
                limited = command == ["taskmanager"]
                container = client.containers.run(
                    default_tag(),
                    command,
                    detach=True,
                    network_mode="host",
                    environment=dict.fromkeys(("FLINK_CONF_DIR", "FLINK_TUNER_EXCHANGE"), paths.exchange_path),
                    volumes=[f"{source}:{target}" for source, target in (*mounts.items(), (volume.name, paths.work))],
                    mem_limit=limited * limit,
                    memswap_limit=limited * limit,
                    nano_cpus=limited * int(job.container.cpus * 1e9),
                )
                cleanup.callback(container.remove, force=True)
            while not _restored():
                if time.monotonic() - start > LIMIT_S:
                    raise TimeoutError("the bare script's job did not start")
                time.sleep(0.2)
        return time.monotonic() - start


def _restored() -> bool:
    with suppress(requests.RequestException, LookupError):
        tasks = requests.get("http://127.0.0.1:8081/jobs/overview", timeout=5).json()["jobs"][0]["tasks"]
        return bool(0 < tasks["running"] == tasks["total"])
    return False


if __name__ == "__main__":
    small = load_experiment(EXPERIMENTS / "calibration/regular-join.yaml").job
    the_job = replace(small, workload=window_aggregate(Shape(KEYS)))
    the_runner = docker_runner(the_job, home_folder(), lambda _: None)
    with the_runner.states(the_job).state_for(the_job, the_job.baseline) as state:
        print(f"savepoint: {state.size_bytes:,} bytes")
    sides = {"ours_s": lambda: ours(the_runner, the_job), "bare_s": lambda: bare(the_job, state.folder)}
    for pair in range(len(read_records("start-up")), int(sys.argv[1]) if sys.argv[1:] else 4):
        times = {side: round(sides[side](), 1) for side in sorted(sides, reverse=bool(pair % 2))}
        append_record("start-up", None, savepoint_bytes=state.size_bytes, **times)
    for side in sides:
        seconds = [row[side] for row in read_records("start-up")]
        print(f"{side}: median {statistics.median(seconds):.1f}, all {seconds}")
