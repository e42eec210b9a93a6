"""Joins meet, and change logs are consistent."""

from collections import Counter

import pytest

from tests.sql.scripts import joined, table

pytestmark = pytest.mark.flink
TIME = "ts TIMESTAMP(3), WATERMARK FOR ts AS ts"


def partners(left, right):
    """For each row on the right."""
    counts = Counter(left)
    return [counts[key] for key in right]


@pytest.mark.parametrize(
    ("left", "right", "on", "key_of_a", "key_of_b"),
    [
        ("k BIGINT", "r BIGINT", "a.k = b.r", lambda a: a["k"], lambda b: b["r"]),
        (
            "k BIGINT",
            "r STRING",
            "b.r = CONCAT('case-', CAST(a.k AS STRING))",
            lambda a: f"case-{a['k']}",
            lambda b: b["r"],
        ),
        ("k STRING", "r STRING", "a.k = SUBSTRING(b.r, 5)", lambda a: a["k"], lambda b: b["r"][4:]),
        ("k STRING", "r STRING", "a.k = SPLIT_INDEX(b.r, ':', 1)", lambda a: a["k"], lambda b: b["r"].split(":")[1]),
        ("k BIGINT", "r BIGINT", "a.k + 5000000 = b.r / 10", lambda a: a["k"] + 5_000_000, lambda b: b["r"] // 10),
        ("o ROW<k INT>", "r BIGINT", "a.o.k = b.r", lambda a: a["o"]["k"], lambda b: b["r"]),
        (
            "k INT, j STRING",
            "r INT, q STRING",
            "a.k = b.r AND a.j = b.q",
            lambda a: (a["k"], a["j"]),
            lambda b: (b["r"], b["q"]),
        ),
        (
            "k INT, j INT",
            "r STRING",
            "CONCAT_WS('_', CAST(k AS STRING), CAST(j AS STRING)) = r",
            lambda a: f"{a['k']}_{a['j']}",
            lambda b: b["r"],
        ),
        (
            "k STRING",
            "r STRING",
            "a.k = b.r AND a.k LIKE 'EU-%'",
            lambda a: a["k"],
            lambda b: "EU-" + b["r"].removeprefix("EU-"),
        ),
    ],
    ids=range(9),
)
def test_each_row_finds_one_partner(left, right, on, key_of_a, key_of_b, planned):
    job = planned(joined(left, right, on), keys=1000)
    a, b = (job.rows(name, 3000, first=0) for name in "ab")
    assert set(partners(map(key_of_a, a), map(key_of_b, b))) == {1}


def test_two_views_of_one_stream_both_get_rows_that_meet_within_the_interval(planned):
    job = planned(
        table(
            "doors",
            "what INT, entry ROW<badge BIGINT, t TIMESTAMP(3)>, leaving ROW<badge BIGINT, t TIMESTAMP(3)>,"
            " ts AS CASE WHEN what = 1 THEN entry.t ELSE leaving.t END, WATERMARK FOR ts AS ts",
        )
        + "CREATE VIEW entries AS SELECT entry.badge, ts FROM doors WHERE what = 1;"
        "CREATE VIEW exits AS SELECT leaving.badge, ts FROM doors WHERE what = 2;"
        "SELECT e.badge FROM exits x JOIN entries e ON e.badge = x.badge"
        " AND x.ts BETWEEN e.ts + INTERVAL '1' SECOND AND e.ts + INTERVAL '2' SECOND;"
    )
    rows = job.rows("doors", 6000)
    assert Counter(row["what"] for row in rows) == {1: 3000, 2: 3000} and job.stateful == ["IntervalJoin"]
    entered = {row["entry"]["badge"]: ms for ms, row in enumerate(rows) if row["what"] == 1}
    stays = [ms - entered[row["leaving"]["badge"]] for ms, row in enumerate(rows) if row["what"] == 2 and ms > 2000]
    assert 1000 <= min(stays) < max(stays) <= 2000


def test_a_table_whose_keys_run_out_gets_few_rows(planned):
    job = planned(joined("k CHAR(3)", "r CHAR(3)", "k = r"))
    rows = {
        job.workload.tables[name]: each.share * job.workload.build_events for name, each in job.workload.feeds.items()
    }
    assert 999 <= rows["a"] <= 2500 and "a 0.0998%" in job.notes
    assert {row["r"] for row in job.rows("b")} <= {row["k"] for row in job.rows("a", 999, first=0)}


def test_a_row_is_still_valid_when_its_partner_comes(planned):
    job = planned(
        joined(
            "k INT, opens TIMESTAMP(3), closes TIMESTAMP(3)",
            "r INT, t TIMESTAMP(3)",
            "k = r AND t BETWEEN opens AND closes",
        ),
        keys=500,
    )
    offers = {row["k"]: row for row in job.rows("a", 1000, first=0)}
    assert all(offers[row["r"]]["opens"] <= row["t"] <= offers[row["r"]]["closes"] for row in job.rows("b", 1000, 0))


def test_a_query_for_rows_with_no_partner_gets_some(planned):
    job = planned(joined("k INT", "r INT", "k = r WHERE r IS NULL", "LEFT"), keys=500)
    found = partners((row["r"] for row in job.rows("b", 4000, 0)), (row["k"] for row in job.rows("a", 3000, 0)))
    assert 0.2 < found.count(0) / len(found) < 0.6


def test_a_partner_follows_the_values_that_the_experiment_gives_one_side(planned):
    script = joined("k STRING", "r STRING", "k = r")
    for given in ({"values": ["x", "y"]}, {"keys": 50, "length": 30}):
        job = planned(script, tables={"a": {"columns": {"k": given}}})
        assert {row["r"] for row in job.rows("b")} == {row["k"] for row in job.rows("a")}


def test_unique_and_recent_refer_to_each_other(planned):
    tables = {"a": {"columns": {"k": {"unique": True}}}, "b": {"columns": {"r": {"recent": 10}}}}
    job = planned(joined("k BIGINT", "r BIGINT", "k = r"), tables=tables)
    assert [row["k"] for row in job.rows("a", 50, first=100)] == list(range(100, 150))
    assert {number - row["r"] for number, row in enumerate(job.rows("b", 500, first=100), 100)} == set(range(10))


def test_values_that_never_meet_are_refused_even_in_an_outer_join(refused):
    tables = {"a": {"columns": {"k": {"values": ["x"]}}}, "b": {"columns": {"r": {"keys": 10}}}}
    (blocker,) = refused(joined("k STRING", "r STRING", "k = r", "LEFT"), tables=tables)
    assert "workload.tables.a.columns.k: no value is also one of b.r" in blocker


def replayed(changes):
    """The table that the changes leave. Fails where one does not follow from those before it."""
    held = {}
    for kind, row in changes:
        if kind in ("-U", "-D"):
            assert held.pop(row["sku"]) == row
        else:
            assert row["sku"] not in held
            held[row["sku"]] = row
    return held


STOCK = "sku BIGINT, site BIGINT, units INT, PRIMARY KEY (sku) NOT ENFORCED"
FULLEST = "SELECT site, MAX(units) FROM stock GROUP BY site;"


@pytest.mark.parametrize(
    ("given", "updates", "deletes"),
    [
        ({}, 0.9, 0.05),
        ({"updates": "50%", "deletes": "10%"}, 0.5, 0.1),
        ({"deletes": "30%"}, 0.4, 0.3),
        ({"updates": 0, "deletes": 0}, 0, 0),
    ],
)
def test_a_cdc_table_retracts_exactly_what_it_emitted_at_the_shares_set(given, updates, deletes, planned):
    job = planned(table("stock", STOCK, "postgres-cdc") + FULLEST, keys=500, tables={"stock": given})
    changes = job.changes("stock", 20_000, first=0)
    held, kinds = replayed(changes), Counter(kind for kind, _ in changes[1000:] if kind != "-U")
    assert (kinds["+U"] / kinds.total(), kinds["-D"] / kinds.total()) == pytest.approx((updates, deletes), abs=0.02)
    assert (len(held) <= 500) == (updates + 2 * deletes == 1)
    assert f"{updates:.0%} of its rows are updates and {deletes:.0%} deletes" in job.notes


def test_an_upsert_table_deletes_too_and_a_stream_refers_to_its_keys(planned):
    job = planned(
        table("stock", f"{STOCK}, {TIME}", "upsert-kafka")
        + table("picks", f"item BIGINT, {TIME}")
        + "SELECT item, units FROM picks p JOIN stock FOR SYSTEM_TIME AS OF p.ts AS s ON p.item = s.sku;",
        keys=1500,
    )
    assert {kind for kind, _ in job.changes("stock")} == {"+I", "+U", "-D"}
    assert {row["item"] for row in job.rows("picks")} <= {row["sku"] for row in job.rows("stock", 1500, first=0)}


def test_shares_of_changes_are_checked(refused):
    (blocker,) = refused(
        table("stock", STOCK, "mysql-cdc") + FULLEST, tables={"stock": {"updates": 0.9, "deletes": 0.1}}
    )
    assert "workload.tables.stock.updates: each deleted key is inserted again" in blocker
    (blocker,) = refused(table("stock", STOCK) + FULLEST, tables={"stock": {"deletes": 0.1}})
    assert "only a CDC or upsert table has changes" in blocker
