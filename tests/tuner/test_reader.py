"""The reader and `diagnose` on an imitation of Flink's REST API, with a clock that only sleeping moves."""

import json
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config.sizes import MIB
from tests.services import serving
from tests.tuner.imitation import NOW_MS, answers, flink, subtask
from tuner.live.failures import failures_of
from tuner.live.reader import read_job
from tuner.live.reading import Reading
from tuner.live.rest import Rest, batches
from tuner.live.state_settings import known_leaks

SECRET = "not-for-any-output"
JOIN, SOURCE = "/jobs/1/vertices/join", "/jobs/1/vertices/source"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    now = SimpleNamespace(s=0.0)
    now.monotonic, now.sleep = lambda: now.s, lambda seconds: setattr(now, "s", now.s + seconds)
    monkeypatch.setattr("tuner.live.sampling.time", now)
    return now


def times(seconds):
    return {"accumulateBusyTimeMs": 0, "accumulateBackPressuredTimeMs": 0, "accumulateIdleTimeMs": 1000 * seconds}


def read(changed, **more):
    with flink(answers() | changed) as address:
        return read_job(address, **more)


def test_rates_go_by_flinks_own_clock_when_its_fetches_are_old(clock):
    def fetched_s():  # every 25 s, where the reader expects 10
        return 1000 + clock.s // 25 * 25

    def source():
        counts = {"Source__a.numRecordsOut": 700 * fetched_s(), "Source__b.numRecordsOut": 50 * fetched_s()}
        return counts | {"Source__a.pendingRecords": 3 * fetched_s()} | times(fetched_s())

    def jvm():
        counters = {"CPU.Time": 1.5e9 * fetched_s(), "GarbageCollector.All.Time": 20 * fetched_s()}
        return {f"Status.JVM.{name}": value for name, value in counters.items()}

    reading = read(
        {
            f"{SOURCE}/subtasks/metrics": source,
            JOIN: lambda: {"subtasks": [subtask(0, "a", fetched_s(), busy=0.25, held=0.5, rate=750)]},
            "/jobs/1/metrics": lambda: {"runningTime": 1000 * fetched_s(), "numRestarts": 2},
            "/taskmanagers/a/metrics": jvm,
        }
    )
    (joined,), (taskmanager,) = reading.vertices[1].subtasks, reading.taskmanagers
    assert (reading.rate_eps, reading.pending_growth_per_s, reading.restarts, reading.seconds) == (750, 3, 2, 60)
    assert (joined.records_in_per_s, joined.busy_share, joined.back_pressured_share) == (750, 0.25, 0.5)
    assert (taskmanager.cores_used, taskmanager.gc_time_share) == (1.5, 0.02)
    assert Reading.model_validate_json(reading.model_dump_json()) == reading


def test_a_restart_in_the_middle_gives_the_rates_since_then(clock):
    def life():
        return (1, clock.s - 20) if clock.s > 20 else (0, 5000 + clock.s)

    reading = read(
        {
            f"{SOURCE}/subtasks/metrics": lambda: {"Source__a.numRecordsOut": 80 * life()[1]} | times(life()[1]),
            JOIN: lambda: {"subtasks": [subtask(0, "a", life()[1], rate=80, attempt=life()[0])]},
            "/jobs/1/metrics": lambda: {"runningTime": 1000 * life()[1], "numRestarts": life()[0]},
        }
    )
    assert (reading.rate_eps, reading.vertices[1].subtasks[0].records_in_per_s) == pytest.approx((80, 80))


def test_a_source_function_has_no_busy_time(clock):
    def legacy():
        listed = subtask(0, "a", 100 + clock.s, held=0.4)
        listed["metrics"]["accumulated-busy-time"] = "NaN"
        return {"subtasks": [listed]}

    (found,) = read({SOURCE: legacy}).vertices[0].subtasks
    assert (found.busy_share, found.back_pressured_share) == (None, pytest.approx(0.4))


def test_it_waits_for_the_first_fetch_and_outlasts_a_failed_sample(clock):
    def source():
        if 20 < clock.s < 35:
            return 503
        return {"Source__a.numRecordsOut": 9 * clock.s} | times(clock.s) if clock.s > 4 else {}

    assert read({f"{SOURCE}/subtasks/metrics": source}).rate_eps == pytest.approx(9)


def test_a_job_with_no_metrics_is_not_called_sound(cli):
    with flink(answers() | {f"{SOURCE}/subtasks/metrics": {}}) as address:
        done = cli("diagnose", address)
    assert "Nothing is wrong" not in done.out and "Flink gave no metrics" in done.out


