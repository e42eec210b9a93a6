import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flink_config.errors import InputError, RefusedError
from flink_config.sizes import GIB, MIB, format_size, human_size, parse_duration, parse_quantity, parse_size


@pytest.mark.parametrize(("text", "size"), [("64m", 64 * MIB), (" 2 GB ", 2 * GIB), ("17", 17), ("1 kibibytes", 1024)])
def test_flink_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("1.5g", "write 1536m"),
        ("4Gi", "write 4g"),
        ("-1m", "whole number"),
        ("", "whole number"),
        ("9999999t", "check the unit"),
    ],
)
def test_a_bad_size_names_the_fix(text, fix):
    with pytest.raises(InputError, match=fix):
        parse_size(text)


@settings(derandomize=True, database=None)
@given(st.integers(0, 2**22), st.sampled_from([1, 1024, MIB, GIB]))
def test_formatted_sizes_are_exact(n, unit):
    assert parse_size(format_size(n * unit)) == n * unit


@settings(derandomize=True, database=None)
@given(st.text("0123456789.eEkmMGi PTs-+µ", max_size=12))
def test_parsers_answer_or_refuse(text):
    for parse in (parse_size, parse_duration, parse_quantity):
        try:
            assert parse(text) >= 0
        except InputError as error:
            assert repr(text) in str(error)


def test_sizes_for_people():
    assert [human_size(n) for n in (0, 1.5 * GIB, 614.4 * MIB, GIB - 1, -2 * MIB)] == [
        "0 B",
        "1.5 GiB",
        "614 MiB",
        "1 GiB",
        "-2 MiB",
    ]
    assert format_size(64 * MIB) == "64m"


def test_durations():
    assert [parse_duration(text) for text in ("250", "30 s", "2min", "1h", "PT1M30S")] == [
        0.25,
        30,
        120,
        3600,
        90,
    ]


def test_kubernetes_quantities():
    texts = ("3G", "3Gi", "1.5Gi", "129e6", "1500m")
    assert [parse_quantity(text) for text in texts] == [3 * 10**9, 3 * GIB, 1536 * MIB, 129 * 10**6, 2]


def test_an_error_is_one_line_with_its_place():
    assert str(InputError("bad;\nfix it", file="a.yaml", line=3, key="k")) == "a.yaml:3: k: bad; fix it"
    assert str(RefusedError("bad", key="k\x1b").at(file="a.yaml")) == "a.yaml: k\\x1b: bad"
