"""A user's SQL on real containers, and the walk-through in the docs."""

import json
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from flink_config.errors import InputError
from flink_config.files import read_config
from flink_config.keys import MANAGED_SIZE, WRITE_BUFFER_COUNT, WRITE_BUFFER_RATIO
from objectives.distribution import flink_home
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest

pytestmark = pytest.mark.docker
ROOT = Path(__file__).parent.parent.parent
SECRETS = ("example-s3-secret", "example-kafka-secret", "example-db-secret")


@pytest.mark.full
def test_the_walk_through(command, image, tmp_path, real_home):
    """Runs the page's own commands, with less state and time than the page gives the study."""
    image()
    page = (ROOT / "docs/own-job.md").read_text()
    commands = [shlex.split(line) for line in re.findall(r"(?m)^flink-tuner (.*)$", page.replace("\\\n", ""))]
    check, init, plan, run, preview, write = commands[:6]
    folder = Path(shutil.copytree(ROOT / "experiments/own-job", tmp_path / "job"))
    deployment, script, production = (
        folder / "deployment.yaml",
        folder / "paid-orders.sql",
        socket.create_server(("127.0.0.1", 0)),
    )
    address = f"127.0.0.1:{production.getsockname()[1]}"
    script.write_text(script.read_text().replace("db.example:5432", address))
    deployment.write_text(deployment.read_text().replace("interval: 30s", "interval: 2s"))
    before, outputs = deployment.read_text(), []

    def step(*arguments):
        outputs.append(command(*arguments, cwd=folder, BROKERS=address, DB_PASSWORD="example-db-secret"))
        return outputs[-1]

    with production:
        assert "RocksDB: 96 MiB a slot" in step(*check).out
        assert step(*init).code == 0
        experiment = folder / "paid-orders.experiment.yaml"
        assert "rate: 1000 " in experiment.read_text()
        text = re.sub(r"(?m)^  state: .*", "  state: 4m", experiment.read_text())
        # Today's settings leave about 30% of headroom and these about 45%, so the winner does not depend on timing.
        search = "search: {preset: core, managed_fraction: 0.25, jvm_overhead: 0.3, write_buffer_ratio: 0.3}"
        text = text.replace("search: default", search).replace("headroom: 10%", "headroom: 38%")
        text = text.replace("rate: 1000 ", "rate: 300 ")
        experiment.write_text(text + "measure: {warmup: 2s, window: 10s, burst: 2s}\n")
        assert "GroupAggregate[15], keyed by orders.customer.id" in step(*plan).out
        result = step(*run, "--trials", 2, "--json").json
        assert result["ran"]["state_reached_bytes"] == pytest.approx(4 << 20, rel=0.2)
        assert [each["name"] for each in result["recommended"]["operators"]] == [
            "IntervalJoin[12]",
            "GroupAggregate[15]",
        ]
        assert result["verdict"] == "unconfirmed" and result["recommended"]["number"] == 1
        assert result["recommended"]["output_rows"] > 300 and result["removals"] == [MANAGED_SIZE]

        diff = step(*preview)
        assert f"-    {MANAGED_SIZE}" in diff.out and "stateless" in diff.err and deployment.read_text() == before
        assert step(*write).out == diff.out
        after = deployment.read_text()
        assert read_config(deployment).options.items() >= result["changes"].items()
        assert step(*write).out == "" and deployment.read_text() == after != before

        (m,) = step("trial", experiment, "--json").json
        assert (m["outcome"], m["overridden"]) == ("ok", {})
        assert m["block_cache_bytes"] == result["recommended"]["block_cache_bytes"]
        production.setblocking(False)
        with pytest.raises(BlockingIOError):
            production.accept()

    stored = [
        experiment,
        *real_home.glob("*.db"),
        *(file for file in real_home.glob("artifacts/**/*") if file.is_file()),
    ]
    everything = b"".join(file.read_bytes() for file in stored) + "".join(o.out + o.err for o in outputs).encode()
    assert [secret for secret in SECRETS if secret.encode() in everything] == []


def measured(experiment, real_home, script, tag=None, slots=1, **workload):
    described = {
        "name": "script",
        "workload": {"sql": str(script), "rate": 300, **workload},
        "container": {"memory": "2g", "slots": slots, "image": tag},
        "measure": {"warmup": "3s", "window": "8s", "burst": "1s"},
    }
    job = experiment(json.dumps(described)).job
    return docker_runner(job, real_home, lambda _: None).run(TrialRequest(job, job.baseline, 300))


@pytest.mark.parametrize("version", ["2.x", pytest.param("1.20", marks=pytest.mark.full)])
def test_every_operator_of_a_script_with_many_kinds_of_input_has_work(version, request, experiment, image, real_home):
    tag = image(request.getfixturevalue("flink_1_20") if version == "1.20" else None)
    m = measured(experiment, real_home, ROOT / "tests/real/jobs/kinds.sql", tag, slots=2, keys=3000)
    kinds = {each.name.partition("[")[0] for each in m.operators}
    assert m.outcome == "ok" and kinds >= {"Join", "ChangelogNormalize", "Match", "SinkMaterializer"}
    assert [each for each in m.operators if not (each.records_in and each.records_out and each.state_bytes)] == []


