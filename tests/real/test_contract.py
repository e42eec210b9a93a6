"""What every runner promises."""

import pytest

from flink_config.errors import RefusedError
from flink_config.keys import ROCKSDB
from objectives.real.readings import read_back
from tuner.experiment import load_experiment
from tuner.runners import make_runner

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
    ]
)
def setting(request, small, real_home):
    if request.param == "docker":
        request.getfixturevalue("image")()
    job, phases = load_experiment(small).job, []
    return request.param, job, make_runner(request.param, job, real_home, phases.append), phases


def test_a_trial_gives_every_figure(setting, monkeypatch):
    name, job, runner, _ = setting
    logs, check_cache = [], read_back._overridden_cache
    monkeypatch.setattr(read_back, "_overridden_cache", lambda log, *more: logs.append(log) or check_cache(log, *more))
    options = {**job.baseline, **SETTINGS}
    m = runner.measure(options, 300)

    assert (m.source, m.outcome) == ("predicted" if name == "surrogate" else "measured", "ok")
    assert (m.options, m.overridden, m.rate_eps, m.collector) == (options, {}, 300, "Serial")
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
        assert m.flink_version.startswith("2.")


def test_a_refused_setting_starts_nothing(setting):
    _, job, runner, phases = setting
    with pytest.raises(RefusedError):
        runner.measure({**job.baseline, ROCKSDB + "memory.write-buffer-ratio": "0.94"}, 300)
    assert phases == []
