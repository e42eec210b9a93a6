"""Makes the two files beside it with the code of release 0.1.0. README.md says how to run it."""

import contextlib
import io
import json
import os
import shutil
import socket
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

import tuner.machine

HERE, FOLDER = Path(__file__).resolve().parent, Path("/tmp/example")
SEARCH = (
    "search: {preset: core, bloom_filter: [false, true], managed_fraction: 0.4, write_buffer_ratio: 0.5,"
    " write_buffer_size: 64m, write_buffer_count: 2, compression: snappy}\nbudget: {trials: 6}\n"
)
LIVE = "schedule: {cron: weekly, live: 'http://127.0.0.1:1'}\n"
INPUTS = {
    "deployment.yaml": """\
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: orders
spec:
  image: flink:1.20
  flinkVersion: v1_20
  flinkConfiguration:
    state.backend.type: rocksdb
    execution.checkpointing.incremental: "true"
  taskManager:
    resource: {memory: 2048m, cpu: 2}
  job:
    jarURI: local:///opt/flink/usrlib/orders.jar
    upgradeMode: savepoint
""",
    "config.yaml": "state.backend.type: rocksdb\ntaskmanager.memory.process.size: 2g\n",
    "counter.jar": "No program: only its bytes are read.\n",
    "job.py": "import helpers\n",
    "helpers.py": "LIMIT = 3\n",
    "savepoint/_metadata": "No savepoint: only its bytes are read.\n",
    "totals.sql": """\
CREATE TABLE sales (shop BIGINT, amount INT) WITH ('connector' = 'kafka', 'format' = 'json');
CREATE TABLE totals (shop BIGINT, amount INT) WITH ('connector' = 'blackhole');
INSERT INTO totals SELECT shop, SUM(amount) FROM sales GROUP BY shop;
""",
}
JOBS = {
    "orders": f"workload: {{builtin: interval-join, rate: 50%}}\nflink: deployment.yaml\n{SEARCH}{LIVE}",
    "counter": f"workload: {{jar: counter.jar, args: [--keys, '9'], rate: 1000}}\nflink: config.yaml\n{SEARCH}",
    "totals": "workload: {sql: totals.sql, rate: 1000, tables: {sales: {weight: 2, columns: {shop: {keys: 500},"
    f" amount: {{values: [1, 2]}}}}}}}}}}\nflink: config.yaml\n{SEARCH}{LIVE}",
    "sketch": "workload: deduplication\nrunner: surrogate\nbudget: {trials: 3}\n",
}
# Between them, they give every key that 0.1.0 hashed a value that is not its default.
EXPERIMENTS = [
    *(f"workload: {name}" for name in ("interval-join", "regular-join", "window-aggregate", "deduplication")),
    "workload: {builtin: regular-join, rate: 2500, keys: 7000, skew: 0, payload: 2k, compressibility: 25%}",
    "workload: {builtin: deduplication, rate: 40%, state: 3g}\nschedule: daily\ncheckpoint_bandwidth: 50m",
    f"workload: interval-join\nflink: deployment.yaml\n{SEARCH}{LIVE}",
    "workload: interval-join\ncontainer: {memory: 1500m, cpus: 0.5, slots: 2, image: 'flink:2.0',"
    " scaled_from: {memory: 6g, cpus: 4, slots: 4}}",
    "workload: interval-join\nrequire: {headroom: 300m, checkpoint: 2m, capacity: 4000, latency: 250ms}",
    "workload: interval-join\nrequire: {headroom: 15%, capacity: 1.5x, latency: 2s}\nsearch: core\n"
    "measure: {warmup: 5s, window: 1m, burst: 2.5s}",
    'workload: interval-join\nflink: {table.exec.state.ttl: 2 h, pipeline.name: "Zoë\'s job"}\n'
    "search: {write_buffer_size: [16m, 128m], managed_fraction: {max: 0.5, min: 0.3}, compression: [zstd, lz4],"
    " state.backend.rocksdb.files.open: {min: 100, max: 900}, taskmanager.memory.network.fraction: {min: 0.05,"
    " max: 0.2}}",
    "workload: {jar: counter.jar}",
    "workload: {jar: 'local:///opt/job.jar', main_class: a.B, prefill: 2m, network: lab, state: 1g, rate: 300}",
    "workload: {jar: counter.jar, savepoint: savepoint, args: [--name, \"Zoë's\", 'a\"b\\']}",
    "workload: {pyflink: job.py, files: [helpers.py], args: [x]}",
]


