import pytest

from flink_config import keys
from flink_config.catalogue import declarations
from flink_config.errors import RefusedError
from flink_config.options import canonical, default, effective, is_known, suggest, validate
from flink_config.values import check_value

THREADS = keys.ROCKSDB + "thread.num"


def test_a_current_key_beats_its_old_name_in_either_order():
    both = {"state.backend.type": "rocksdb", "state.backend": "hashmap"}
    assert canonical(both) == canonical(dict(reversed(both.items()))) == {keys.BACKEND: "rocksdb"}


def test_a_fallback_to_a_live_option_is_no_rename():
    options = {"rest.port": "1", "jobmanager.rpc.address": "a"}
    assert canonical(options) == options


def test_explicit_beats_profile_beats_default():
    profile = {keys.PREDEFINED: "FLASH_SSD_OPTIMIZED"}
    assert [effective(options, THREADS) for options in ({}, profile, profile | {THREADS: "8"})] == [
        "2",
        "4",
        "8",
    ]
    assert effective({"state.backend.incremental": "true"}, keys.INCREMENTAL) == "true"
    assert (default(keys.WRITE_BUFFER_SIZE), default(keys.PROCESS_SIZE), default("x")) == ("64m", None, None)


def test_every_declared_default_passes_its_own_check():
    defaults = {key: default(key) for key, options in declarations().items() if not options[0].deprecated}
    checked = [check_value(key, text) for key, text in defaults.items() if text is not None]
    assert len(checked) > 600


@pytest.mark.parametrize(
    "key",
    [
        "state.checkpoints.dir",
        "metrics.reporter.prom.factory.class",
        "s3.path.style.access",
        "kubernetes.operator.savepoint.history.max.count",
        "job.autoscaler.enabled",
        "kubernetes.taskmanager.labels.team",
        "state.backend.rocksdb.metrics.block-cache-usage",
        "high-availability.storageDir",
    ],
)
def test_known_keys(key):
    assert is_known(key)


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("state.backend.rocksdb.write-buffer.size", keys.WRITE_BUFFER_SIZE),
        ("taskmanager.numberoftaskslots", keys.SLOTS),
        ("rocksdb.thread.num", THREADS),
        ("state.backend.rocksdb.background.thread.flush", THREADS),
        ("state.backend.rocksdb.bottommost.compression", keys.COMPRESSION),
        ("taskmanager.memory.off-heap.size", "taskmanager.memory.task.off-heap.size"),
        ("state.backend.rocksdb.turbo", None),
        ("shop.currency", None),
    ],
)
def test_suggestions(key, meant):
    assert (is_known(key), suggest(key)) == (False, meant)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        (keys.COMPRESSION, "LZ4", "write LZ4_COMPRESSION"),
        (THREADS, "0", "1 or more"),
        (keys.INCREMENTAL, "yes", "true or false"),
        (keys.MANAGED_FRACTION, "0,4", "decimal point"),
        (keys.MANAGED_FRACTION, "0.9", "exceed Total Flink Memory"),
        (keys.MANAGED_FRACTION, "0", "no managed memory"),
        (keys.WRITE_BUFFER_RATIO, "0.95", "do not fit"),
    ],
)
def test_validate_names_the_key_and_the_fix(key, value, message):
    with pytest.raises(RefusedError, match=message) as refusal:
        validate({keys.PROCESS_SIZE: "2g", key: value}, 1)
    assert refusal.value.key == key
