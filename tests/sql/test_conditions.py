"""Generated rows pass the query's conditions."""

import json
import random
import re
import sqlite3
from collections import Counter

import pytest

from tests.sql.scripts import counted, table

pytestmark = pytest.mark.flink
COLUMNS = "s STRING, u STRING, n INT, x DOUBLE, d DECIMAL(6, 2), ok BOOLEAN"


def share_passing(rows, where):
    """SQLite is the judge, so that nothing of ours decides it."""
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA case_sensitive_like = ON")
    database.create_function("CHAR_LENGTH", 1, len)
    database.create_function("MOD", 2, lambda a, b: a % b)
    database.execute("CREATE TABLE t (id INTEGER, s TEXT, u TEXT, n INTEGER, x REAL, d REAL, ok INTEGER)")
    database.executemany("INSERT INTO t VALUES (:id, :s, :u, :n, :x, :d, :ok)", rows)
    return database.execute(f"SELECT COUNT(*) FROM t WHERE {where}").fetchone()[0] / len(rows)


@pytest.mark.parametrize(
    "where",
    [
        "s = 'SHIPPED' AND u IN ('air', 'sea')",
        "s LIKE '/cart/%'",
        "s LIKE '%.png' AND s LIKE 'img_%' AND u NOT LIKE 'a%'",
        "s LIKE '50!%%' ESCAPE '!'",
        "x BETWEEN -30 AND -2",
        "x > 0.25 AND x < 0.26 AND d <= -1.5 AND n > 2000000000",
        "0.9 * n + 5 > 1000000 AND 0.9 * n < 2000000",
        "10 - n > 20",
        "LOWER(TRIM(s)) = 'it''s \"x\" \\ é' AND UPPER(u) = 'ON'",
        "s || '-' || u = 'eu-west'",
        "SUBSTR(s, 3, 2) = 'DE' AND CHAR_LENGTH(u) > 20",
        "CAST(s AS INT) BETWEEN 400 AND 499",
        "ok AND s IS NULL AND u IS NOT NULL",
        "NOT ok AND n NOT IN (1, 2) AND COALESCE(s, 'none') = 'some'",
        "CASE WHEN n > 5 THEN s ELSE u END = 'yes'",
        "(s = 'a' AND n = 1) OR (s = 'b' AND x < 0)",
        "id BETWEEN 5000 AND 5999",
        "n = x",
        "s IN (SELECT * FROM (VALUES ('red'), ('green')))",
    ],
)
def test_every_row_passes_while_state_is_built_and_in_a_trial(where, planned):
    job = planned(counted(COLUMNS, where), keys=1000)
    assert share_passing(job.rows("t", 2200, first=0), where) == 1


def test_so_do_the_rows_for_random_conditions(planned):
    chance = random.Random(1)

    def atom(column):
        if column in "su":
            word = chance.choice(["new", "Old", "a b", "7"])
            return chance.choice([f"{column} = '{word}'", f"{column} LIKE '{word}%'", f"{column} IN ('{word}', 'z')"])
        low = chance.randint(-900, 900)
        return chance.choice([f"{column} > {low}", f"NOT {column} > {low}", f"{column} BETWEEN {low} AND {low + 3}"])

    for _ in range(12):
        alternatives = [" AND ".join(map(atom, chance.sample("sunxd", 3))) for _ in range(chance.randint(1, 3))]
        where = " OR ".join(f"({each})" for each in alternatives)
        assert share_passing(planned(counted(COLUMNS, where)).rows("t", 300), where) == 1, where


def test_a_condition_that_lets_null_pass_gets_values(planned):
    assert {row["s"] for row in planned(counted(COLUMNS, "s = 'set' OR s IS NULL")).rows("t")} == {"set"}


def test_remainders_pass_at_their_own_share_in_both_phases(planned):
    where = "MOD(id, 10) = 7 AND MOD(n, 2) = 1"
    job = planned(counted(COLUMNS, where))
    for first in (0, None):
        assert share_passing(job.rows("t", 10_000, first), where) == pytest.approx(0.05, abs=0.008)


