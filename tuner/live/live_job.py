"""Reads a running job through Flink's REST API."""

import math
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from flink_config import keys
from flink_config.errors import InputError
from flink_config.memory import split_memory
from flink_config.options import canonical, effective
from flink_config.pod_limits import cpu_limit, memory_limit
from flink_config.sizes import format_size
from flink_config.values import same_value
from objectives.errors import MachineError
from objectives.inheritance import inheritable
from search_spaces.container import Container
from tuner.live.placement import Load, Vertex, busiest
from tuner.live.production import Production
from tuner.live.rest import Rest

_METRIC_TRIES = 6
_METRIC_PAUSE_S = 2.0
_SOURCE_RATE = re.compile(r"Source_[^.]*\.numRecordsOutPerSecond")
_NEVER_MS = 2**63 - 1
_CHECKPOINTING = "execution.checkpointing."
# A field of /checkpoints/config, its option, and how the option's value is written.
_RUNNING: tuple[tuple[str, str, Callable[[Any], str]], ...] = (
    ("min_pause", "min-pause", "{} ms".format),
    ("timeout", "timeout", "{} ms".format),
    ("max_concurrent", "max-concurrent-checkpoints", str),
    ("unaligned_checkpoints", "unaligned.enabled", lambda on: str(on).lower()),
    ("mode", "mode", str.upper),
)
_UNEVEN = "The job's vertices differ in parallelism. Trials get the load of the TaskManager that holds the most state."
_OWN_SETTINGS = (
    "Flink's REST API does not show RocksDB options that a job sets for itself, as a FlinkSessionJob or"
    " `flink run -D` does. If this job has some, add them under `flink`, or run init on its file."
)


def from_url(url: str, wanted: str | None) -> Production:
    rest = Rest(url)
    try:
        return _read(rest, wanted)
    except (KeyError, TypeError, IndexError, ValueError):
        raise InputError(
            f"{rest.shown} does not answer as Flink's REST API does. Give the JobManager's address."
        ) from None


def _read(rest: Rest, wanted: str | None) -> Production:
    running = [job for job in rest.get("/jobs/overview")["jobs"] if job["state"] == "RUNNING"]
    chosen = [job for job in running if wanted in (None, job["jid"], job["name"])]
    if len(chosen) != 1:
        names = ", ".join(f"{job['name'][:60]} ({job['jid']})" for job in running) or "none"
        raise InputError(f"Choose one running job with --job. {rest.shown} runs: {names}")
    path = f"/jobs/{chosen[0]['jid']}"
    details, checkpoints = rest.get(path), rest.get(f"{path}/checkpoints") or {}
    latest = (checkpoints.get("latest") or {}).get("completed") or {}
    load = _load(rest, path, details, latest)
    taskmanagers = rest.get("/taskmanagers")["taskmanagers"]
    taskmanager = next((each for each in taskmanagers if each["id"] == load.taskmanager), taskmanagers[0])

    configured = _configured(rest, path)
    options = _as_checkpointed(inheritable(configured), rest.get(f"{path}/checkpoints/config"), latest)
    options = _with_memory_of(taskmanager["memoryConfiguration"], options | {keys.BACKEND: "rocksdb"})
    container = _container(taskmanager, configured, split_memory(options).process)
    sources = [each["id"] for each in details["vertices"] if "Source" in each["name"]]
    return Production(
        chosen[0]["name"],
        options,
        container.with_busy_slots(load.busy_slots),
        load.parallelism,
        rate_eps=_source_rate(rest, [f"{path}/vertices/{source}/subtasks/metrics" for source in sources]),
        state_bytes=latest.get("state_size") or None,
        notes=(*[_UNEVEN] * (len({each["parallelism"] for each in details["vertices"]}) > 1), _OWN_SETTINGS),
    )


