"""The surrogate's mechanisms point the right way. Its accuracy is a benchmark's business."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config import keys
from flink_config.errors import InputError
from flink_config.keys import MEMORY, ROCKSDB
from flink_config.sizes import GIB
from objectives.job import INTERVAL, Job, Timing
from objectives.request import TrialRequest
from objectives.requirements import Requirements
from objectives.surrogate import SurrogateRunner
from objectives.surrogate.constants import Constants
from objectives.surrogate.model import predict
from objectives.surrogate.settings import Settings
from objectives.workloads.builtin import BUILTINS, Shape
from search_spaces.container import Container

BASELINE = {keys.PROCESS_SIZE: "2g", keys.INCREMENTAL: "true"}


def job_of(name="window-aggregate", **more):
    require = Requirements(2 * GIB, GIB // 5)
    return Job(BUILTINS[name](Shape(1_400_000)), Container(2 * GIB, 2, 1), BASELINE, "G1", require, Timing(), **more)


def predicted(options, rate=1000, job=None):
    return SurrogateRunner().run(TrialRequest(job or job_of(), BASELINE | options, rate))


@pytest.mark.parametrize(
    ("options", "higher", "lower"),
    [
        ({keys.MANAGED_FRACTION: "0.6"}, ["cache_hit_rate", "heap_after_gc_share"], []),
        ({ROCKSDB + "use-bloom-filter": "true"}, ["capacity_eps"], []),
        ({keys.COMPRESSION: "NO_COMPRESSION"}, ["state_bytes"], []),
        ({keys.INCREMENTAL: "false"}, ["checkpoint_s", "checkpoint_bytes"], []),
        ({MEMORY + "jvm-overhead.fraction": "0.25"}, ["headroom_bytes"], ["block_cache_bytes"]),
        ({keys.WRITE_BUFFER_SIZE: "1m"}, ["compaction_bytes"], ["capacity_eps"]),
    ],
)
def test_a_knob_moves_what_it_should(options, higher, lower):
    before, after = predicted({}), predicted(options)
    assert [name for name in higher if getattr(after, name) <= getattr(before, name)] == []
    assert [name for name in lower if getattr(after, name) >= getattr(before, name)] == []


def test_failures_are_predicted_as_results():
    assert predicted({keys.USE_MANAGED: "false", keys.BLOCK_CACHE_SIZE: "1g"}).outcome == "oom_killed"
    assert predicted({}, rate=2 * predicted({}).capacity_eps).outcome == "fell_behind"


def test_slow_storage_bounds_the_checkpoint():
    m = predicted({}, job=job_of(checkpoint_bandwidth=1 << 20))
    assert m.checkpoint_s >= m.checkpoint_bytes / 2**20 > 1


def test_a_python_worker_takes_its_share_of_managed_memory(experiment, tmp_path):
    (tmp_path / "job.py").touch()
    java, python = (
        predicted({}, job=experiment(f"name: x\nworkload: {{{kind}: job.py}}").job) for kind in ("jar", "pyflink")
    )
    assert python.block_cache_bytes == pytest.approx(0.7 * java.block_cache_bytes)


@given(
    st.sampled_from(list(BUILTINS)),
    st.lists(
        st.tuples(st.integers(1, 70), st.integers(5, 90), st.integers(1, 512), st.booleans()), min_size=1, max_size=5
    ),
    st.floats(1, 1e6),
)
def test_a_batch_gives_what_each_setting_gives_alone(name, points, rate):
    batch = [
        BASELINE
        | {
            keys.MANAGED_FRACTION: str(f / 100),
            keys.WRITE_BUFFER_RATIO: str(r / 100),
            keys.WRITE_BUFFER_SIZE: f"{size}m",
            keys.PARTITIONED_FILTERS: str(on),
        }
        for f, r, size, on in points
    ]
    job, constants = job_of(name), Constants.fitted()
    together = vars(predict(job, Settings.of(job, batch), rate, constants))
    alone = vars(predict(job, Settings.of(job, batch[-1:]), rate, constants))
    for figure, values in together.items():
        assert values[-1] == pytest.approx(alone[figure][0]) and 0 <= values.min() <= values.max() < 1e15, figure


@pytest.mark.parametrize(
    ("key", "value"), [(keys.BACKEND, "hashmap"), (keys.BACKEND, "forst"), (ROCKSDB + "compaction.style", "universal")]
)
def test_it_refuses_what_it_does_not_model(key, value):
    with pytest.raises(InputError, match=f"{key}: the surrogate models only RocksDB .*{value}"):
        predicted({key: value})


def test_rocksdb_may_be_named_by_its_factory():
    assert predicted({keys.BACKEND: "org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackendFactory"}).feasible


@pytest.mark.parametrize(
    ("image", "arenas_kib"),
    [
        ("flink:1.20", [512, 32768]),
        ("flink-tuner/flink:1.20.5", [512, 32768]),
        ("flink:2.2", [512, 1024]),
        (None, [512, 1024]),
    ],
)
def test_only_flink_2_caps_the_arena(image, arenas_kib):
    job = replace(job_of(), container=Container(2 * GIB, 2, 1, image))
    settings = Settings.of(job, [BASELINE | {keys.WRITE_BUFFER_SIZE: size} for size in ("4m", "256m")])
    assert list(settings.arena_bytes / 1024) == arenas_kib


def test_large_arenas_leave_less_for_a_flush():
    options = {keys.WRITE_BUFFER_SIZE: "256m", INTERVAL: "60s"}
    old, new = (replace(job_of(), container=Container(2 * GIB, 2, 1, f"flink:{tag}")) for tag in ("1.20", "2.3"))
    assert predicted(options, 3000, old).compaction_bytes > predicted(options, 3000, new).compaction_bytes
