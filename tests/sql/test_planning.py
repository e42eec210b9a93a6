"""What Flink's planner is given in place of the user's systems, and what stops a script."""

import socket
import subprocess
from pathlib import Path

import pytest

from objectives.distribution import flink_home
from tests.sql.scripts import counted, table

pytestmark = pytest.mark.flink
NEXMARK = Path(__file__).parent.parent / "real/jobs/nexmark.sql"
FARES = table("fares", "cab BIGINT, zone STRING, cents BIGINT, seen AS PROCTIME()")
TOTALS = table("totals", "cab BIGINT, cents BIGINT", "blackhole")
SUM = "SELECT cab, SUM(cents) AS cents FROM fares GROUP BY cab"
TIDY = "CREATE TEMPORARY FUNCTION tidy AS 'com.example.Tidy';\n"
OWN_IMAGE = {"container": {"image": "shop/flink:1"}}


def test_connectors_and_catalogs_are_never_opened_and_the_queries_stay(planned):
    with socket.create_server(("127.0.0.1", 0)) as production:
        address = f"127.0.0.1:{production.getsockname()[1]}"
        catalog = (
            f"CREATE CATALOG lake WITH ('type' = 'jdbc', 'base-url' = 'jdbc:postgresql://{address}'); USE CATALOG lake;"
        )
        job = planned(catalog + NEXMARK.read_text().replace("kafka.example:9092", address))
        production.setblocking(False)
        with pytest.raises(BlockingIOError):
            production.accept()

    assert [word for word in ("127.0.0.1", "kafka", "jdbc", "example-secret", "OPTIONS") if word in job.text] == []
    assert sorted(job.workload.tables.values()) == ["events", "rates"]
    assert "`offset` BIGINT METADATA VIRTUAL" in job.text and "WATERMARK FOR `happened`" in job.text
    assert "STATE_TTL('a' = '1h', 'p' = '2h')" in job.text
    assert job.text.count("INSERT INTO") == NEXMARK.read_text().count("INSERT INTO")
    assert {"Join", "WindowRank", "Deduplicate", "TemporalJoin"} <= set(job.stateful)


@pytest.mark.parametrize(
    "script",
    [
        "CREATE CATALOG c WITH ('type' = 'hive'); USE CATALOG c; CREATE DATABASE IF NOT EXISTS d; USE d;"
        f"{FARES}{TOTALS}INSERT INTO c.d.totals {SUM.replace('fares', 'c.d.fares')};",
        f"{FARES}{TOTALS}INSERT INTO totals {SUM};".replace("fares", "`my lake`.cabs.fares").replace(
            "totals", "o.totals"
        ),
        f"{FARES}CREATE TABLE totals WITH ('connector' = 'blackhole') AS {SUM};",
        f"{FARES}CREATE OR REPLACE TABLE totals (added STRING) WITH ('connector' = 'jdbc') AS {SUM};",
        f"{FARES}WITH all_fares AS ({SUM}) SELECT * FROM all_fares;",
        f"ADD JAR 's3://jars/kafka.jar'; DROP TABLE fares; {FARES}{TOTALS}ALTER TABLE fares SET ('topic' = 'b');"
        f"INSERT INTO totals VALUES (1, 2); SELECT * FROM fares; INSERT INTO totals {SUM}; DROP TABLE totals;",
        # As Flink 1.20 takes it.
        "CREATE TABLE t (variant STRING, dateTime BIGINT) WITH ('connector.type' = 'kafka');"
        "SELECT variant, MAX(t.dateTime) FROM t GROUP BY variant;",
    ],
    ids=range(7),
)
def test_these_are_jobs_with_one_aggregate(script, planned):
    job = planned(script)
    assert job.stateful == ["GroupAggregate"] and job.text.count("INSERT INTO") == 1


