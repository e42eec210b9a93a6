"""Reads the job that is watched, and keeps of the reading what a verdict needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from flink_config import keys
from tuner.live.reader import read_job
from tuner.live.reading import Checkpoint, FailureKind, Reading, Vertex
from tuner.live.state_settings import backend_named
from tuner.records.job_reading import JobReading, Restart, RestartCause, SeenCheckpoint

_CAUSES: dict[FailureKind, RestartCause] = {
    **dict.fromkeys(("heap", "direct_memory", "metaspace", "oom_killed"), "memory"),
    **dict.fromkeys(("taskmanager_lost", "checkpoints", "disk_full"), "state"),
}
# Prometheus may repeat the last sample of a container of the deployment before for so long.
_LINGERS_S = 300


@dataclass(frozen=True)
class WatchedJob:
    """The addresses may hold a password."""

    url: str = field(repr=False)
    job: str | None
    prometheus: str | None = field(repr=False)
    containers: str | None
    seconds: float

    def read(self) -> tuple[JobReading, list[str]]:
        """With sentences on what could not be read."""
        found = read_job(
            self.url, self.job, seconds=self.seconds, prometheus=self.prometheus, containers=self.containers
        )
        return summary_of(found), found.unseen


def summary_of(reading: Reading) -> JobReading:
    stateful = [each for each in reading.vertices if each.keyed] or [each for each in reading.vertices if each.inputs]
    busiest = max(stateful or reading.vertices, key=lambda each: _most(each, "busy_share") or 0)
    restarts = [Restart(at_s=each.at_s, cause=_CAUSES.get(each.kind, "other")) for each in reading.failures]
    running_since_s = None if reading.uptime_s is None else reading.at_s - reading.uptime_s
    finished = [each for each in reading.checkpoints.recent if each.status not in ("in_progress", "cancelled")]
    managers, pending, rate_eps = reading.taskmanagers, reading.pending_records, reading.rate_eps
    return JobReading(
        at_s=reading.at_s,
        job=reading.job_name,
        job_id=reading.job_id,
        cluster=reading.options.get("kubernetes.cluster-id"),
        operators=[each.name for each in stateful],
        options=reading.options | _backend(reading),
        memory_sizes=sorted({(each.process_bytes, each.managed_bytes) for each in managers}),
        cores=max((each.cores for each in managers), default=None),
        state=reading.state,
        deployed_s=reading.submitted_at_s or running_since_s or reading.at_s,
        running_since_s=running_since_s and max([running_since_s, *(each.at_s for each in restarts)]),
        restart_count=reading.restarts or 0,
        restarts=sorted([*restarts, *_kills(reading)], key=lambda each: each.at_s),
        rate_eps=rate_eps,
        state_bytes=reading.state_bytes,
        parallelism=len(busiest.subtasks) or None,
        busy_share=_most(busiest, "busy_share"),
        back_pressured_share=_most(busiest, "back_pressured_share"),
        lag_s=pending / rate_eps if pending is not None and rate_eps else reading.lag_s,
        lag_growth_eps=reading.pending_growth_per_s,
        checkpoints=list(map(_checkpoint, finished)) if reading.checkpoints.interval_s else None,
        gc_time_share=max((each.gc_time_share for each in managers if each.gc_time_share is not None), default=None),
        headroom_share=headroom_share(reading),
    )


def headroom_share(reading: Reading) -> float | None:
    """Only of the containers that still run at the end of the reading, since others may have had other settings."""
    history = reading.history
    return min(
        (
            1 - max(size for _, size in each.resident_bytes) / each.limit_bytes
            for each in (history.containers if history else ())
            if history and each.limit_bytes and each.resident_bytes[-1][0] > reading.at_s - history.step_s / 2
        ),
        default=None,
    )


def _backend(reading: Reading) -> dict[str, str]:
    """The one that runs, since a job may choose it in its code."""
    running = backend_named(reading.state_backend or "")
    return {keys.BACKEND: running} if running else {}


def _most(vertex: Vertex, share: str) -> float | None:
    shares: list[float | None] = [getattr(subtask, share) for subtask in vertex.subtasks]
    return max((each for each in shares if each is not None), default=None)


def _kills(reading: Reading) -> Iterator[Restart]:
    """Flink often knows a kill only as a lost TaskManager. Each is put at the end of its container."""
    for container in reading.history.containers if reading.history else ():
        last_s, _ = container.resident_bytes[-1]
        if container.oom_kills and last_s > (reading.submitted_at_s or 0) + _LINGERS_S:
            yield Restart(at_s=last_s, cause="memory")


def _checkpoint(seen: Checkpoint) -> SeenCheckpoint:
    queued_s = seen.phases.start_delay_s + seen.phases.alignment_s if seen.phases else 0
    seconds = seen.duration_s if seen.status == "completed" else None
    return SeenCheckpoint(at_s=seen.at_s, seconds=seconds, queued=queued_s > seen.duration_s / 2)
