"""A long trial, in which the job restarts inside the living TaskManager and then catches up."""

import math
import statistics
import time
from typing import Any

from objectives.measurement import Soak
from objectives.real.endings import TrialEnded
from objectives.real.measuring import Measuring
from objectives.real.readings.checkpoints import Checkpoints
from objectives.real.readings.leak import (
    is_climbing,
    memory_growth_bytes,
    suspected_growth_bytes,
    visible_leak_bytes_per_h,
)
from objectives.real.running_job import RunningJob
from objectives.real.trial import Steps, Trial
from objectives.schedule import LEAST_PACED_INTERVALS, SOAK_SLICES

_SLICES_BEFORE_RESTART = 2
# Caches and the compiler fill again in the first slices after the restart, so only these count for growth.
_JUDGED_SLICES = 6
_FAIL_FLAG = "fail-checkpoints"  # ThrottledStorage.java looks for it
_RESTART_LIMIT_S = 600.0


def soak(trial: Trial, measuring: Measuring, seconds: float) -> Steps:
    yield from measuring.warm_up()
    running, checkpoints, limit_bytes = trial.running, measuring.checkpoints, trial.job.container.memory_bytes
    intervals = math.ceil(seconds / SOAK_SLICES / checkpoints.interval_s)
    slice_s = intervals * checkpoints.interval_s
    completed: list[dict[str, Any]] = []
    charged: list[tuple[float, float]] = []

    def run_slices(count: int) -> None:
        for _ in range(count):
            first_sample = len(running.sampling.memory)
            with measuring.slice(completed):
                measuring.phases.window(intervals)
            unfilled = measuring.read().rocksdb.unfilled_bytes
            samples = running.sampling.memory[first_sample - 1 :]
            charged.append((time.time(), statistics.median(each.resident_bytes for each in samples) + unfilled))

    def climbs(growth_bytes: int, slices: int) -> bool:
        return is_climbing(
            growth_bytes, charged[-1][0] - charged[-slices][0], limit_bytes - charged[-1][1], limit_bytes
        )

    trial.enter("window")
    run_slices(_SLICES_BEFORE_RESTART)
    _require_restarts(running, 0)
    restart_s = _restart(running, checkpoints)
    catch_up_s = measuring.phases.catch_up(max(restart_s or 0, slice_s))
    first, earlier = measuring.read(), len(completed)  # the counters have started again from zero
    run_slices(SOAK_SLICES - _SLICES_BEFORE_RESTART)
    span = _JUDGED_SLICES
    if not memory_growth_bytes(charged[-span:]) and climbs(suspected_growth_bytes(charged[-span:]), span):
        run_slices(span)
        if not memory_growth_bytes(charged[-span:]):
            span *= 2
    growth = memory_growth_bytes(charged[-span:])

    _require_restarts(running, int(restart_s is not None))
    if len(completed) < LEAST_PACED_INTERVALS:
        raise TrialEnded("checkpoints_failed", f"only {len(completed)} checkpoints in {len(charged) * slice_s:.0f} s")
    trial.figures["soak"] = Soak(
        seconds=len(charged) * slice_s,
        restart_s=restart_s,
        catch_up_s=catch_up_s,
        growth_bytes=growth,
        climbing=climbs(growth, span),
        visible_leak_bytes_per_h=visible_leak_bytes_per_h(charged[-span:], limit_bytes - charged[-1][1], limit_bytes),
        checkpoints_s=[each["end_to_end_duration"] / 1000 for each in completed],
    )
    measuring.add_checkpoints(completed)
    last = measuring.read()
    measuring.count(first, last, completed[earlier:], (first, last))


def _require_restarts(running: RunningJob, provoked: int) -> None:
    """A job that fails by itself may restart unseen."""
    if len(failures := running.failures()) > provoked:
        raise running.explain(failures[0])


def _restart(running: RunningJob, checkpoints: Checkpoints) -> float | None:
    """Fails one checkpoint, and gives the time until the job runs again.

    None where the job's code has its own checkpoint storage or tolerates the failure.
    """
    if checkpoints.triggered:  # so that the job goes on from where its input stands
        checkpoints.trigger()
        checkpoints.await_triggered()
    restores, failures = checkpoints.count("restored"), checkpoints.count("failed")
    running.exchange.write(_FAIL_FLAG, "")
    checkpoints.trigger_doomed()
    running.wait(lambda: checkpoints.count("failed") > failures, 2 * checkpoints.interval_s + 10)
    running.exchange.remove(_FAIL_FLAG)
    failed_s = time.time()
    if not running.wait(running.failures, 10, 0.2):
        return None
    if not running.wait(lambda: checkpoints.count("restored") > restores, _RESTART_LIMIT_S, 0.2):
        raise TrialEnded("fell_behind", f"the job did not restart in {_RESTART_LIMIT_S:.0f} s")
    running.await_restore(_RESTART_LIMIT_S)
    return time.time() - failed_s