def test_requests_do_not_grow_with_subtasks_and_fit_flinks_limit(clock):
    names = [f"{'Aggregate_é[' * 6}{index}].rocksdb_block_cache_miss" for index in range(150)]

    def requests_for(parallelism):
        given, asked = answers({"source": "a" * parallelism, "join": "a" * parallelism}), []
        given[f"{JOIN}/subtasks/metrics"] = lambda: dict.fromkeys(names, 2 * clock.s) | times(clock.s)
        with flink(given, asked) as address:
            assert read_job(address, seconds=10).vertices[1].rocksdb.cache_misses_per_s == pytest.approx(300)
        assert {method for method, _ in asked} == {"GET"}
        return len(asked)

    assert requests_for(800) == requests_for(2) < 50


@given(st.lists(st.text("ab%", min_size=1, max_size=900), max_size=30))
def test_batches_keep_every_item_and_stay_short(items):
    found = list(batches(items))
    assert [item for batch in found for item in batch] == items
    assert all(0 < len("%2C".join(batch)) <= 3000 for batch in found)


def test_checkpoints_have_the_phases_of_their_slowest_subtask():
    def listed(number, status, **more):
        sizes = {"state_size": 9 * MIB, "checkpointed_size": MIB, "end_to_end_duration": 4000}
        return {"id": number, "status": status, "trigger_timestamp": NOW_MS - 7000} | sizes | more

    def acknowledged(sync):
        phases = {"checkpoint": {"sync": sync, "async": 500}, "alignment": {"duration": 20}, "start_delay": 100}
        return phases | {"end_to_end_duration": sync + 620}

    history = [
        listed(9, "IN_PROGRESS"),
        listed(8, "COMPLETED", is_savepoint=True),
        listed(7, "COMPLETED"),
        listed(6, "FAILED", failure_message="Checkpoint expired before completing."),
        listed(5, "FAILED", failure_message="Checkpoint Coordinator is suspending."),
        listed(4, "FAILED", failure_message="Asynchronous task checkpoint failed."),
    ]
    tasks = {name: {"state_size": 1, "end_to_end_duration": ms} for name, ms in (("source", 9), ("join", 4000))}
    subtasks = [acknowledged(10), acknowledged(3000), {"status": "pending_or_failed"}]
    changed = {
        "/jobs/1/checkpoints": {"history": history},
        "/jobs/1/checkpoints/details/7": {"tasks": tasks},
        "/jobs/1/checkpoints/details/7/subtasks/join": {"subtasks": subtasks},
    }
    recent = read(changed, seconds=0).checkpoints.recent
    assert [each.status for each in recent] == ["failed", "cancelled", "expired", "completed", "in_progress"]
    assert (recent[3].phases.sync_s, recent[3].phases.async_s, recent[4].duration_s) == (3, 0.5, 7)


def exceptions(*traces):
    entries = [{"exceptionName": each.partition(":")[0], "stacktrace": each, "timestamp": NOW_MS} for each in traces]
    return {"exceptionHistory": {"entries": entries, "truncated": False}}


@pytest.mark.parametrize(
    ("trace", "kind", "name"),
    [
        ("java.io.IOException: x\nCaused by: java.lang.OutOfMemoryError: Java heap space", "heap", "OutOfMemoryError"),
        ("java.lang.OutOfMemoryError: Cannot reserve 9 bytes of direct buffer", "direct_memory", "OutOfMemoryError"),
        ("java.lang.OutOfMemoryError: Metaspace. The metaspace", "metaspace", "OutOfMemoryError"),
        ("java.lang.Exception: Pod terminated: [a(exitCode=137, reason=OOMKilled)]", "oom_killed", "Exception"),
        (
            "java.util.concurrent.TimeoutException: Heartbeat of TaskManager with id a-1(host=b) timed out.",
            "taskmanager_lost",
            "TimeoutException",
        ),
        ("", "other", "an exception"),
    ],
)
def test_exceptions_are_sorted_into_kinds(trace, kind, name):
    (failure,) = failures_of(exceptions(trace))
    assert (failure.kind, failure.exception) == (kind, name)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_no_secret_reaches_the_output_and_text_stays_text(cli, flags):
    name = f"\x1b[2J[bold]rides \ud83d {SECRET}"
    given = answers(cluster={"s3.secret-key": SECRET, "pipeline.name": name, "table.x": f"jdbc://a:{SECRET}@b"})
    given["/jobs/overview"]["jobs"][0]["name"] = given["/jobs/1"]["vertices"][1]["name"] = name
    given["/jobs/1/exceptions"] = exceptions(*["java.sql.SQLException: hunter2 was refused"] * 3)
    with flink(given) as address, serving(lambda request: (401, request.headers["Authorization"])) as prometheus:
        urls = [each.replace("//", "//me:hunter2@") + "/?token=hunter2" for each in (address, prometheus)]
        done = cli("diagnose", urls[0], "--prometheus", urls[1], *flags)
    assert done.code == 0 and all(words in done.out for words in ("[bold]rides", "SQLException", "answered 401"))
    assert not any(hidden in done.out + done.err for hidden in (SECRET, "hunter2", "\x1b"))


