"""The drift check with which a scheduled run starts."""

from collections.abc import Callable
from typing import cast

from flink_config.edit import ConfigChanges
from objectives.measurement import Measurement
from objectives.runner import MeasuringRunner, Runner
from tuner import drift, wording
from tuner.applying import differences
from tuner.experiment import Experiment
from tuner.experiment.schema import ConfirmSection
from tuner.fingerprint import old_set_up, set_up
from tuner.fleet.journal import Journal
from tuner.listener import Listener
from tuner.record import Context, Entry
from tuner.result import Result
from tuner.study import unbroken

_LOST_HEADROOM = 0.05  # of the limit
_LOST_CAPACITY = 0.35
# The speed probe sees neither a busy neighbour nor a slow disk. Starting Flink and restoring state feel both.
_SLOWER_START = 1.25


def changed_set_up(experiment: Experiment, identity: str, context: Context, journal: Journal) -> list[str]:
    """Names what differs from the study's set-up. Merging the recommendation changes the config, and is no drift."""
    now, old = set_up(experiment, identity), old_set_up(experiment, context.runner, identity)
    # Remembered, because a fingerprint of 0.1.0 matches only until the file's keys are put in another order.
    journal.translated |= {each: now[part] for part, each in old.items() if context.set_up.get(part) == each}
    then = {part: journal.translated.get(each, each) for part, each in context.set_up.items()}
    changed = [part for part in now if then.get(part) != now[part]]
    if "config" in changed and journal.merged:
        changed.remove("config")
    return changed


def is_merged(experiment: Experiment, context: Context, result: Result) -> bool:
    advised = ConfigChanges(result.changes, result.removals).applied_to(context.production_options)
    today = experiment.baseline.production_options
    return bool(result.changes or result.removals) and not differences(today, advised, every_key=True)


def changed_behaviour(
    experiment: Experiment, runner: Runner, result: Result, context: Context, listener: Listener
) -> list[str]:
    """Measures the standing recommendation, and once more if it looks worse. If there is none, the nearest miss."""
    then = result.recommended or result.nearest_miss or result.baseline
    if then.source == "predicted":
        return []
    if then.reruns:
        interval_s = (experiment.spec.confirm or ConfirmSection()).interval
        runner = cast(MeasuringRunner, runner).retimed(experiment.job.at_production_interval(interval_s).timing)

    def look() -> str | None:
        now = unbroken(lambda: runner.measure(then.options, context.pace.rate_eps), listener.notice)
        listener.finished("drift check", now)
        if result.recommended is None:
            return "feasible now" if now.feasible else None
        return _worsening(now, then, context.container.memory_bytes, listener.notice)

    return [cause] if look() and (cause := look()) else []


def _worsening(now: Measurement, then: Entry, limit_bytes: int, on_notice: Callable[[str], None]) -> str | None:
    if drift.failed_for_memory(now) and not drift.failed_for_memory(then):
        return wording.status(now)
    if (lost := ((then.headroom_bytes or 0) - (now.headroom_bytes or 0)) / limit_bytes) > _LOST_HEADROOM:
        return f"headroom {-lost:+.0%}"
    capacity = (now.capacity_eps or 0) / then.capacity_eps - 1 if then.capacity_eps else 0
    if (now.feasible or not then.feasible) and capacity > -_LOST_CAPACITY:
        return None
    if _is_slower(now, then):
        on_notice("The recommendation did worse, on a machine that is slower than it was. That is not drift.")
        return None
    return f"capacity {capacity:+.0%}" if now.feasible else wording.status(now)


def _is_slower(now: Measurement, then: Entry) -> bool:
    def start_s(m: Measurement) -> float:
        return m.phases_s.get("start", 0) + m.phases_s.get("restore", 0)

    probed = bool(
        now.machine_speed and then.machine_speed and now.machine_speed * drift.LIKE_SPEED < then.machine_speed
    )
    return probed or start_s(now) > _SLOWER_START * start_s(then) > 0