@pytest.mark.parametrize("in_a_view", [False, True])
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, None),
        (
            {"lookup_cache": "PARTIAL", "lookup_partial-cache_max-rows": 5000},
            "'lookup.partial-cache.max-rows' = '5000'",
        ),
        ({"lookup_cache_max-rows": 70, "lookup_cache_ttl": "1 h"}, "'lookup.partial-cache.expire-after-write' = '1 h'"),
    ],
)
def test_a_lookup_table_is_generated_and_keeps_its_cache(options, kept, in_a_view, planned):
    zones = table("zones", "zone STRING, city STRING, open_now BOOLEAN", "jdbc", password="hunter2", **options)
    lookup = "SELECT city, cab FROM fares f JOIN zones FOR SYSTEM_TIME AS OF f.seen z ON f.zone = z.zone WHERE open_now"
    placed = f"CREATE VIEW placed AS {lookup};" if in_a_view else f"WITH placed AS ({lookup})"
    job = planned(f"{FARES}{zones}{placed} SELECT city, COUNT(DISTINCT cab) FROM placed GROUP BY city;")
    assert (kept in job.text if kept else "lookup" not in job.text) and "hunter2" not in job.text
    assert all(row["open_now"] for row in job.rows("zones", 50)) and "delay was not measured" in job.notes
    assert [each.share for feed, each in job.workload.feeds.items() if feed not in job.workload.only_looked_up] == [1]


def test_placeholders_come_from_the_experiment_then_the_environment_and_stay_text(planned, monkeypatch):
    monkeypatch.setenv("LEAST", "1")
    monkeypatch.setenv("ZONE", "it's'; DROP")
    script = (
        "SET 'table.exec.state.ttl' = '${TTL:-2 h}'; -- ${UNSET}\n"
        + FARES.replace("'kafka'", "'kafka', 'topic' = '${TOPIC}', 'password' = ${PASSWORD}")
        + "SELECT cab, SUM(cents) FROM fares WHERE cents > ${LEAST} AND zone = '${ZONE}' GROUP BY cab;"
    )
    job = planned(script, variables={"LEAST": 5_000_000})
    assert all(row["cents"] > 5_000_000 and row["zone"] == "it's'; DROP" for row in job.rows("fares", 50))
    assert job.workload.options == {"table.exec.state.ttl": "2 h"} and "DROP" not in job.notes


@pytest.mark.parametrize(
    ("rest", "line", "words"),
    [
        ("SELECT cab, COUNT(*) FROM fares\nWHERE cents >= ${LEAST} GROUP BY cab;", 4, "workload.variables.LEAST"),
        ("SELECT cab, COUNT(*) FROM fares WHERE zone = '${ZONE_1}' GROUP BY cab;", 3, "${ZONE_1} has no value"),
        (f"SET 'table.exec.state.ttl' = '${{KEEP}}';\n{SUM};", 3, "${KEEP} has no value"),
        (f"{TIDY}INSERT INTO totals\nSELECT cab, SUM(centz) FROM fares GROUP BY cab;", 5, "Column 'centz' not found"),
        (
            f"{TIDY}SELECT tidy(zone), COUNT(*) FROM fares GROUP BY tidy(zone);",
            3,
            "com.example.Tidy is in no jar; name its jar under workload.jars",
        ),
        (
            "SELECT tidy(zone), COUNT(*) FROM fares GROUP BY tidy(zone);",
            3,
            "CREATE FUNCTION and name its jar under workload.jars",
        ),
        ("SELECT cab, COUNT(*) FROM lake.past.rides GROUP BY cab;", 3, "declare it in the script with CREATE TABLE"),
        (f"INSERT INTO nowhere {SUM};", 3, "nowhere"),
        (
            "INSERT INTO totals SELECT cab, zone FROM fares GROUP BY cab, zone;",
            3,
            "Incompatible types for sink column 'cents'",
        ),
        (f"CREATE TABLE c (id INT) WITH ('k' 'hunter2-hunter2') 'hunter2';\n{SUM};", 3, "Encountered"),
        (f"CREATE FUNCTION f AS 'm.f' LANGUAGE PYTHON;\n{SUM};", 3, "needs a `pyflink:` workload"),
        (f"SET 'execution.runtime-mode' = 'batch';\n{SUM};", 3, "a batch job"),
    ],
    ids=range(12),
)
def test_a_blocker_has_its_line_and_next_step(rest, line, words, refused):
    (blocker,) = refused(FARES + TOTALS + rest)
    assert blocker.startswith(f"job.sql:{line}: ") and words in blocker and "hunter2" not in blocker


def test_every_blocker_comes_at_once_and_none_for_what_follows_from_another(refused):
    script = (
        f"{FARES}CREATE VIEW bad AS SELECT nothing FROM fares;\nSELECT * FROM bad;\n"
        "SELECT ${A}, ${B} FROM fares;\nSELECT cab FROM fares ORDER BY cents;\n"
    )
    blockers = refused(script, tables={"fares": {"columns": {"cabb": {"keys": 5}}}})
    assert [each.split(": ")[0] for each in blockers[:4]] == ["job.sql:2", "job.sql:4", "job.sql:4", "job.sql:5"]
    assert len(blockers) == 5 and "did you mean cab?" in blockers[4]