def test_the_json_has_the_fixed_names_and_the_keys_to_turn_on(cli, clock):
    loads = {
        SOURCE: lambda: {"subtasks": [subtask(0, "a", clock.s, held=0.8)]},
        JOIN: lambda: {"subtasks": [subtask(0, "a", clock.s, busy=1, rate=900), subtask(1, "a", clock.s)]},
    }
    with flink(answers() | loads) as address:
        found = cli("diagnose", address, "--json").json
    first = found["causes"][0]
    assert first.keys() == {"code", "title", "evidence", "fix", "study_can_help", "harmless"}
    assert (first["code"], first["study_can_help"]) == ("hot_key", False) and "9.0 times" in first["evidence"]
    assert (
        "state.backend.rocksdb.metrics.block-cache-miss" in found["unseen"][0] and "--prometheus" in found["unseen"][-1]
    )


def test_one_of_several_jobs_is_chosen_and_a_failed_one_can_be_read(cli):
    jobs = [("1", "rides", "FAILED"), ("2", "fares", "RUNNING"), ("3", "tips", "RESTARTING")]
    given = answers() | {"/jobs/overview": {"jobs": [{"jid": i, "name": n, "state": s} for i, n, s in jobs]}}
    given["/jobs/1"]["state"] = "FAILED"
    given["/jobs/1/exceptions"] = exceptions("java.lang.OutOfMemoryError: Java heap space")
    with flink(given) as address:
        cli("diagnose", address).refused(2, "--job", "fares (2), tips (3)")
        assert cli("diagnose", address, "--job", "rides", "--json").json["causes"][0]["code"] == "heap_full"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["jobmanager:8081"], "http://jobmanager:8081"),
        (["http://me:hunter2/x@127.0.0.1:1"], "percent-encode"),
        (["http://me:12#hunter2@127.0.0.1:1"], "percent-encode"),
        (["http://127.0.0.1:1", "--prometheus", "hunter2@prometheus"], "Prometheus cannot be read"),
        (["http://127.0.0.1:1", "--time", "60"], "--time"),
        (["http://127.0.0.1:1", "--time", "2d"], "--time"),
        (["http://127.0.0.1:1", "--history", "2d"], "needs --prometheus"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(cli, arguments, words):
    done = cli("diagnose", *arguments)
    done.refused(2, words)
    assert "hunter2" not in done.err


@pytest.mark.parametrize("body", ["<html>", "[]", json.dumps({"jobs": [7]})])
def test_another_kind_of_server_is_refused(cli, body):
    with serving(lambda _: (200, body)) as address:
        cli("diagnose", address).refused(2, "does not answer as Flink's")


def test_a_jobmanager_that_does_not_answer_in_time_is_named(cli, monkeypatch):
    monkeypatch.setattr(Rest, "timeout_s", 0.05)
    released = threading.Event()
    with serving(lambda _: released.wait(5) and (200, "")) as address:
        done = cli("diagnose", address)
        released.set()
    done.refused(3, "does not answer in time")


@pytest.mark.parametrize(
    ("metric", "version", "tickets"),
    [
        ("compaction-write-bytes", "2.2.0", ["FLINK-39923"]),
        ("block-cache-usage", "2.2.0", []),
        ("compaction-write-bytes", "1.20.1", []),
    ],
)
def test_every_metric_that_check_warns_of_is_a_known_leak_of_a_running_job(metric, version, tickets):
    options = {f"state.backend.rocksdb.metrics.{metric}": "true"}
    assert list(known_leaks(read({}).model_copy(update={"options": options, "flink_version": version}))) == tickets
