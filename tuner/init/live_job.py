"""Reads a running job through Flink's REST API. It sends GET requests only."""

import re
import time
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from flink_config import keys
from flink_config.errors import InputError
from flink_config.memory import split_memory
from flink_config.options import canonical
from flink_config.sizes import format_size
from objectives.errors import MachineError
from objectives.inheritance import inheritable
from objectives.job import INTERVAL
from search_spaces.container import Container
from tuner.init.production import Production

_METRIC_TRIES = 6
_METRIC_PAUSE_S = 2.0
_SOURCE_RATE = re.compile(r"Source_[^.]*\.numRecordsOutPerSecond")
_NEVER_MS = 2**63 - 1


class _Rest:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        # Without the web UI's #fragment, and shown without a password or a token.
        self._base = parts._replace(query="", fragment="").geturl().rstrip("/")
        self.shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def get(self, path: str) -> Any:
        """None for a path that this job does not have."""
        try:
            answer = requests.get(self._base + path, timeout=20, allow_redirects=False)
        except requests.RequestException as error:
            raise MachineError(f"{self.shown} does not answer ({type(error).__name__}). Check the address.") from None
        if answer.status_code == requests.codes.not_found:
            return None
        if answer.status_code != requests.codes.ok:
            raise MachineError(
                f"{self.shown} answered {answer.status_code} for {path}. Give the JobManager's own address."
            )
        try:
            return answer.json()
        except ValueError:
            return None


def from_url(url: str, wanted: str | None) -> Production:
    try:
        rest = _Rest(url)
    except ValueError:
        raise InputError("The address cannot be read. Write it like http://jobmanager:8081") from None
    try:
        return _read(rest, wanted)
    except (KeyError, TypeError, IndexError, ValueError):
        raise InputError(
            f"{rest.shown} does not answer as Flink's REST API does. Give the JobManager's address."
        ) from None


def _read(rest: _Rest, wanted: str | None) -> Production:
    running = [job for job in rest.get("/jobs/overview")["jobs"] if job["state"] == "RUNNING"]
    chosen = [job for job in running if wanted in (None, job["jid"], job["name"])]
    if len(chosen) != 1:
        names = ", ".join(f"{job['name'][:60]} ({job['jid']})" for job in running) or "none"
        raise InputError(f"Choose one running job with --job. {rest.shown} runs: {names}")
    path = f"/jobs/{chosen[0]['jid']}"
    entries = [*rest.get("/jobmanager/config"), *(rest.get(f"{path}/jobmanager/config") or ())]
    configured = canonical({entry["key"]: entry["value"] for entry in entries})
    options = inheritable(configured)
    if checkpointing := rest.get(f"{path}/checkpoints/config"):
        if "rocksdb" not in (backend := checkpointing.get("state_backend") or "rocksdb").lower():
            raise InputError(f"The job uses {backend}, and only RocksDB can be tuned.")
        if checkpointing["interval"] != _NEVER_MS:
            options[INTERVAL] = f"{checkpointing['interval']} ms"
    taskmanager = rest.get("/taskmanagers")["taskmanagers"][0]
    options = _with_memory_of(taskmanager["memoryConfiguration"], options | {keys.BACKEND: "rocksdb"})

    process, seen = split_memory(options).process, taskmanager["hardware"]["physicalMemory"]
    # A JVM with no limit reports the whole machine.
    limit = seen if seen <= 2 * process else process
    slots, image = taskmanager["slotsNumber"], configured.get("kubernetes.container.image.ref")
    vertices = rest.get(path)["vertices"]
    latest = ((rest.get(f"{path}/checkpoints") or {}).get("latest") or {}).get("completed") or {}
    return Production(
        chosen[0]["name"],
        options,
        Container(limit, float(configured.get(keys.CPU_AMOUNT) or taskmanager["hardware"]["cpuCores"]), slots, image),
        max(vertex["parallelism"] for vertex in vertices),
        rate_eps=_source_rate(
            rest, [f"{path}/vertices/{each['id']}/subtasks/metrics" for each in vertices if "Source" in each["name"]]
        ),
        state_bytes=latest.get("state_size") or None,
    )


def _with_memory_of(reported: dict[str, int], options: dict[str, str]) -> dict[str, str]:
    """On a standalone cluster, the JobManager's copy of the TaskManager's sizes may be missing or stale."""
    sizes = (keys.PROCESS_SIZE, keys.FLINK_SIZE, keys.TASK_HEAP)
    if options.keys().isdisjoint(sizes) or split_memory(options).process != reported["totalProcessMemory"]:
        options = {key: value for key, value in options.items() if key not in sizes}
        options[keys.PROCESS_SIZE] = format_size(reported["totalProcessMemory"])
    if split_memory(options).managed != reported["managedMemory"]:
        options[keys.MANAGED_SIZE] = format_size(reported["managedMemory"])
    return options


def _source_rate(rest: _Rest, paths: list[str]) -> float | None:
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
