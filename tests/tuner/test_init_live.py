"""`init` on an imitation of Flink's REST API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flink_config import keys
from flink_config.memory import split_memory
from flink_config.sizes import GIB, MIB
from tuner.experiment import load_experiment
from tuner.live.placement import Vertex, busiest

CLUSTER = {keys.BACKEND: "rocksdb", keys.PROCESS_SIZE: "2g"}
CHECKPOINTING = {
    "mode": "exactly_once",
    "interval": 30_000,
    "timeout": 600_000,
    "min_pause": 0,
    "max_concurrent": 1,
    "unaligned_checkpoints": False,
    "state_backend": "EmbeddedRocksDBStateBackend",
}
RATE = "Source__rides.numRecordsOutPerSecond"


def answers(hosts=None, states=None, cluster=(), own=(), checkpointing=(), uploaded=1.0, memory=2 * GIB):
    """A job of 9,600 events a second, on TaskManagers of 4 slots. `hosts` has a letter for each subtask's."""
    hosts = hosts or {"source": "aaaa", "join": "aaaa"}
    states = {"source": 2000, "join": 8 * GIB - 2000} if states is None else states
    total = sum(states.values())
    latest = {"id": 7, "state_size": total, "checkpointed_size": uploaded * total} if states else None
    sizes = {"totalProcessMemory": 2 * GIB, "managedMemory": split_memory(CLUSTER).managed}
    taskmanager = {
        "slotsNumber": 4,
        "hardware": {"physicalMemory": memory, "cpuCores": 3},
        "memoryConfiguration": sizes,
    }
    edges = [{"id": "source", "ship_strategy": "HASH"}]
    return {
        "/jobs/overview": {"jobs": [{"jid": "1", "name": "rides", "state": "RUNNING"}]},
        "/jobmanager/config": [{"key": k, "value": v} for k, v in (CLUSTER | dict(cluster)).items()],
        "/taskmanagers": {
            "taskmanagers": [
                taskmanager | {"id": "unused", "slotsNumber": 1},
                *(taskmanager | {"id": host} for host in set("".join(hosts.values()))),
            ]
        },
        "/jobs/1": {
            "vertices": [{"id": v, "name": v.title(), "parallelism": len(on)} for v, on in hosts.items()],
            "plan": {"nodes": [{"id": v} | ({} if v == "source" else {"inputs": edges}) for v in hosts]},
        },
        "/jobs/1/jobmanager/config": [{"key": k, "value": v} for k, v in dict(own).items()],
        "/jobs/1/checkpoints": {"latest": {"completed": latest}},
        "/jobs/1/checkpoints/config": CHECKPOINTING | dict(checkpointing),
        "/jobs/1/checkpoints/details/7": {"tasks": {v: {"state_size": size} for v, size in states.items()}},
        "/jobs/1/vertices/source/subtasks/metrics": [{"id": RATE}],
        f"/jobs/1/vertices/source/subtasks/metrics?get={RATE}&agg=sum": [{"id": RATE, "sum": 9600}],
        **{f"/jobs/1/vertices/{v}": {"subtasks": [{"taskmanager-id": h} for h in on]} for v, on in hosts.items()},
    }


@pytest.fixture
def init(cli, monkeypatch):
    monkeypatch.setattr("tuner.live.fitting.this_machine", lambda: (64 * GIB, 16))
    monkeypatch.setattr("tuner.live.live_job._METRIC_PAUSE_S", 0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in server.answers else 404)
            self.end_headers()
            self.wfile.write(json.dumps(server.answers.get(self.path)).encode())

        def log_message(self, *_):
            pass

    def run(given):
        server.answers = given
        done = cli("init", f"http://127.0.0.1:{server.server_port}", "--json")
        done.made = load_experiment(Path(done.json["file"])) if done.code == 0 else None
        return done

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield run
        server.shutdown()


