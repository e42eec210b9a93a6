"""What shrinks in a miniature, and what does not."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config import keys
from flink_config.budget import rocksdb_budget
from flink_config.errors import InputError
from flink_config.memory import split_memory
from flink_config.options import validate
from flink_config.sizes import MIB
from objectives.miniature import shrunk, wanted_scale
from objectives.request import TrialRequest
from objectives.schedule import burst_slices, window_intervals
from objectives.workloads.sql.settings import ColumnSettings, InputSettings, TableSettings
from objectives.workloads.ttl import TTL
from tuner.experiment import load_experiment

JOB = "name: x\nworkload: {builtin: regular-join, keys: 3_200_000}\ncontainer: {memory: 4g, slots: 2}\n"


def budget(options):
    return rocksdb_budget(options, split_memory(options), 2).total


@pytest.mark.parametrize(
    "changes",
    [{}, {keys.MANAGED_FRACTION: "0.7"}, {keys.FIXED_PER_SLOT: "800m"}, {keys.PREDEFINED: "FLASH_SSD_OPTIMIZED"}],
)
@pytest.mark.parametrize("scale", [4, 32])
def test_rocksdbs_sizes_shrink_and_its_blocks_do_not(experiment, changes, scale):
    job = experiment(JOB).job
    options = job.baseline | {keys.WRITE_BUFFER_SIZE: "128m", keys.ROCKSDB + "block.blocksize": "16k"} | changes
    small = shrunk(TrialRequest(job, options, 5000, scale=scale, page_cache_bytes=2048 * MIB))
    validate(small.options, 2)
    assert budget(small.options) == pytest.approx(budget(options) / scale, rel=0.001)
    assert small.options[keys.WRITE_BUFFER_SIZE] == f"{128 // scale}m"
    assert small.options[keys.ROCKSDB + "compaction.level.max-size-level-base"] == f"{256 // scale}m"
    assert small.options[keys.ROCKSDB + "block.blocksize"] == "16k"
    assert small.page_cache_bytes == pytest.approx(2048 * MIB / scale, abs=10 * MIB)
    assert small.job.in_force(small.options)[TTL] == f"{3_600_000 // scale + 15_000} ms"
    assert (small.job.collector, small.job.container.cpus) == ("G1", 2)


def test_the_workload_has_its_share_of_the_keys(experiment):
    made = experiment(JOB)
    assert made.workload_at(16).build_events == made.job.workload.build_events / 16
    assert made.workload_at(16).profile.state_bytes == made.job.workload.profile.state_bytes / 16


def test_a_scripts_windows_and_keys_shrink_but_not_its_categories():
    columns = {
        "user": ColumnSettings(keys=80_000),
        "country": ColumnSettings(keys=30),
        "id": ColumnSettings(recent=8000),
    }
    small = InputSettings(8000, state_bytes=800, tables={"t": TableSettings(columns=columns)}).shrunk(8)
    assert (small.rate_eps, small.state_bytes, small.keys, small.default_keys) == (1000, 100, None, 125_000)
    assert [each.keys or each.recent for each in small.of("t").columns.values()] == [10_000, 30, 1000]


@pytest.mark.parametrize(("restore_s", "work_s", "scale"), [(60, 42, 16), (300, 126, 32), (8, 1.4, 1), (20, 3, 1)])
def test_the_scale_makes_a_trial_short(experiment, restore_s, work_s, scale):
    assert wanted_scale(experiment(JOB).job, restore_s, work_s) == scale


@given(st.floats(0, 1e4), st.floats(0, 1e3))
def test_no_scale_leaves_rocksdb_too_little(small_job, restore_s, work_s):
    assert wanted_scale(small_job, restore_s, work_s) in (1, 4, 8)


@pytest.fixture(scope="module")
def small_job(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "job.yaml"
    path.write_text(JOB)
    job = load_experiment(path).job
    return replace(job, baseline=job.baseline | {keys.FIXED_PER_SLOT: "100m"})


@pytest.mark.parametrize(
    "text",
    [
        JOB + "measure: {scale: 64}",
        JOB + "measure: {scale: 1/8}",
        "name: x\nworkload: {jar: 'local:///a.jar'}\nmeasure: {scale: 8}",
    ],
)
def test_a_scale_that_cannot_be_is_refused(experiment, text):
    with pytest.raises(InputError) as refused:
        experiment(text)
    assert refused.value.key == "measure.scale" and refused.value.line


@pytest.mark.parametrize(
    ("more", "bandwidth"),
    [
        ("flink: {execution.checkpointing.dir: 's3://bucket/a'}", 100 * MIB),
        ("flink: {state.checkpoints.dir: 'abfss://a@b/c'}", 100 * MIB),
        ("flink: {execution.checkpointing.dir: 'gs://bucket/a'}\ncheckpoint_bandwidth: 5m/s", 5 * MIB),
        ("flink: {execution.checkpointing.dir: 'file:///data'}", None),
        ("", None),
    ],
)
def test_remote_storage_is_modelled_where_the_job_has_it(experiment, more, bandwidth):
    made = experiment(JOB + more)
    assert made.job.checkpoint_bandwidth == bandwidth
    assert any("an assumed 100 MiB a second" in note for note in made.baseline.notes) == (bandwidth == 100 * MIB)


@pytest.mark.parametrize(("cycle", "intervals"), [(1, 4), (2, 4), (4, 8)])
def test_a_miniature_counts_the_same_intervals_as_the_full_size(cycle, intervals):
    assert burst_slices(cycle, "miniature") == burst_slices(cycle, "trial") + window_intervals(cycle) == intervals
