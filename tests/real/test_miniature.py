"""A miniature on real Flink has the counters of the full size."""

import re

import pytest

from flink_config.sizes import KIB, MIB
from objectives.real.clusters.docker import DockerCluster
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from tuner.search.miniatures import counter_errors, miniature_request, mismatch

pytestmark = pytest.mark.docker
JOB = """
name: scaled
workload: {builtin: window-aggregate, keys: 240_000}
container: {memory: 1280m, cpus: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 8s
  execution.checkpointing.dir: s3://bucket/checkpoints
  state.backend.rocksdb.writebuffer.size: 14m    # well under an interval's writes, so both sizes find one cycle
  taskmanager.memory.managed.size: 128m
measure: {warmup: 1s, window: 4s, burst: 1s}
"""


def test_a_quarter_of_the_job_matches_the_whole(experiment, image, real_home, monkeypatch):
    image()
    monkeypatch.setattr("objectives.real.phases.generated_input.LEAST_SLICE_S", 0.1)
    monkeypatch.setattr("objectives.real.phases.generated_input._LEAST_GRACE_S", 15)
    made = experiment(JOB)
    runner = docker_runner(made.job, real_home, lambda _: None)
    full = runner.run(TrialRequest(made.job, made.job.baseline, 2000))
    seen, read = [], DockerCluster.read
    monkeypatch.setattr(DockerCluster, "read", lambda *given: seen.append(read(*given)) or seen[-1])
    small = runner.run(miniature_request(made, full.options, full, 4))

    assert (small.scale, small.outcome, small.overridden, small.latency_p99_ms) == (4, "ok", {}, None)
    assert set(re.findall(r"arena_block_size=(\d+)", seen[0])) == {str(256 * KIB)}
    assert mismatch(full, small) is None
    assert counter_errors(full, small)["compaction_bytes"] < 0.1
    assert (small.per_event.events, small.block_cache_bytes, small.state_bytes) == pytest.approx(
        (full.per_event.events / 4, full.block_cache_bytes / 4, full.state_bytes / 4), rel=0.2
    )
    assert small.page_cache_bytes < full.page_cache_bytes / 4 + 50 * MIB
    assert full.checkpoint_s > 0.9 * full.checkpoint_bytes / (100 * MIB) and full.checkpoint_stored_bytes > 100 * MIB