def test_two_columns_differ_and_the_build_brings_every_key(planned):
    job = planned(counted("other BIGINT", "id <> other"), keys=9000)
    rows = job.rows("t", job.workload.build_events, first=0)
    assert len({row["id"] for row in rows if row["id"] != row["other"]}) >= 8990
    assert {row["id"] for row in job.rows("t")} <= {row["id"] for row in rows}


def test_each_arm_of_a_case_and_each_filter_of_an_aggregate_gets_rows(planned):
    rows = planned(
        table("t", "id BIGINT, s STRING, n INT")
        + "SELECT id, SUM(CASE s WHEN 'in' THEN 1 WHEN 'out' THEN -1 ELSE 0 END), COUNT(*) FILTER (WHERE n < 0)"
        " FROM t GROUP BY id;"
    ).rows("t")
    arms = Counter(row["s"] if row["s"] in ("in", "out") else "else" for row in rows)
    assert len(arms) == 3 and min(arms.values()) > 200
    assert 200 < sum(row["n"] < 0 for row in rows) < 1800


def test_pieces_of_strings_maps_and_arrays_are_where_the_query_reads_them(planned):
    job = planned(
        table(
            "t", "body STRING, path STRING, line STRING, tags MAP<STRING, STRING>, items ARRAY<ROW<sku BIGINT, n INT>>"
        )
        + "SELECT JSON_VALUE(body, '$.user.id'), sku, COUNT(*) FROM t CROSS JOIN UNNEST(items) AS i (sku, n)"
        " WHERE JSON_VALUE(body, '$.type') = 'say \"hi\"' AND JSON_VALUE(body, '$.ms' RETURNING INTEGER) < -5"
        " AND SPLIT_INDEX(path, '/', 2) = 'cart' AND tags['env'] = 'live' AND n = 3"
        " AND REGEXP_EXTRACT(line, 'level=([A-Z]+) took=(\\d+)ms', 1) = 'WARN'"
        " GROUP BY JSON_VALUE(body, '$.user.id'), sku;"
    )
    rows = job.rows("t", 200)
    for row in rows:
        body = json.loads(row["body"])
        assert (body["type"], row["path"].split("/")[2], row["tags"]["env"]) == ('say "hi"', "cart", "live")
        assert body["ms"] < -5 and {item["n"] for item in row["items"]} == {3}
        assert re.search(r"level=([A-Z]+) took=(\d+)ms", row["line"])[1] == "WARN"
    assert len({json.loads(row["body"])["user"]["id"] for row in rows}) > 190


def test_a_pattern_gets_each_of_its_events_for_one_key_close_together(planned):
    rows = planned(
        table("t", "card BIGINT, kind STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts")
        + "SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY card ORDER BY ts MEASURES A.kind AS k PATTERN (A B{2} C)"
        " WITHIN INTERVAL '2' SECOND DEFINE A AS A.kind = 'a', B AS B.kind = 'b', C AS C.kind = 'c');"
    ).rows("t", 5000)
    sequences, firsts = Counter(), {}
    for number, row in enumerate(rows):
        sequences[row["card"]] = (sequences[row["card"]] or "") + row["kind"]
        assert number - firsts.setdefault(row["card"], number) < 2000  # a row a millisecond
    assert sum("abbc" in each for each in sequences.values()) > 20


def test_what_the_experiment_says_overrides_the_query(planned):
    columns = {"s": {"values": ["kept", "dropped", "dropped", "dropped"]}, "id": {"keys": 7}, "u": {"length": 300}}
    job = planned(counted(COLUMNS, "s = 'kept'"), tables={"t": {"columns": columns}})
    rows = job.rows("t")
    assert share_passing(rows, "s = 'kept'") == pytest.approx(0.25, abs=0.03) and "t.s" not in job.notes
    assert len({row["id"] for row in rows}) == 7 and all(295 <= len(row["u"]) <= 301 for row in rows)


def test_a_condition_that_cannot_be_worked_out_is_named(planned):
    assert "t.s: no values could be derived" in planned(counted(COLUMNS, "MD5(s) = 'abc'")).notes
