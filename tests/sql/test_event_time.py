"""Event time is written in the form in which the script reads it."""

import pytest

from tests.sql.scripts import counted, windowed

pytestmark = pytest.mark.flink
MS = 1_704_067_200_000


@pytest.mark.parametrize(
    ("kind", "time", "first", "second"),
    [
        ("BIGINT", "TO_TIMESTAMP_LTZ(t, 3)", MS, MS + 1000),
        ("BIGINT", "TO_TIMESTAMP_LTZ(t, 0)", MS // 1000, MS // 1000 + 1),
        ("BIGINT", "TO_TIMESTAMP_LTZ(t * 1000, 3)", MS // 1000, MS // 1000 + 1),
        ("BIGINT", "TO_TIMESTAMP_LTZ(t / 1000, 3)", MS * 1000, (MS + 1000) * 1000),
        (
            "BIGINT",
            "TO_TIMESTAMP(FROM_UNIXTIME(t / 1000000000, 'yyyy-MM-dd HH:mm:ss'))",
            MS * 10**6,
            (MS + 1000) * 10**6,
        ),
        ("STRING", "TO_TIMESTAMP(FROM_UNIXTIME(CAST(t AS BIGINT) / 1000))", str(MS), str(MS + 1000)),
        ("INT", "TIMESTAMPADD(SECOND, t, TIMESTAMP '1970-01-01 00:00:00.000')", MS // 1000, MS // 1000 + 1),
        ("STRING", "CAST(t AS TIMESTAMP(3))", "2024-01-01 00:00:00.000", "2024-01-01 00:00:01.000"),
        (
            "STRING",
            "TO_TIMESTAMP(t, 'yyyy-MM-dd''T''HH:mm:ss.SSS''Z''')",
            "2024-01-01T00:00:00.000Z",
            "2024-01-01T00:00:01.000Z",
        ),
        (
            "STRING",
            "TO_TIMESTAMP_LTZ(UNIX_TIMESTAMP(t, 'dd/MMM/yyyy:HH:mm:ss'), 0)",
            "01/Jan/2024:00:00:00",
            "01/Jan/2024:00:00:01",
        ),
        (
            "ROW<u STRING>",
            "TO_TIMESTAMP(t.u, 'dd.MM.yyyy HH:mm:ss')",
            {"u": "01.01.2024 00:00:00"},
            {"u": "01.01.2024 00:00:01"},
        ),
        (
            "STRING",
            "TO_TIMESTAMP_LTZ(CAST(JSON_VALUE(t, '$.at') AS BIGINT), 3)",
            f'{{"at":"{MS}"}}',
            f'{{"at":"{MS + 1000}"}}',
        ),
    ],
    ids=range(12),
)
def test_the_first_row_and_one_a_second_later(kind, time, first, second, planned):
    rows = planned(windowed(f"t {kind}", time)).rows("t", 1001, first=0)
    assert (rows[0]["t"], rows[-1]["t"]) == (first, second)


def test_each_arm_of_a_case_holds_the_time(planned):
    time = "TO_TIMESTAMP_LTZ(CASE WHEN a.gate IS NOT NULL THEN a.ms ELSE b.ms END, 3)"
    rows = planned(windowed("a ROW<gate INT, ms BIGINT>, b ROW<ms BIGINT>", time)).rows("t", 100, first=0)
    assert [(row["a"]["ms"], row["b"]["ms"]) for row in rows] == [(MS + n, MS + n) for n in range(100)]


def test_a_date_and_a_time_of_day_make_one_time(planned):
    (row,) = planned(windowed("d STRING, h STRING", "TO_TIMESTAMP(d || ' ' || h)")).rows("t", 1, first=5000)
    assert (row["d"], row["h"]) == ("2024-01-01", "00:00:05.000")


@pytest.mark.parametrize(
    ("where", "low", "high"),
    [
        ("t >= TIMESTAMP '2026-03-01 00:00:00'", "2026-03-01", "2026-03-02"),
        ("t BETWEEN TIMESTAMP '2019-05-01 00:00:00' AND TIMESTAMP '2019-05-02 00:00:00'", "2019-05-01", "2019-05-02"),
        ("t > NOW() - INTERVAL '1' HOUR", "2037", "2038"),
        ("TIMESTAMPDIFF(MINUTE, t, LOCALTIMESTAMP) < 5", "2037", "2038"),
        ("HOUR(t) BETWEEN 9 AND 17", "2024-01-01 09", "2024-01-01 10"),
    ],
)
def test_the_log_starts_where_the_query_looks(where, low, high, planned):
    (row,) = planned(counted("t TIMESTAMP(3)", where)).rows("t", 1)
    assert low <= row["t"] < high


def test_one_time_of_a_row_follows_another(planned):
    (row,) = planned(counted("sent TIMESTAMP(3), seen TIMESTAMP(3)", "seen > sent + INTERVAL '5' MINUTE")).rows(
        "t", 1, 0
    )
    assert (row["sent"], row["seen"]) == ("2024-01-01 00:00:00.000", "2024-01-01 00:05:01.000")


def test_a_time_that_a_function_reads_is_a_guess_that_can_be_corrected(planned):
    script = "CREATE FUNCTION parsed AS 'com.example.Parsed';" + windowed("t STRING", "parsed(t)")
    top = {"container": {"image": "shop/flink:1"}}
    assert "t.t: written as SQL's timestamp" in planned(script, top).notes
    job = planned(script, top, tables={"t": {"columns": {"t": {"time_format": "yyyyMMdd'T'HHmmss"}}}})
    assert job.rows("t", 1, first=0)[0]["t"] == "20240101T000000" and "a guess" not in job.notes
