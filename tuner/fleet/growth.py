"""Follows the live job's rate and state size, and sizes the workload to them."""

import time
from collections.abc import Callable

from flink_config.errors import InputError
from objectives.errors import MachineError
from objectives.workloads.sql.settings import DEFAULT_KEYS
from tuner.experiment.document import Document
from tuner.experiment.program_workload import DEFAULT_PREFILL_S
from tuner.experiment.schema import ExperimentFile
from tuner.experiment.units import Share
from tuner.experiment.workload import DEFAULT_STATE_SHARE
from tuner.fleet.schedule_state import Load, ScheduleState
from tuner.live.live_job import from_url
from tuner.records.fingerprint import old_written_workload, written_workload

# Traffic differs from one night to the next, and state swings with compaction.
DRIFT_FACTOR = 1.3
UNREAD = "live job unread"
# A weekend or an outage upstream must not get the job tuned for less than it has to carry.
_LOW_FOR_S = 4 * 86400


def follow_live_job(document: Document, schedule_state: ScheduleState, on_notice: Callable[[str], None]) -> list[str]:
    """Updates `schedule_state`, and names what has drifted."""
    schedule, written = document.spec.schedule, written_workload(document.spec)
    # Whoever edits the workload sizes it anew.
    if schedule_state.workload not in (written, old_written_workload(document.spec)):
        schedule_state.load, schedule_state.growth, schedule_state.rate_eps, schedule_state.low_since_s = (
            Load(),
            Load(),
            None,
            {},
        )
    schedule_state.workload = written
    if not (schedule and schedule.live):
        return []
    try:
        live = from_url(schedule.live, schedule.job)
    except (InputError, MachineError) as error:
        on_notice(f"The live job could not be read, so its rate and state are not checked. {error}")
        return [UNREAD]
    drifted = []
    # What one TaskManager has to carry: a job that doubles both its rate and its parallelism has not drifted.
    for name, whole in (("rate", live.rate_eps), ("state", live.state_bytes)):
        now, then = whole and whole * live.taskmanager_share, getattr(schedule_state.load, name)
        low = now and then and now / then <= 1 / DRIFT_FACTOR
        if low and time.time() - schedule_state.low_since_s.setdefault(name, time.time()) < _LOW_FOR_S:
            continue
        schedule_state.low_since_s.pop(name, None)
        if now and then and not 1 / DRIFT_FACTOR < now / then < DRIFT_FACTOR:
            drifted.append(f"{name} {now / then - 1:+.0%}")
            setattr(schedule_state.growth, name, (getattr(schedule_state.growth, name) or 1) * now / then)
        elif then:
            continue
        setattr(schedule_state.load, name, now)
    return drifted


def lacks_base_rate(spec: ExperimentFile, schedule_state: ScheduleState) -> bool:
    """Whether a rate that is a share of the capacity has grown, and it is not known from what."""
    section = spec.workload
    is_share = not (section.jar or section.pyflink or isinstance(section.rate, float))
    return is_share and bool(schedule_state.growth.rate) and schedule_state.rate_eps is None


def grown(spec: ExperimentFile, schedule_state: ScheduleState, limit_bytes: int) -> ExperimentFile:
    """A job's own source and a savepoint cannot be made to grow. For such a source, the required capacity does."""
    update: dict[str, object] = {}
    section, require, growth = spec.workload, spec.require, schedule_state.growth
    own_source = bool(section.jar or section.pyflink)
    # Not a larger share of the capacity, which no setting of today's could ever meet.
    rate = section.rate if isinstance(section.rate, float) else schedule_state.rate_eps
    if growth.rate and own_source:
        needed = require.capacity
        needed = Share(needed.fraction * growth.rate) if isinstance(needed, Share) else needed * growth.rate
        require = require.model_copy(update={"capacity": needed})
    elif growth.rate and rate:
        update["rate"] = float(max(1, round(rate * growth.rate)))
    if growth.state and not section.savepoint:
        sizes = {"keys": section.keys, "state": section.state, "prefill": section.prefill}
        if own_source:
            sizes["prefill"] = section.prefill or DEFAULT_PREFILL_S
        elif section.sql:
            sizes["keys"] = section.keys or DEFAULT_KEYS
            if section.prefill and isinstance(section.rate, float):  # so many seconds are already more events
                sizes["prefill"] = section.prefill / (growth.rate or 1)
        elif not section.keys:
            sizes["state"] = section.state or DEFAULT_STATE_SHARE * limit_bytes
        update |= {name: max(1, round(size * growth.state)) for name, size in sizes.items() if size}
    return spec.model_copy(update={"workload": section.model_copy(update=update), "require": require})