def command(*arguments: str) -> str:
    from tuner.cli import main

    sys.argv = ["flink-tuner", *arguments]
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as out:
        try:
            main()
        except SystemExit as ended:
            assert not ended.code, arguments
    out.seek(0)
    return out.read()


def fingerprints(text: str) -> dict[str, object]:
    from tuner.fleet.journal import Journal
    from tuner.record import set_up, study_name

    from objectives.surrogate import SurrogateRunner
    from tuner.experiment import experiment_of
    from tuner.experiment.document import Document
    from tuner.fleet.growth import follow_live_job

    Path("case.yaml").write_text(f"name: case\n{text}\n", "utf-8")
    document, journal = Document(Path("case.yaml")), Journal()
    Path("case.yaml").unlink()
    experiment = experiment_of(document)
    follow_live_job(document, journal, print)
    identities = {"docker": "sha256:1234", "local": "pyflink 2.3.0"}
    identities["surrogate"] = SurrogateRunner(experiment.job).identity()
    return {
        "experiment": text,
        "journal": journal.workload,
        "names": {runner: study_name(experiment, runner, identity) for runner, identity in identities.items()},
        "set_up": {runner: set_up(experiment, identity) for runner, identity in identities.items()},
    }


def make_home() -> None:
    import tuner.runners

    import tuner.fleet.growth
    from tests.tuner.conftest import ScriptedRunner
    from tests.tuner.worlds import filter_helps

    real = tuner.runners.make_runner

    def run(job: str, *arguments: str, live: tuple[int, int] = (4000, 1000), **figures: int) -> None:
        world = filter_helps()
        tuner.runners.make_runner = lambda name, job, *more, **named: (
            real(name, job, *more, **named)
            if name == "surrogate"
            else ScriptedRunner(job, world=lambda *given: world(*given) | {"capacity_eps": 1e6} | figures)
        )
        load = SimpleNamespace(rate_eps=live[0], state_bytes=live[1], taskmanager_share=0.25)
        tuner.fleet.growth.from_url = lambda *_: load
        command("run", f"{job}.yaml", "--json", *arguments)

    run("orders", "--scheduled")
    run("orders", "--scheduled", live=(6000, 2000))
    run("orders", "--scheduled", live=(6000, 2000), headroom_bytes=300 << 20)
    run("counter")
    run("totals", "--scheduled")
    run("sketch")
    printed = {job: json.loads(command("show", job, "--json")) for job in JOBS}
    printed["status"] = json.loads(command("status", "--json"))
    Path("printed.json").write_text(json.dumps(printed), "utf-8")


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return None if member.name.endswith((".png", ".html")) else member


def main() -> None:
    socket.gethostname = lambda: "example"
    tuner.machine.hardware = lambda: "Example CPU, 4 cores, 16 GiB"
    FOLDER.mkdir()
    os.chdir(FOLDER)
    os.environ |= {"FLINK_TUNER_HOME": f"{FOLDER}/home", "FLINK_TUNER_MACHINE_LOCK": str(FOLDER)}
    for name, text in (INPUTS | {f"{job}.yaml": f"name: {job}\n{text}" for job, text in JOBS.items()}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")
    make_home()
    lines = (json.dumps(fingerprints(text)) + "\n" for text in EXPERIMENTS)
    (HERE / "fingerprints-0.1.0.jsonl").write_text("".join(lines), "utf-8")
    with tarfile.open(HERE / "home-0.1.0.tar.xz", "w:xz") as archive:
        archive.add(".", filter=anonymous)
    shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
