import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config import keys
from flink_config.budget import rocksdb_budget
from flink_config.errors import InputError
from flink_config.keys import MEMORY, ROCKSDB
from flink_config.memory import split_memory
from flink_config.options import is_known, validate
from flink_config.sizes import GIB, MIB
from search_spaces.container import Container
from search_spaces.knob import Choices, Range
from search_spaces.request import build_space

BOX = Container(2 * GIB, 2, 1)
BASELINE = {keys.PROCESS_SIZE: "2g"}


def domains(wishes, preset="core", baseline=BASELINE, box=BOX):
    return {knob.name: knob.domain for knob in build_space(baseline, box, preset, wishes).knobs}


def test_the_presets():
    core = [
        "managed_fraction",
        "write_buffer_ratio",
        "write_buffer_size",
        "write_buffer_count",
        "compaction_threads",
        "compression",
    ]
    added = [
        "jvm_overhead",
        "bloom_filter",
        "block_size",
        "number_to_merge",
        "high_priority_ratio",
        "partitioned_index",
    ]
    assert list(domains({})) == core
    assert list(domains({}, "default")) == core + added
    assert all(is_known(knob.key) for knob in build_space(BASELINE, BOX, "default", {}).knobs)


def test_ranges_follow_the_container():
    small, large = (domains({}), domains({}, baseline={keys.PROCESS_SIZE: "16g"}, box=Container(16 * GIB, 8, 4)))
    assert (small["managed_fraction"].high, large["managed_fraction"].high) == (0.71, 0.85)
    assert (small["compaction_threads"].high, large["compaction_threads"].high) == (4, 16)
    crowded = domains({}, box=Container(2 * GIB, 2, 8))
    assert crowded["managed_fraction"].low == 0.28 and crowded["write_buffer_size"].high == 64


@given(st.integers(1000, 65536), st.integers(1, 64))
def test_both_ends_of_the_fraction_start(memory_mib, slots):
    space = build_space({keys.PROCESS_SIZE: f"{memory_mib}m"}, Container(memory_mib * MIB, 2, slots), "core", {})
    for fraction in space.knobs[0].extremes:
        options = space.options({"managed_fraction": fraction})
        validate(options, slots)
        assert split_memory(options).task_heap >= 32 * MIB


@given(st.integers(2048, 65536), st.integers(10, 30))
def test_the_overhead_is_the_fraction_asked_for(memory_mib, percent):
    baseline = {keys.PROCESS_SIZE: f"{memory_mib}m", MEMORY + "jvm-overhead.max": "200m"}
    space = build_space(baseline, Container(memory_mib * MIB, 2, 1), "default", {})
    overhead = split_memory(space.options({"jvm_overhead": percent / 100})).jvm_overhead
    assert overhead == pytest.approx(memory_mib * MIB * percent / 100, rel=1e-6)


def test_a_point_becomes_flink_options():
    point = {
        "compression": "lz4-zstd",
        "write_buffer_size": 128,
        "write_buffer_count": 2,
        "number_to_merge": 3,
        "bloom_filter": True,
        "block_size": 16,
    }
    assert build_space(BASELINE, BOX, "default", {}).options(point) == BASELINE | {
        keys.COMPRESSION: "LZ4_COMPRESSION;LZ4_COMPRESSION;ZSTD_COMPRESSION",
        keys.WRITE_BUFFER_SIZE: "128m",
        keys.WRITE_BUFFER_COUNT: "2",
        ROCKSDB + "writebuffer.number-to-merge": "1",
        ROCKSDB + "use-bloom-filter": "true",
        ROCKSDB + "block.blocksize": "16k",
    }


@pytest.mark.parametrize(
    "cancelling",
    [
        {keys.MANAGED_SIZE: "300m"},
        {keys.FIXED_PER_SLOT: "0m"},
        {keys.USE_MANAGED: "false"},
        {keys.FIXED_PER_SLOT: "1m", keys.USE_MANAGED: "false"},
    ],
)
def test_keys_that_cancel_the_fraction_are_removed(cancelling):
    space = build_space(BASELINE | cancelling, BOX, "core", {})
    options = space.options({"managed_fraction": 0.5})
    split = split_memory(options)
    assert space.removals == sorted(cancelling)
    assert rocksdb_budget(options, split, 1).total == split.total_flink // 2


def test_a_split_given_from_the_inside_keeps_its_process_size():
    baseline = {keys.TASK_HEAP: "700m", keys.MANAGED_SIZE: "500m", keys.USE_MANAGED: "true"}
    space = build_space(baseline, BOX, "core", {})
    assert split_memory(space.options({"managed_fraction": 0.3})).process == split_memory(baseline).process
    assert space.removals == [keys.MANAGED_SIZE, keys.TASK_HEAP]


def test_narrowing_fixing_and_adding():
    found = domains(
        {
            "managed_fraction": ["0.3", "0.55"],
            keys.WRITE_BUFFER_SIZE: {"max": "32 mb"},
            "write_buffer_ratio": ["0.2", "0.33"],
            "write_buffer_count": "3",
            "compression": ["LZ4", "ZSTD_COMPRESSION"],
            "bloom_filter": "true",
            ROCKSDB + "files.open": {"min": "100", "max": "500"},
            ROCKSDB + "compaction.style": ["LEVEL", "UNIVERSAL"],
        }
    )
    del found["compaction_threads"]
    assert found == {
        "managed_fraction": Range(0.3, 0.55, 0.01),
        "write_buffer_size": Range(8, 32, log=True),
        "write_buffer_ratio": Range(0.2, 0.33, 0.01),
        "write_buffer_count": Choices((3,)),
        "compression": Choices(("lz4", "zstd")),
        "bloom_filter": Choices((True,)),
        ROCKSDB + "files.open": Range(100, 500),
        ROCKSDB + "compaction.style": Choices(("LEVEL", "UNIVERSAL")),
    }


@pytest.mark.parametrize(
    ("name", "wish", "words"),
    [
        ("managed_fraction", ["0.6", "0.3"], "is empty"),
        ("managed_fraction", ["0.3", "0.9"], "Flink would refuse 0.9"),
        ("managed_fraction", ["0.1", "0.2", "0.3"], "[low, high]"),
        ("write_buffer_ratio", "0.94", "Flink would refuse 0.94"),
        ("write_buffer_size", "64", "not a multiple of 1m"),
        ("compression", "gzip", "not a layout"),
        ("managed_fractoin", "0.3", "did you mean managed_fraction?"),
        (ROCKSDB + "compaction.style", "SIDEWAYS", "SIDEWAYS"),
    ],
)
def test_an_impossible_wish_is_named(name, wish, words):
    with pytest.raises(InputError) as refusal:
        domains({name: wish})
    assert refusal.value.key == name and words in refusal.value.message
