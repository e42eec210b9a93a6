"""Feeds a job until it has the state that trials start from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlparse

from flink_config.errors import InputError
from flink_config.sizes import human_size
from objectives.real.endings import TrialEnded
from objectives.real.phases.paced_input import PacedInput
from objectives.real.readings.operators import operator_counts
from objectives.real.running_job import RunningJob
from objectives.real.state.emptiness import why_empty
from objectives.runner import ProgressListener
from objectives.workloads import SqlWorkload

STALL_LIMIT_S = 120.0
SAVEPOINT_LIMIT_S = 3600.0
_NEAR_ENOUGH, _AIM_WITHIN = 0.2, 0.07
_PILOT_SHARE, _MOST_GROWTH, _MOST_STEPS = 0.1, 15, 8
# State that grows by less than this share of what its input would let one expect has levelled off.
_LEVEL = 0.1


@dataclass(frozen=True)
class Filled:
    savepoint: str  # as Flink sees it
    events: int = 0
    note: str | None = None  # why the state is not the size that was asked for


def fill(running: RunningJob, workload: SqlWorkload, on_progress: ProgressListener) -> Filled:
    paced = PacedInput(running.exchange, 0)
    paced.follow()
    if paced.feeds_read != workload.feeds.keys() - workload.only_looked_up:
        # The rate is divided among the tables, so one that is not read would make every figure too good.
        raise InputError("The script names a table that its job does not read. Remove unused tables and views.")
    savepoint = ""

    def size_after(events: int, expected_events: int) -> int:
        nonlocal savepoint
        first, segment = paced.segment.last, paced.release(events - paced.segment.last)
        while not segment.done:
            seen = segment.processed
            if not running.wait(lambda seen=seen: paced.follow().processed > seen, STALL_LIMIT_S, 0.5):  # type: ignore[misc]
                raise TrialEnded("fell_behind", f"the job took no input for {STALL_LIMIT_S:.0f} s")
            on_progress(min(1.0, (first + segment.processed) / max(events, expected_events)))
        savepoint = take_savepoint(running)
        return _savepoint_bytes(running) if workload.wanted_state_bytes else 0

    events, note = workload.build_events, None
    if workload.wanted_state_bytes:
        events, note = grow_to(workload, workload.wanted_state_bytes, size_after)
    else:
        size_after(events, events)
    _require_work(running, workload, events)
    return Filled(savepoint, events, note)


def grow_to(workload: SqlWorkload, wanted_bytes: int, size_after: Callable[[int, int], int]) -> tuple[int, str | None]:
    """The events that it took, and why the size was missed if it was. Only the job knows what a row leaves."""
    windows = [each.window_ms for each in workload.operators if each.stateful]
    # Until its windows are full, a job's state says nothing about where it ends.
    full = None if None in windows else _in_hundreds(1.25 * sum(filter(None, windows)) / _event_ms(workload, 1))
    expected, events, size = workload.build_events, 0, 0
    target = _in_hundreds(_PILOT_SHARE * expected)
    for _ in range(_MOST_STEPS):
        grown = size_after(target, expected)
        each_bytes = (grown - size) / (target - events)
        level = events > 0 and target >= (full or 0) and each_bytes < _LEVEL * size / events
        events, size = target, grown
        if level or size >= (1 - _AIM_WITHIN) * wanted_bytes:
            break
        expected = events + round((wanted_bytes - size) / max(each_bytes, size / events / 4, 1e-3))
        target = (
            _in_hundreds(min(expected, _MOST_GROWTH * events, max(2 * events, 2 * full) if full else math.inf)) + 100
        )
    if abs(size - wanted_bytes) <= _NEAR_ENOUGH * wanted_bytes:
        return events, None
    if size > wanted_bytes:
        return events, f"The first {events:,} events already left {human_size(size)} of state."
    causes = {
        "its windows hold only so many seconds of workload.rate": any(windows),
        "its keys have no more values (see their `keys` and `values`)": None in windows,
    }
    cause = ", or ".join(each for each, applies in causes.items() if applies)
    return events, (
        f"The state stopped growing at {human_size(size)}, after {events:,} events: {cause}."
        " A `length` for its strings makes each row larger."
    )


def _in_hundreds(events: float) -> int:
    return 100 * max(1, round(events / 100))


def _event_ms(workload: SqlWorkload, events: int) -> float:
    return events * max(each.event_ms_per_position for each in workload.feeds.values())


def _require_work(running: RunningJob, workload: SqlWorkload, events: int) -> None:
    counts = operator_counts(running.counters().metrics).values()
    if workload.operators and (cause := why_empty(workload.operators, counts, events, _event_ms(workload, events))):
        raise InputError(f"The job has nothing to measure on this input. {cause}")


def take_savepoint(running: RunningJob) -> str:
    request = {"target-directory": f"file://{running.cluster.work}/savepoint", "formatType": "CANONICAL"}
    path = f"savepoints/{running.ask('savepoints', request)['request-id']}"
    running.wait(lambda: running.ask(path)["status"]["id"] == "COMPLETED", SAVEPOINT_LIMIT_S, 0.25)
    location = running.ask(path).get("operation", {}).get("location")
    if location is None:
        running.check_health()
        raise TrialEnded("checkpoints_failed", "its savepoint failed")
    return str(urlparse(location).path)


def _savepoint_bytes(running: RunningJob) -> int:
    running.sleep(0.3)  # the JobManager caches these statistics for a moment
    return int(running.ask("checkpoints")["latest"]["savepoint"]["state_size"])