@pytest.mark.parametrize(
    ("query", "tables", "words"),
    [
        (
            "SELECT id, COUNT(*) FROM a WHERE s = 'paid' GROUP BY id",
            {"a": {"columns": {"s": {"values": ["open"]}}}},
            "got 0 rows .* `values:` under workload.tables.a.columns.s",
        ),
        pytest.param(
            "SELECT a.id FROM a JOIN a AS b ON a.s = MD5(CAST(b.id AS STRING))",
            {},
            "the join does not match.* workload.tables.a.columns.s",
            marks=pytest.mark.full,
        ),
        pytest.param(
            "SELECT s, COUNT(*) FROM a WHERE s IN ('x', 'y') GROUP BY s",
            {},
            "nothing to tune.* `keys:` under workload.tables.a.columns.s",
            marks=pytest.mark.full,
        ),
    ],
)
def test_an_empty_job_gets_no_verdict(query, tables, words, experiment, image, real_home, tmp_path):
    (tmp_path / "job.sql").write_text(f"CREATE TABLE a (id BIGINT, s STRING) WITH ('connector' = 'kafka'); {query}")
    with pytest.raises(InputError, match=words):
        measured(experiment, real_home, "job.sql", image(), keys=2000, tables=tables)


@pytest.mark.full
@pytest.mark.parametrize(("window", "reached"), [("'1' DAY", True), ("'5' SECOND", False)])
def test_a_window_reaches_its_state_or_says_why_not(window, reached, experiment, image, real_home, tmp_path):
    (tmp_path / "job.sql").write_text(
        "CREATE TABLE a (id BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'kafka');"
        f"SELECT n, COUNT(*) FROM (SELECT id, COUNT(*) n FROM a GROUP BY id, TUMBLE(ts, INTERVAL {window})) GROUP BY n"
    )
    m = measured(experiment, real_home, "job.sql", image(), state="20m")
    assert m.outcome == "ok" and (m.built_state_bytes == pytest.approx(20 << 20, rel=0.2)) == reached
    assert m.built_state_note is None if reached else "stopped growing" in m.built_state_note


@pytest.mark.full
@pytest.mark.parametrize("version", ["2.x", "1.20"])
def test_nexmark_shapes_run_in_two_slots(version, request, experiment, image, real_home, tmp_path):
    (tmp_path / "rates.csv").write_text("category;fee;active;since\n1;0.5;true;2024-01-01\n2;;false;2024-02-01\n")
    events = {
        "kind": {"values": [0, 1, 1, 1, *[2] * 16]},
        "person.state": {"values": ["OR", "WA"]},
        "auction.category": {"values": [1, 2]},
        "auction.expires": {"offset": "10s"},
        "bid.extra": {"length": 100},
    }
    workload = {
        "sql": str(ROOT / "tests/real/jobs/nexmark.sql"),
        "rate": 200,
        "keys": 1000,
        "tables": {"events": {"weight": 9, "columns": events}, "rates": {"sample": "rates.csv"}},
    }
    tag = image(request.getfixturevalue("flink_1_20") if version == "1.20" else None)
    container = {"image": tag, "memory": "2g", "slots": 2}
    measure = {"warmup": "5s", "window": "16s", "burst": "2s"}
    job = experiment(
        json.dumps({"name": "nexmark", "workload": workload, "container": container, "measure": measure})
    ).job
    m = docker_runner(job, real_home, lambda _: None).run(
        TrialRequest(job, {**job.baseline, WRITE_BUFFER_RATIO: "0.6"}, 200)
    )

    assert (m.outcome, m.collector, m.flink_version[0]) == ("ok", "G1", version[0])
    assert m.overridden == {WRITE_BUFFER_COUNT: "5", WRITE_BUFFER_RATIO: "0.3"}  # by the script's SET
    assert m.output_rows > 200 * 16


@pytest.mark.full
def test_a_function_from_the_users_jar_runs_only_in_the_trial(experiment, image, real_home, tmp_path):
    touched = tmp_path / "touched"
    (tmp_path / "Twice.java").write_text(
        "public class Twice extends org.apache.flink.table.functions.ScalarFunction {"
        f' static {{ new java.io.File("{touched}").mkdir(); }} public Long eval(Long n) {{ return 2 * n; }} }}'
    )
    subprocess.run(["javac", "-proc:none", "-cp", f"{flink_home()}/lib/*", "Twice.java"], cwd=tmp_path, check=True)
    subprocess.run(["jar", "cf", "twice.jar", "Twice.class"], cwd=tmp_path, check=True)
    (tmp_path / "job.sql").write_text(
        "CREATE FUNCTION twice AS 'Twice';"
        "CREATE TABLE changes (id BIGINT PRIMARY KEY NOT ENFORCED, n BIGINT) WITH ('connector' = 'mysql-cdc');"
        "CREATE TABLE total (id BIGINT, n BIGINT) WITH ('connector' = 'print');"
        "CREATE VIEW doubled AS SELECT twice(n) AS n FROM changes;"
        "INSERT INTO total SELECT n, total FROM (SELECT n, COUNT(*) AS total FROM doubled GROUP BY n);"
    )
    image()
    job = experiment(
        "name: function\nworkload: {sql: job.sql, jars: [twice.jar], keys: 1000}\ncontainer: {memory: 1g}\n"
        "measure: {warmup: 1s, window: 6s, burst: 1s}"
    ).job
    m = docker_runner(job, real_home, lambda _: None).run(TrialRequest(job, job.baseline, 200))
    assert (m.outcome, touched.exists()) == ("ok", False) and m.output_rows > 1200  # an update moves two counts