def _load(rest: Rest, path: str, details: Any, checkpoint: Any) -> Load:
    """A vertex counts by its state in the last checkpoint. With no checkpoint, those behind a keyBy count alike."""
    tasks = (rest.get(f"{path}/checkpoints/details/{checkpoint['id']}") or {}).get("tasks", {}) if checkpoint else {}
    weights = {vertex: task["state_size"] for vertex, task in tasks.items() if task["state_size"] > 0}
    inputs = {node["id"]: node.get("inputs", ()) for node in details["plan"]["nodes"]}
    # A source's offsets are state too, but they are not in RocksDB.
    weights = {vertex: size for vertex, size in weights.items() if inputs.get(vertex)} or weights
    keyed = [vertex for vertex, edges in inputs.items() if any(edge.get("ship_strategy") == "HASH" for edge in edges)]
    weights = weights or dict.fromkeys(keyed or inputs, 1)

    def hosts(vertex: str) -> list[str]:
        found = [each["taskmanager-id"] for each in rest.get(f"{path}/vertices/{vertex}")["subtasks"]]
        if not found or "(unassigned)" in found:
            raise MachineError("Some of the job's subtasks have no TaskManager. Try again when all of them run.")
        return found

    return busiest([Vertex(weight, hosts(vertex)) for vertex, weight in weights.items()])


def _configured(rest: Rest, path: str) -> dict[str, str]:
    """The job's settings over the cluster's, but for those that only a TaskManager's own configuration can set."""
    cluster, job = (
        canonical({entry["key"]: entry["value"] for entry in entries})
        for entries in (rest.get("/jobmanager/config"), rest.get(f"{path}/jobmanager/config") or ())
    )
    return cluster | {key: value for key, value in job.items() if not keys.is_read_at_start(key)}


def _as_checkpointed(options: dict[str, str], running: Any, checkpoint: Any) -> dict[str, str]:
    """How the job really checkpoints wins over the configuration, which misses what its code or its client set."""
    if not running:
        return options
    if "rocksdb" not in (backend := running.get("state_backend") or "rocksdb").lower():
        raise InputError(f"The job uses {backend}, and only RocksDB can be tuned.")
    options = {key: value for key, value in options.items() if key != keys.INTERVAL}
    if running["interval"] == _NEVER_MS:
        return options
    seen = {_CHECKPOINTING + key: spell(running[name]) for name, key, spell in _RUNNING if name in running}
    # A full checkpoint uploads all of its state, so only an incremental one can upload less.
    if checkpoint and checkpoint.get("checkpointed_size", math.inf) < checkpoint["state_size"]:
        seen[keys.INCREMENTAL] = "true"
    differing = {key: value for key, value in seen.items() if not same_value(key, value, effective(options, key))}
    return options | differing | {keys.INTERVAL: f"{running['interval']} ms"}


def _container(taskmanager: Any, configured: dict[str, str], process_bytes: int) -> Container:
    hardware, slots = taskmanager["hardware"], taskmanager["slotsNumber"]
    # A JVM with no limit reports the whole machine.
    seen = hardware["physicalMemory"]
    memory = seen if seen <= 2 * process_bytes else process_bytes
    if keys.LIMIT_FACTOR in configured:
        memory = min(seen, memory_limit(configured, process_bytes) or memory)
    # The JVM rounds its CPU limit up to whole cores.
    stated = not configured.keys().isdisjoint((keys.CPU_AMOUNT, keys.CPU_LIMIT_FACTOR))
    cpus = (cpu_limit(configured, slots) if stated else None) or float(hardware["cpuCores"])
    return Container(memory, cpus, slots, configured.get("kubernetes.container.image.ref"))


def _with_memory_of(reported: dict[str, int], options: dict[str, str]) -> dict[str, str]:
    """On a standalone cluster, the JobManager's copy of the TaskManager's sizes may be missing or stale."""
    sizes = (keys.PROCESS_SIZE, keys.FLINK_SIZE, keys.TASK_HEAP)
    if options.keys().isdisjoint(sizes) or split_memory(options).process != reported["totalProcessMemory"]:
        options = {key: value for key, value in options.items() if key not in sizes}
        options[keys.PROCESS_SIZE] = format_size(reported["totalProcessMemory"])
    if split_memory(options).managed != reported["managedMemory"]:
        options[keys.MANAGED_SIZE] = format_size(reported["managedMemory"])
    return options


def _source_rate(rest: Rest, paths: list[str]) -> float | None:
    # A request only starts Flink's fetch of the metrics, so the first answers may be empty.
    for attempt in range(_METRIC_TRIES):
        time.sleep(_METRIC_PAUSE_S * bool(attempt))
        rates = [
            sum(
                metric["sum"]
                for listed in rest.get(path) or ()
                if _SOURCE_RATE.fullmatch(listed["id"])
                for metric in rest.get(f"{path}?get={quote(listed['id'], safe='')}&agg=sum")
            )
            for path in paths
        ]
        if attempt and sum(rates):
            return float(sum(rates))
    return None
