"""What is read from a sample, and what is learnt from it."""

import json
import random
import re
import uuid
import zlib
from collections import Counter

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config.errors import InputError
from objectives.workloads.sql.data.learning import skew_of
from objectives.workloads.sql.data.samples import MAX_SAMPLE_BYTES, read_sample
from objectives.workloads.sql.data.values import escaped, literal
from objectives.workloads.sql.tables import STRING, DataType
from tests.sql.scripts import counted, joined

NUMBER = DataType("BIGINT")
COLUMNS = {"trip_id": NUMBER, "note": STRING, "rider": DataType("ROW", children={"id": NUMBER, "home_town": STRING})}


@pytest.fixture
def read(tmp_path):
    def sample(saved, columns=COLUMNS):
        (tmp_path / "sample").write_bytes(saved.encode())
        return read_sample(tmp_path / "sample", columns)

    return sample


@pytest.mark.parametrize(
    "saved",
    [
        'trip_id,note,rider.id,rider.home_town\n1,"a,b;é",7,Oslo\n',
        '\ufeffTrip Id;Note;Rider ID;rider_home_town\r\n1;"a,b;é";7;Oslo\r\n;;;\r\n\r\n',
        'note\tTRIP-ID\trider\na,b;é\t1\t{"id": "7", "homeTown": "Oslo"}',
        '{"tripId": "1", "note": "a,b;é", "Rider": {"ID": "7", "HomeTown": "Oslo"}}\r\n\r\n',
        '{"op": "c", "before": null, "after": {"trip_id": "1", "note": "a,b;é",'
        ' "rider.id": "7", "rider.home_town": "Oslo"}}',
    ],
)
def test_a_sample_reads_the_same_however_it_was_saved_and_named(saved, read):
    sample = read(saved)
    assert [row for _, row in sample.rows] == [
        {"trip_id": "1", "note": "a,b;é", "rider": {"id": "7", "home_town": "Oslo"}}
    ]
    assert not sample.unused


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("1,a\n2,b\n", "sample:1: the first row must name the columns"),
        ("trip_id,note\n1,a\n2,b,c\n", "sample:3: has 3 values"),
        ("trip_id,note,note\n1,a,b\n", "sample:1: note: the header has this name twice"),
        ('{"tripId": 1, "Trip Id": 2}', "sample:1: trip_id: both tripId and Trip Id"),
        ('{"trip_id": 1}\n{"trip_id": \n', "sample:2: is not a JSON object"),
        ("[" * 100_000, "sample:1: is not a JSON object"),
        ("x" * (MAX_SAMPLE_BYTES + 1), "larger than 8 MiB"),
    ],
    ids=range(7),
)
def test_a_bad_sample_is_refused_with_its_line(saved, words, read):
    with pytest.raises(InputError, match=re.escape(words)):
        read(saved)


def test_a_name_that_fits_two_columns_is_refused(read):
    columns = {**COLUMNS, "rider_id": NUMBER}
    assert read("rider_id,rider.id\n1,2", columns).rows == [(2, {"rider_id": "1", "rider": {"id": "2"}})]
    with pytest.raises(InputError, match=r"riderId: this could be rider\.id or rider_id"):
        read("riderId\n1", columns)


@pytest.mark.parametrize(
    ("root", "value"), [*(("BIGINT", v) for v in ("1,5", "1.5", "1e30", 2**63)), ("DECIMAL", "NaN")]
)
def test_a_value_of_the_wrong_type_names_its_column(root, value):
    with pytest.raises(InputError, match=f"id: the value is no {root}"):
        literal(DataType(root), "id", value)


@given(st.text())
def test_text_stays_text_even_inside_a_string_of_json(text):
    template = literal(STRING, "note", text)
    assert json.loads(json.loads(f'"{escaped(template)}"')) == text and not re.search("[\t\r\n]", template)


