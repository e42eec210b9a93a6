"""A study that searches on miniatures, and what it predicts of the full size."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config import keys
from flink_config.sizes import MIB
from objectives.errors import TrialFaultError
from objectives.measurement import Measurement, PerEvent
from tests.tuner.conftest import ScriptedRunner
from tuner.search.full_size import at_full_size
from tuner.search.latency_tail import Flush
from tuner.search.miniatures import miniature_request, mismatch

JOB = """
name: job
workload: {builtin: window-aggregate, keys: 3_200_000, rate: 6000}
container: {memory: 4g}
flink: {execution.checkpointing.incremental: true, execution.checkpointing.interval: 60s}
search: {preset: core, bloom_filter: [false, true]}
confirm: false
"""
COUNTERS = PerEvent(
    events=10**6,
    block_misses=2.5,
    disk_read_bytes=10_000,
    written_bytes=1000,
    compaction_bytes=4000,
    uploaded_bytes=3000,
    cpu_us=130,
    task_cpu_us=60,
    stall_us=0,
)
FULL = {
    "per_event": COUNTERS,
    "rate_eps": 6000,
    "capacity_eps": 10_000,
    "io_wait_share": 0.3,
    "latency_p99_ms": 900,
    "latency_median_ms": 4,
    "checkpoint_s": 12,
    "checkpoint_bytes": 10**9,
    "checkpoint_phases_s": {"start_delay": 0.1, "alignment": 0, "sync": 0.2, "async": 11.5},
    "headroom_bytes": 700 * MIB,
    "page_cache_bytes": 680 * MIB,
    "machine_speed": 100,
    "phases_s": {"restore": 50},
    "outcome": "ok",
}


def measured(job, options=None, counters=None, **figures):
    per_event = COUNTERS.model_copy(update=counters or {})
    fields = FULL | {"per_event": per_event} | figures
    return Measurement(source="measured", options=job.baseline | (options or {}), **fields)


def test_the_twin_predicts_the_anchor_whatever_its_own_timings(experiment):
    job = experiment(JOB).job
    twin = measured(
        job, counters={"disk_read_bytes": 6000, "cpu_us": 100}, scale=16, capacity_eps=14_000, machine_speed=70
    )
    m = at_full_size(job, twin, measured(job), twin)
    assert (m.source, m.scale, m.per_event, m.machine_speed, m.feasible) == ("predicted", 16, twin.per_event, 100, True)
    figures = (m.capacity_eps, m.latency_p99_ms, m.checkpoint_s, m.headroom_bytes)
    assert figures == pytest.approx((10_000, 900, 12, 700 * MIB))


@pytest.mark.parametrize(("sync_s", "median_ms"), [(0.01, 50), (3, 50), (3, 800)])
def test_the_twin_predicts_the_anchors_latency_whatever_that_is_made_of(experiment, sync_s, median_ms):
    job = experiment(JOB).job
    anchor = measured(job, checkpoint_phases_s={"sync": sync_s}, latency_median_ms=median_ms)
    assert at_full_size(job, measured(job), anchor, measured(job)).latency_p99_ms == pytest.approx(900)


@pytest.mark.parametrize(
    ("counters", "speed", "event_us", "checkpoint_s"),
    [
        ({"disk_read_bytes": 0}, 100, 70, 12),
        ({"task_cpu_us": 30}, 100, 70, 12),
        ({"stall_us": 25}, 100, 125, 12.1),
        ({"uploaded_bytes": 1500}, 100, 100, 6.3),
        ({"task_cpu_us": 120, "cpu_us": 260}, 50, 100, 12),  # only the machine was slower
    ],
)
def test_each_counter_moves_its_part_of_the_time(experiment, counters, speed, event_us, checkpoint_s):
    job = experiment(JOB).job
    m = at_full_size(job, measured(job, counters=counters, machine_speed=speed), measured(job), measured(job))
    assert (1e6 / m.capacity_eps, m.checkpoint_s) == pytest.approx((event_us, checkpoint_s), rel=0.01)
    assert (m.latency_p99_ms < 899, m.latency_p99_ms > 901) == (event_us < 100, event_us > 100)


@pytest.mark.parametrize(("sync_s", "latency_ms"), [(0.02, 900), (0.2, 900), (4, 3589)])
def test_a_flush_shows_in_p99_once_it_outlasts_the_other_waits(experiment, sync_s, latency_ms):
    """At 60% load, 1% of a minute's events wait for the first 0.24 s of a pause."""
    job = experiment(JOB).job
    m = at_full_size(job, measured(job, checkpoint_phases_s={"sync": sync_s}), measured(job), measured(job))
    assert m.latency_p99_ms == pytest.approx(latency_ms, abs=1)


