"""A user's SQL through Flink's own planner."""

import socket
from pathlib import Path

import pytest

from flink_config.errors import InputError
from flink_config.files.source import Source
from objectives.workloads.sql.planning import plan_script

pytestmark = pytest.mark.flink
NEXMARK = Path(__file__).parent.parent / "real/jobs/nexmark.sql"
TABLES = """
CREATE TABLE a (id INT, seen AS PROCTIME()) WITH ('connector' = 'kafka');
CREATE TABLE b (id INT) WITH ('connector' = 'jdbc', 'url' = 'jdbc:x', 'password' = 'hunter2-hunter2');
"""


def planned(text):
    return plan_script(Source(Path("job.sql"), text), {})


def test_connectors_are_replaced_unopened_and_schemas_and_queries_stay():
    with socket.create_server(("127.0.0.1", 0)) as production:
        text = NEXMARK.read_text().replace("kafka.example:9092", f"127.0.0.1:{production.getsockname()[1]}")
        plan = planned(text)
        production.setblocking(False)
        with pytest.raises(BlockingIOError):
            production.accept()

    script = "\n".join(plan.statements)
    assert [word for word in ("127.0.0.1", "kafka", "example-secret", "OPTIONS") if word in script] == []
    assert [table.name for table in plan.tables if table.is_read] == ["events", "rates"]
    events, rates = (next(table for table in plan.tables if table.name == name) for name in ("events", "rates"))
    assert list(events.columns["bid"].children) == ["auction", "bidder", "price", "happened", "extra"]
    assert "`offset` BIGINT METADATA VIRTUAL" in events.ddl and "WATERMARK FOR `happened`" in events.ddl
    assert "'changelog' = 'upsert'" in rates.ddl and rates.primary_key == ["category"]
    assert "ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY happened DESC)" in script
    assert "STATE_TTL('a' = '1h', 'p' = '2h')" in script
    assert plan.statements[-1].count("INSERT INTO") == text.count("INSERT INTO")


@pytest.mark.parametrize(
    ("query", "line", "words"),
    [
        (
            "INSERT INTO b SELECT a.id FROM a JOIN b FOR SYSTEM_TIME AS OF a.seen ON a.id = b.id;",
            4,
            "lookup join with b",
        ),
        pytest.param("INSERT INTO b\nSELECT nothing FROM a;", 5, "Column 'nothing' not found", marks=pytest.mark.full),
        pytest.param(
            "CREATE TABLE c WITH ('connector' = 'x') AS SELECT id FROM a;\nINSERT INTO b SELECT id FROM a;",
            4,
            "CREATE TABLE AS",
            marks=pytest.mark.full,
        ),
        pytest.param(
            "CREATE TABLE c (id INT) WITH ('k' 'hunter2-hunter2');\nINSERT INTO b SELECT id FROM a;",
            4,
            "Encountered",
            marks=pytest.mark.full,
        ),
    ],
)
def test_what_cannot_run_is_named_with_its_line(query, line, words):
    with pytest.raises(InputError) as refusal:
        planned(TABLES + query)
    assert str(refusal.value).startswith(f"job.sql:{line}: ")
    assert words in str(refusal.value) and "hunter2" not in str(refusal.value)