@pytest.mark.parametrize(
    ("hosts", "states", "share", "busy"),
    [
        ({"source": "aaaabbbb", "join": "aaaabbbb"}, None, 1 / 2, 4),
        ({"source": "abcdefgh" * 4, "join": "cccc"}, None, 1, 4),
        ({"source": "abcdefgh" * 4, "join": "abcd"}, None, 1 / 4, 1),
        ({"source": "a", "join": "abcdef" * 4}, None, 1 / 6, 4),
        ({"source": "aaaa", "join": "aaaabbbb", "rank": "bbbb"}, {"join": 6 * GIB, "rank": 2 * GIB}, 5 / 8, 4),
        ({"source": "abcdefgh" * 4, "join": "aabb"}, {}, 1 / 2, 2),
    ],
    ids=["even", "wide-source", "spread", "narrow-source", "two-stateful", "no-checkpoint"],
)
def test_the_load_is_that_of_the_taskmanager_with_the_most_state(init, hosts, states, share, busy):
    made = init(answers(hosts, states)).made
    assert (made.rate, made.job.container.slots, made.job.container.subtasks) == (9600 * share, 4, busy)
    assert made.spec.workload.state == (None if states == {} else pytest.approx(8 * GIB * share, abs=MIB))


@given(st.lists(st.tuples(st.integers(1, 10**12), st.text("abcd", min_size=1, max_size=12)), min_size=1, max_size=4))
def test_the_busiest_taskmanager_has_the_largest_share_of_the_state(vertices):
    load, total = busiest([Vertex(*each) for each in vertices]), sum(size for size, _ in vertices)
    held = [sum(size * on.count(host) / len(on) for size, on in vertices) / total for host in "abcd"]
    assert load.busy_slots / load.parallelism == pytest.approx(max(held), rel=1e-5)
    assert load.busy_slots in [on.count(load.taskmanager) for _, on in vertices]


def test_a_job_whose_subtasks_wait_for_a_slot_is_not_sized(init):
    restarting = {"/jobs/1/vertices/join": {"subtasks": [{"taskmanager-id": "(unassigned)"}]}}
    init(answers() | restarting).refused(3, "Try again")


@pytest.mark.parametrize(
    ("cluster", "seen", "limit", "cpus"),
    [
        ({keys.LIMIT_FACTOR: "3", keys.CPU_AMOUNT: "1", keys.CPU_LIMIT_FACTOR: "2.5"}, 6 * GIB, 6 * GIB, 2.5),
        ({keys.LIMIT_FACTOR: "1.25", "kubernetes.taskmanager.cpu": "0.5"}, 256 * GIB, 2560 * MIB, 0.5),
        ({keys.CPU_AMOUNT: "-1", keys.CPU_LIMIT_FACTOR: "1.5"}, 2 * GIB, 2 * GIB, 6),
        ({}, 3 * GIB, 3 * GIB, 3),
        ({}, 256 * GIB, 2 * GIB, 3),
    ],
)
def test_the_limit_factors_apply(init, cluster, seen, limit, cpus):
    made = init(answers(cluster=cluster, memory=seen)).made
    assert (made.job.container.memory_bytes, made.job.container.cpus) == (limit, cpus)
    assert split_memory(made.job.baseline).process == 2 * GIB


def test_the_jobs_own_settings_win_but_cannot_size_the_taskmanager(init):
    network = keys.MEMORY + "network.fraction"
    own = {"state.backend.incremental": "true", keys.WRITE_BUFFER_COUNT: "5", network: "0.3"}
    done = init(answers(cluster={keys.INCREMENTAL: "false", keys.WRITE_BUFFER_COUNT: "3"}, own=own))
    baseline = done.made.job.baseline
    assert (baseline[keys.INCREMENTAL], baseline[keys.WRITE_BUFFER_COUNT], baseline.get(network)) == ("true", "5", None)
    assert "does not show RocksDB options that a job sets" in done.json["notes"][-1]
    assert "REST API does not give the job's code" in done.json["stand_in"]


def test_how_the_job_really_checkpoints_wins(init):
    running = {"interval": 300_000, "min_pause": 2000, "unaligned_checkpoints": True, "mode": "at_least_once"}
    baseline = init(answers(cluster={keys.INTERVAL: "10s"}, checkpointing=running, uploaded=0.1)).made.job.baseline
    assert {
        key.removeprefix("execution.checkpointing."): baseline[key] for key in baseline.keys() - CLUSTER.keys()
    } == {
        "interval": "300000 ms",
        "min-pause": "2000 ms",
        "unaligned.enabled": "true",
        "mode": "AT_LEAST_ONCE",
        "incremental": "true",
    }


def test_a_job_that_turned_checkpoints_off_does_not_get_the_clusters_interval(init):
    never = answers(cluster={keys.INTERVAL: "10s"}, checkpointing={"interval": 2**63 - 1})
    assert init(never).made.job.baseline == CLUSTER
