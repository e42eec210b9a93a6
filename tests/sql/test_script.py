"""A script's text, before Flink sees it."""

import random
import re
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config.errors import InputError
from flink_config.files.source import Source
from objectives.workloads.sql.data.conditions import Wish
from objectives.workloads.sql.data.values import within
from objectives.workloads.sql.planning.script import read_script
from objectives.workloads.sql.planning.variables import filled
from objectives.workloads.sql.query.patterns import KEY, like_example, regex_example
from objectives.workloads.sql.tables import DataType

INSERT = "INSERT INTO b SELECT * FROM a"


def script(text, **values):
    return read_script(filled(Source(Path("job.sql"), text), values))


@pytest.mark.parametrize(
    "wrapped",
    [
        "{0};\n{0}",
        "BEGIN STATEMENT SET; {0};\r\n{0}; END;",
        "execute statement set begin {0};\n{0};\nend",
        "COMPILE AND EXECUTE PLAN 'p.json' FOR STATEMENT SET BEGIN {0};\n{0}; END;",
        "SET 'a' = ';'; EXECUTE {0}; -- x;\n{0};;",
    ],
)
def test_inserts_are_found_however_they_are_wrapped(wrapped):
    found = script(wrapped.format(INSERT)).statements
    assert [(each.kind, each.text, each.line) for each in found] == [("insert", INSERT, 1), ("insert", INSERT, 2)]


def test_connector_hints_go_and_other_hints_stay():
    (insert,) = script(
        "INSERT INTO b /*+ OPTIONS('password'='a)b') */"
        " SELECT /*+ OPTIONS('x'='y'), STATE_TTL('a'='1h') */ '/*+ OPTIONS() */'"
    ).statements
    assert insert.text == "INSERT INTO b  SELECT /*+ STATE_TTL('a'='1h') */ '/*+ OPTIONS() */'"


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE CATALOG c WITH ('password' = 'hunter2')",
        "CREATE DATABASE d COMMENT 'WITH (' WITH ('location' = 'hunter2')",
        "CREATE TABLE t (c TIMESTAMP WITH LOCAL TIME ZONE) WITH ('url' = 'a)(hunter2') LIKE u",
        "CREATE TABLE t WITH ('url' = 'hunter2') AS WITH x AS (SELECT 1) SELECT * FROM x",
        "ADD JAR 's3://hunter2/a.jar'",
        "ALTER TABLE a SET ('connector' = 'hunter2')",
        "CALL sys.compact('hunter2')",
        "CREATE MODEL m WITH ('key' = 'hunter2')",
    ],
)
def test_what_names_the_users_systems_is_dropped(statement):
    read = script(f"{statement};\n{INSERT};")
    assert "hunter2" not in repr(read) + "".join(map(str, read.blockers)) and read.statements[-1].line == 2


@given(st.text(st.characters(exclude_characters="\0")))
def test_a_value_inside_quotes_stays_one_literal(value):
    (insert,) = script("INSERT INTO b SELECT '${V}' FROM a", V=value.replace("${", "")).statements
    literal = re.fullmatch(r"(?s)INSERT INTO b SELECT '((?:[^']|'')*)' FROM a", insert.text)[1]
    assert literal.replace("''", "'") == value.replace("${", "")


@pytest.mark.parametrize("value", ["1; DROP TABLE a", "1 --", "'open"])
def test_a_value_outside_quotes_cannot_end_the_statement(value):
    with pytest.raises(InputError, match=r"job\.sql:2: the value of \$\{V\} has a semicolon"):
        script("INSERT INTO b\nSELECT ${V} FROM a", V=value)


@given(st.text("ab%_.", min_size=1))
def test_an_example_fits_its_like_pattern(pattern):
    as_regex = "".join({"%": ".*", "_": "."}.get(each, re.escape(each)) for each in pattern)
    assert re.fullmatch(as_regex, like_example(pattern).replace(KEY, "123"))


_ATOMS = st.sampled_from(["a", r"\d", r"\w", "[x-z]", "[^0-9]", ".", r"\.", "(b|cd)", "(?:é)", r"\s"])


@given(st.lists(st.tuples(_ATOMS, st.sampled_from(["", "+", "*", "?", "{3}", "{2,4}"])), min_size=1, max_size=6))
def test_an_example_fits_its_regular_expression(pieces):
    regex = "^" + "".join(map("".join, pieces)) + "$"
    assert re.search(regex, regex_example(regex, random.Random(0)).replace(KEY, "42"))


@given(
    st.integers(-(10**6), 10**6), st.integers(1, 10**6), st.sampled_from([(True, True), (True, False), (False, True)])
)
def test_a_range_lies_within_its_bounds(low, width, ends):
    bounds = Decimal(low) / 100, Decimal(low + width) / 100
    wish = Wish(low=bounds[0] if ends[0] else None, high=bounds[1] if ends[1] else None)
    first, last, decimals = map(int, within(wish, DataType("DECIMAL", 8, decimals=2)).split()[1:])
    assert first < last or wish.low is None
    assert wish.low is None or Decimal(first).scaleb(-decimals) >= wish.low
    assert wish.high is None or Decimal(last).scaleb(-decimals) <= wish.high