def test_a_stateless_job_has_nothing_to_tune(planner, cli, tmp_path):
    (tmp_path / "job.sql").write_text(f"{FARES}SELECT cab, LOWER(zone) FROM fares;")
    (tmp_path / "e.yaml").write_text("name: e\nworkload: {sql: job.sql}")
    cli("run", "e.yaml", "--runner", "surrogate").refused(2, "no keyed state", "nothing to tune")


def test_on_conflict_is_missing_for_a_production_on_2_3(planned, refused, tmp_path):
    (tmp_path / "d.yaml").write_text(
        "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\n"
        "spec: {flinkVersion: v2_3, taskManager: {resource: {memory: 2g, cpu: 1}}}"
    )
    sink = table("by_sum", "cents BIGINT, cab BIGINT, PRIMARY KEY (cents) NOT ENFORCED", "upsert-kafka")
    script = f"{FARES}{sink}INSERT INTO by_sum SELECT SUM(cents), cab FROM fares GROUP BY cab"
    assert planned(script).stateful == ["GroupAggregate", "SinkMaterializer"]
    (blocker,) = refused(script, {"flink": "d.yaml"})
    assert blocker.startswith("job.sql:3: ") and "ON CONFLICT DO DEDUPLICATE" in blocker
    assert "SinkMaterializer" in planned(f"{script} ON CONFLICT DO DEDUPLICATE", {"flink": "d.yaml"}).stateful


@pytest.mark.parametrize(
    "query",
    [
        "SELECT tidy(zone), COUNT(*) FROM fares GROUP BY tidy(zone)",
        "INSERT INTO totals SELECT tidy(zone), SUM(cents) FROM fares WHERE cents > 3 GROUP BY tidy(zone)",
        "SELECT cab, tidy(cents) FROM fares GROUP BY cab",
        "SELECT word, COUNT(*) FROM fares, LATERAL TABLE(tidy(zone)) AS t (word, size) GROUP BY word",
    ],
)
def test_a_function_in_the_users_image_is_planned_with_guessed_types(query, planned):
    job = planned(TIDY + FARES + TOTALS + query, OWN_IMAGE)
    assert job.stateful == ["GroupAggregate"] and "'com.example.Tidy'" in job.text


def test_a_function_in_a_jar_is_read_for_its_types_and_never_run(planned, refused, tmp_path):
    touched = tmp_path / "touched"
    (tmp_path / "Twice.java").write_text(
        "public class Twice extends org.apache.flink.table.functions.ScalarFunction {"
        f' static {{ new java.io.File("{touched}").mkdir(); }} public Long eval(Long n) {{ return 2 * n; }} }}'
    )
    subprocess.run(["javac", "-proc:none", "-cp", f"{flink_home()}/lib/*", "Twice.java"], cwd=tmp_path, check=True)
    subprocess.run(["jar", "cf", "twice.jar", "Twice.class"], cwd=tmp_path, check=True)
    script = "CREATE FUNCTION twice AS 'Twice' USING JAR 's3://jars/twice.jar';\n" + counted("s STRING", "{}")
    assert "s3:" not in planned(script.format("twice(id) > twice(2)"), jars=["twice.jar"]).text
    assert "twice(" in refused(script.format("twice(s) > 0"), jars=["twice.jar"])[0]
    assert not touched.exists()


def test_plan_shows_the_job_and_hides_secrets(planner, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2-hunter2")
    (tmp_path / "job.sql").write_text(counted("token STRING, m MAP<INT, INT>", "token = '${API_TOKEN}'"))
    (tmp_path / "e.yaml").write_text("name: e\nworkload: {sql: job.sql, state: 1g}")
    shown, document = cli("plan", "e.yaml"), cli("plan", "e.yaml", "--json")
    assert [each["name"] for each in document.json["operators"] if each["stateful"]] == ["GroupAggregate[4]"]
    assert document.json["blockers"] == [] and document.json["estimate"]["disk_bytes"] > 1 << 30
    for words in ("t (kafka): generated rows", "keyed by t.id", '+I {"id": ', "t.m: always NULL", "Estimate: about"):
        assert words in shown.out
    assert "hunter2" not in shown.out + document.out

    monkeypatch.delenv("API_TOKEN")
    blocked = cli("plan", "e.yaml", "--json")
    assert blocked.code == 2 and "${API_TOKEN} has no value" in blocked.json["blockers"][0]
