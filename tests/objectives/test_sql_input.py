"""A user's script, schema and samples, on their way to a trial."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config.errors import InputError
from flink_config.files.source import Source
from objectives.workloads import feed
from objectives.workloads.sql.rows import Column, Rows
from objectives.workloads.sql.samples import MAX_SAMPLE_BYTES, read_sample
from objectives.workloads.sql.script import read_script
from objectives.workloads.sql.tables import DataType, Table

INSERT = "INSERT INTO b SELECT * FROM a"
TEXT, NUMBER = DataType(root="VARCHAR", size=2**31 - 1), DataType(root="BIGINT")


def script(text):
    return [(each.kind, each.text, each.line) for each in read_script(Source(Path("job.sql"), text))]


def rows(columns, settings=None, event_time=None):
    table = Table(
        name="t", line=1, feed="f", ddl="", columns=columns, primary_key=[], change_log=False, event_time=event_time
    )
    return Rows(table, Column(1000, 0), settings or {}, 0.5)


@pytest.mark.parametrize(
    "wrapped",
    [
        "{0};\n{0}",
        "BEGIN STATEMENT SET; {0};\n{0}; END;",
        "execute statement set begin {0};\n{0};\nend",
        "SET 'a' = ';'; EXECUTE {0}; -- x;\n{0};;",
    ],
)
def test_inserts_are_found_however_they_are_wrapped(wrapped):
    assert script(wrapped.format(INSERT)) == [("insert", INSERT, 1), ("insert", INSERT, 2)]


def test_connector_hints_go_and_other_hints_stay():
    ((_, text, _),) = script(
        "INSERT INTO b /*+ OPTIONS('password'='a)b') */"
        " SELECT /*+ OPTIONS('x'='y'), STATE_TTL('a'='1h') */ '/*+ OPTIONS() */'"
    )
    assert text == "INSERT INTO b  SELECT /*+ STATE_TTL('a'='1h') */ '/*+ OPTIONS() */'"


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("CREATE CATALOG c WITH ('password' = 'hunter2')", "`CREATE CATALOG ...`; declare the tables"),
        ("USE CATALOG hive", "`USE CATALOG ...`"),
        ("ADD JAR 's3://hunter2/a.jar'", "`ADD JAR ...`; name the jar"),
        ("CREATE FUNCTION f AS 'F' USING JAR 'http://hunter2'", "without USING"),
        ("ALTER TABLE a SET ('connector' = 'hunter2')", "`ALTER TABLE ...`"),
        ("CALL sys.compact('hunter2')", "`CALL SYS ...`"),
        ("DROP VIEW v", "follows an INSERT"),
    ],
)
def test_a_statement_that_could_reach_out_stops_the_run(statement, named):
    with pytest.raises(InputError) as refusal:
        script(f"{INSERT};\n\n{statement};")
    assert (
        str(refusal.value).startswith("job.sql:3: ")
        and named in str(refusal.value)
        and "hunter2" not in str(refusal.value)
    )


def test_columns_with_like_settings_draw_alike():
    template = rows(
        {"a": NUMBER, "b": NUMBER, "c": TEXT, "d": DataType(root="TINYINT")}, {"b": Column(7, 0, unique=True)}
    ).template()
    drawn = feed.key(1000, 0, 1000)
    assert template == f'{{"a":{drawn},"b":{feed.row()},"c":"{drawn}","d":{feed.key(128, 0, 128)}}}'


@pytest.mark.parametrize(
    ("expression", "kind", "slot"),
    [
        ("TO_TIMESTAMP_LTZ(`t`, 3)", NUMBER, feed.epoch()),
        ("`TO_TIMESTAMP_LTZ`(`t`, 0)", NUMBER, feed.epoch(1000)),
        ("TO_TIMESTAMP_LTZ(`t` * 1000, 3)", NUMBER, feed.epoch(1000)),
        ("TO_TIMESTAMP(FROM_UNIXTIME(`t`))", NUMBER, feed.epoch(1000)),
        ("TO_TIMESTAMP(FROM_UNIXTIME(`t` / 1000, 'yyyy-MM-dd HH:mm:ss'))", NUMBER, feed.epoch()),
        ("TO_TIMESTAMP_LTZ(CAST(`t` AS BIGINT), 0)", TEXT, feed.epoch(1000)),
        ("TO_TIMESTAMP(FROM_UNIXTIME(CAST(`t` AS BIGINT) / 1000))", TEXT, feed.epoch()),
        ("TO_TIMESTAMP(`t`)", TEXT, f'"{feed.clock()}"'),
        ("CAST(`t` AS TIMESTAMP(3))", TEXT, f'"{feed.clock()}"'),
    ],
)
def test_event_time_is_made_in_the_unit_that_the_table_reads(expression, kind, slot):
    assert rows({"t": kind}, event_time=expression).template({"t": 5}) == f'{{"t":{slot}}}'


@pytest.mark.parametrize(
    "expression", ["TO_TIMESTAMP(`t`, 'dd/MM/yy')", "`parse`(`t`)", "TO_TIMESTAMP_LTZ(`t` / 7, 3)"]
)
def test_an_event_time_that_cannot_be_made_is_named(expression):
    with pytest.raises(InputError, match="cannot make the event time"):
        rows({"t": TEXT}, event_time=expression)


@given(st.text(), st.integers(-(2**63), 2**63 - 1), st.text(min_size=1))
def test_a_samples_text_stays_text(text, number, name):
    row = {"n": number, "r": {name: text}}
    template = rows({"n": NUMBER, "r": DataType(root="ROW", children={name: TEXT})}).template(row)
    assert json.loads(template) == row and not re.search("[\t\r\n]", template)


@pytest.mark.parametrize(
    "saved",
    [
        'id,note\n1,"a,b;c"\n,é\n',
        '\ufeffID;Note\r\n1;"a,b;c"\r\n;\r\n;é\r\n\r\n',
        "note\tid\textra\na,b;c\t1\tx\né\t\tx",
        '{"id": 1, "note": "a,b;c"}\r\n\r\n{"id": null, "note": "é"}',
    ],
)
def test_a_sample_reads_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / "sample").write_bytes(saved.encode())
    table = rows({"id": NUMBER, "note": TEXT})
    read = [json.loads(table.template(row)) for _, row in read_sample(tmp_path / "sample", ["id", "note"])]
    assert read == [{"id": 1, "note": "a,b;c"}, {"id": None, "note": "é"}]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("1,a\n2,b\n", "sample:1: the first row must name the columns"),
        ("id,note\n1,a\n2,b,c\n", "sample:3: has 3 values"),
        ('{"id": 1}\n{"id": \n', "sample:2: is not a JSON object"),
        ("[" * 100_000, "sample:1: is not a JSON object"),
        ("x" * (MAX_SAMPLE_BYTES + 1), "larger than 8 MiB"),
    ],
    ids=range(5),
)
def test_a_bad_sample_is_refused_with_its_line(saved, words, tmp_path):
    (tmp_path / "sample").write_text(saved)
    with pytest.raises(InputError, match=re.escape(words)):
        read_sample(tmp_path / "sample", ["id", "note"])


@pytest.mark.parametrize("value", ["1,5", "1.5", "1e30", str(2**63)])
def test_a_value_of_the_wrong_type_names_its_column(value):
    with pytest.raises(InputError, match="id: the value is no BIGINT"):
        rows({"id": NUMBER}).template({"id": value})


def test_keys_are_walked_only_while_the_state_is_built():
    many, few = feed.key(1000, 0.5, walk=1000), feed.key(10, 0.5, walk=10)
    assert feed.Feed(0.25, (many + few,)).walking_until(400).templates == (feed.key(1000, 0.5, walk=100) + few,)