@given(st.floats(0.01, 5), st.floats(1, 300), st.floats(0.05, 0.9), st.floats(1, 2000))
def test_the_model_of_the_slowest_events_gives_back_its_stalls_and_rises_with_the_flush(
    pause_s, interval_s, load, stall_ms
):
    flush = Flush(pause_s, interval_s, load)
    p99_ms = flush.p99_ms(stall_ms)
    assert flush.p99_ms(flush.stall_ms_beside(p99_ms)) == pytest.approx(p99_ms, rel=1e-3)
    assert Flush(2 * pause_s, interval_s, load).p99_ms(stall_ms) >= p99_ms - 1e-6


def test_a_flush_that_delays_under_one_event_in_a_hundred_still_raises_p99():
    assert Flush(0, 60, 0.4).p99_ms(20) == pytest.approx(20 * math.log(5))
    assert Flush(0.3, 60, 0.4).p99_ms(20) == pytest.approx(55, abs=1)


def test_headroom_and_page_cache_come_from_the_memory_model(experiment):
    made = experiment(JOB)
    job, roomy = made.job, {keys.MEMORY + "jvm-overhead.fraction": "0.2"}
    m = at_full_size(job, measured(job, roomy, headroom_bytes=1), measured(job), measured(job))
    request = miniature_request(made, m.options, measured(job), 16)
    assert 1000 * MIB < m.headroom_bytes < 1200 * MIB and request.page_cache_bytes == m.headroom_bytes - 20 * MIB


@pytest.mark.parametrize(
    ("counters", "reason"),
    [
        ({"disk_read_bytes": 1, "cpu_us": 1, "compaction_bytes": 2000, "block_misses": 2.2}, None),
        ({"block_misses": 1.5}, "its block misses for each event are 40% off"),
        ({"compaction_bytes": 6000, "uploaded_bytes": 4500}, "its counters are 25% off, as a median"),
    ],
)
def test_a_miniature_must_match(experiment, counters, reason):
    job = experiment(JOB).job
    assert mismatch(measured(job), measured(job, counters=counters)) == reason


@pytest.fixture
def study(cli, tmp_path, scripted, no_mlflow, monkeypatch):
    """`study(small, trials)` gives the result's trials and the scale of each run. `small` answers a miniature."""
    scripted(world=lambda *_: FULL)
    scales, full_size = [], ScriptedRunner.run

    def run(small, trials=4, more=""):
        def at_any_scale(runner, request):
            scales.append(request.scale)
            if request.scale == 1:
                return full_size(runner, request)
            assert request.job.workload.build_events == 3_200_000 / request.scale
            return measured(request.job, request.options, scale=request.scale, **small(len(scales)))

        monkeypatch.setattr(ScriptedRunner, "run", at_any_scale)
        (tmp_path / "job.yaml").write_text(JOB + more)
        return cli("run", tmp_path / "job.yaml", "--trials", trials, "--json").json["trials"], scales

    return run


def test_the_search_runs_on_miniatures_and_goes_on_with_them(study):
    study(lambda _: {}, trials=3)
    trials, scales = study(lambda _: {}, trials=4)
    assert scales == [each["scale"] for each in trials] == [1, 16, 16, 16]
    assert [each["source"] for each in trials] == ["measured", *["predicted"] * 3]
    assert trials[1]["options"] == trials[0]["options"] and trials[3]["miniature"]["source"] == "measured"


def test_a_miniature_that_does_not_match_is_the_only_one(study):
    assert study(lambda _: {"counters": {"block_misses": 1}})[1] == [1, 16, 1, 1]


def test_the_death_of_the_baselines_miniature_is_no_trial(study):
    trials, _ = study(lambda _: {"outcome": "oom_killed"}, trials=3)
    assert [(each["scale"], each["outcome"]) for each in trials] == [(1, "ok")] * 3


def test_a_job_that_does_not_run_as_a_miniature_is_searched_at_full_size(study):
    def broken(_):
        raise TrialFaultError("Flink stopped")

    assert [each["scale"] for each in study(broken, trials=3)[0]] == [1, 1, 1]


def test_a_miniatures_death_is_not_the_settings(study):
    trials, scales = study(lambda run: {"outcome": "oom_killed"} if run in (3, 4) else {})
    assert scales == [1, 16, 16, 16, 1, 16] and {each["outcome"] for each in trials} == {"ok"}


def test_the_user_can_set_the_scale(study):
    assert study(lambda _: {}, trials=2, more="measure: {scale: 1}")[1] == [1, 1]
