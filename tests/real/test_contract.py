"""What every runner promises. A new runner joins the fixture below."""

from contextlib import closing
from dataclasses import replace

import pytest

from flink_config.errors import RefusedError
from flink_config.keys import ROCKSDB
from objectives.job import Timing
from objectives.real.readings import read_back
from objectives.request import TrialRequest
from tuner.experiment import load_experiment
from tuner.study.runners import make_runner

# Every knob away from its default, so that the read-back has something to miss.
SETTINGS = {
    "taskmanager.memory.managed.fraction": "0.15",
    "taskmanager.memory.jvm-overhead.fraction": "0.2",
    ROCKSDB + "memory.write-buffer-ratio": "0.3",
    ROCKSDB + "memory.high-prio-pool-ratio": "0.2",
    ROCKSDB + "memory.partitioned-index-filters": "true",
    ROCKSDB + "writebuffer.size": "16m",
    ROCKSDB + "writebuffer.count": "3",
    ROCKSDB + "writebuffer.number-to-merge": "2",
    ROCKSDB + "thread.num": "3",
    ROCKSDB + "compression.per.level": "NO_COMPRESSION;LZ4_COMPRESSION;ZSTD_COMPRESSION",
    ROCKSDB + "use-bloom-filter": "true",
    ROCKSDB + "block.blocksize": "8k",
}


@pytest.fixture(
    params=[
        "surrogate",
        pytest.param("local", marks=pytest.mark.flink),
        pytest.param("docker", marks=pytest.mark.docker),
        pytest.param("kubernetes", marks=pytest.mark.kubernetes),
    ]
)
def setting(request, small, real_home):
    if request.param == "docker":
        request.getfixturevalue("image")()
    if request.param == "kubernetes":
        request.getfixturevalue("cluster")
    job, phases = load_experiment(small).job, []
    # The runner is made for another job, and nothing of that may show in its answers.
    other = replace(
        job,
        container=replace(job.container, cpus=1, slots=2),
        collector="G1",
        require=replace(job.require, latency_ms=1),
        timing=Timing(1, 80, 1),
    )
    with closing(make_runner(request.param, other, real_home, phases.append)) as runner:
        yield request.param, job, runner, phases


def test_a_trial_gives_every_figure(setting, monkeypatch):
    name, job, runner, _ = setting
    logs, check_cache = [], read_back._overridden_cache
    monkeypatch.setattr(read_back, "_overridden_cache", lambda log, *more: logs.append(log) or check_cache(log, *more))
    options = {**job.baseline, **SETTINGS}
    request = TrialRequest(replace(job, timing=Timing(1, 40, 1)), options, 300, timing=job.timing)
    m = runner.run(TrialRequest.from_json(request.to_json()))

    assert (m.source, m.outcome) == ("predicted" if name == "surrogate" else "measured", "ok")
    assert (m.options, m.overridden, m.rate_eps, m.collector) == (options, {}, 300, "Serial")
    assert (m.scale, m.container, m.soak) == (1, job.size, None) and "latency" not in m.constraints
    assert m.feasible == (max(m.constraints.values()) <= 0)
    assert 0 < m.latency_median_ms <= m.latency_p99_ms < 10_000
    assert m.capacity_eps > 300
    assert 0 < m.checkpoint_s < 10 and m.checkpoint_bytes > 0 and m.checkpoint_interval_s == 1.5
    assert 0 < m.headroom_bytes <= job.container.memory_bytes - m.peak_resident_bytes + 1
    assert 0 < m.cache_hit_rate <= 1 and 0 < m.heap_after_gc_share < 0.7 and 0 <= m.gc_time_share < 0.5
    assert m.write_stall_s >= 0 and m.compaction_bytes > 0 and m.state_bytes > 5 << 20
    assert m.block_cache_bytes == pytest.approx(0.9 * 0.15 * (1024 * 0.8 - 256) * 2**20, rel=0.001)
    if name != "surrogate":
        assert m.checkpoint_count >= 5 and m.machine_speed > 0 and len(m.memory_series) > 20
        assert f"capacity : {m.block_cache_bytes}" in logs[0] and "high_pri_pool_ratio: 0.200" in logs[0]
        assert m.flink_version.startswith("2.") and 0 <= m.crowded_share < 1
        # The load is light, so the counters are the window's alone. The restore has written 25 MB, which is left out.
        assert m.per_event.events == m.operators[0].records_in == 300 * 12
        assert m.per_event.written_bytes == pytest.approx(780, rel=0.1)
        assert m.per_event.uploaded_bytes * m.per_event.events == pytest.approx(8 * m.checkpoint_bytes, rel=0.01)
        assert m.per_event.cpu_us > m.per_event.task_cpu_us > 5 and m.per_event.block_misses > 0


@pytest.mark.full
def test_a_capacity_run_gives_the_capacity_and_is_not_judged(setting):
    _, job, runner, _ = setting
    m = runner.run(TrialRequest(job, job.baseline, kind="capacity"))
    assert (m.outcome, m.scale, m.container, m.constraints) == ("ok", 1, job.size, {}) and m.capacity_eps > 300


def test_the_identity_does_not_depend_on_how_a_job_is_measured(setting):
    _, job, runner, phases = setting
    assert runner.identity(job) == runner.identity(replace(job, timing=Timing(), checkpoint_bandwidth=1)) != ""
    assert " cores, " in runner.hardware() and phases == []


@pytest.mark.parametrize("how", [{"rate_eps": 300}, {"kind": "capacity"}])
def test_a_refused_setting_starts_nothing(setting, how):
    _, job, runner, phases = setting
    with pytest.raises(RefusedError):
        runner.run(TrialRequest(job, {**job.baseline, ROCKSDB + "memory.write-buffer-ratio": "0.94"}, **how))
    assert phases == []