@pytest.mark.parametrize("skew", [0, 0.5, 0.8])
def test_skew_is_recovered(skew):
    chance = random.Random(0)
    keys = [str(int(2000 * chance.random() ** (1 / (1 - skew)))) for _ in range(20_000)]
    assert skew_of(keys) == pytest.approx(skew, abs=0.1)
    assert skew_of(list(map(str, range(1000)))) is None


def saved(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return {"sample": path.name}


def compressed_share(texts, codec):
    data = "".join(texts).encode()
    blocks = [data[start : start + 16384] for start in range(0, len(data), 16384)]
    return sum(len(pyarrow.compress(block, codec)) for block in blocks) / len(data)


def prose(chance):
    words = [f"{zlib.crc32(bytes([n, m])):x}"[: 3 + n % 6] for n in range(40) for m in range(40)]
    return lambda: " ".join(words[int(len(words) * chance.random() ** 3)] for _ in range(60))


def identifiers(chance):
    return lambda: ",".join(str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(8))


def documents(chance):
    return lambda: json.dumps({f"a_long_field_name_{n}": chance.randint(0, 999) for n in range(15)})


@pytest.mark.flink
@pytest.mark.parametrize("writer", [prose, identifiers, documents])
def test_many_times_the_sample_compresses_as_the_sample_does(writer, planned, tmp_path):
    write = writer(random.Random(0))
    notes = [write() for _ in range(100)]
    sample = saved(tmp_path / "t.jsonl", ({"id": n, "note": note} for n, note in enumerate(notes)))
    made = [row["note"] for row in planned(counted("note STRING"), tables={"t": sample}).rows("t", 3000)]
    assert len(set(made)) == 3000 and {len(each) for each in made} <= {len(each) for each in notes}
    for codec in ("snappy", "lz4_raw", "zstd"):
        ours, theirs = compressed_share(made, codec), compressed_share(notes, codec)
        assert 0.93 * theirs < ours < theirs + 0.1, codec


@pytest.mark.flink
def test_shares_stay_keys_grow_and_the_other_columns_are_named(planned, tmp_path):
    rows = ({"ID": n // 2, "state": "open" if n % 5 else "done", "shop": n % 3, "extra": 1} for n in range(1000))
    script = counted("state STRING, shop INT, fee INT", "state = 'done'", key="id, shop")
    job = planned(script, tables={"t": saved(tmp_path / "t.jsonl", rows)}, keys=100_000)
    made = job.rows("t", 5000)
    assert Counter(row["state"] for row in made)["done"] == pytest.approx(1000, rel=0.1)
    assert len({row["id"] for row in made}) > 4000 and {row["shop"] for row in made} == {0, 1, 2}
    assert "grow beyond the sample's: id." in job.notes and "lacks them: fee." in job.notes
    assert "no such column: extra." in job.notes


@pytest.mark.flink
def test_the_only_key_grows_to_a_state_that_is_asked_for(planned, tmp_path):
    tables = {"t": saved(tmp_path / "t.jsonl", ({"id": n % 20, "n": n} for n in range(1000)))}
    assert len({row["id"] for row in planned(counted("n INT"), tables=tables).rows("t")}) == 20
    assert len({row["id"] for row in planned(counted("n INT"), tables=tables, state="1g").rows("t")}) > 1900


@pytest.mark.flink
def test_sampled_keys_keep_their_length_and_still_meet(planned, tmp_path):
    chance = random.Random(0)
    rows = ({"k": str(uuid.UUID(int=chance.getrandbits(128))), "body": json.dumps({"n": n})} for n in range(300))
    script = joined("k STRING, body STRING", "r STRING", "k = r")
    job = planned(script, tables={"a": saved(tmp_path / "a.jsonl", rows)}, keys=1000)
    keys = {row["k"] for row in job.rows("a", 2000, first=0)}
    assert len(keys) == 2000 and {row["r"] for row in job.rows("b", 2000, first=0)} <= keys
    assert all(30 <= len(key) <= 36 for key in keys)
