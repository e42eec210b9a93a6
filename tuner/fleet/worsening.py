"""Decides whether a drift check's trial is worse than the same setting was in its study."""

from objectives.measurement import Measurement
from tuner.records import machine_speed
from tuner.result import figure_text

# Each is about three times the scatter between repeats, so that a sound job seldom starts a study.
_LOST_HEADROOM = 0.05  # of the limit
_LOST_CAPACITY = 0.35
# The speed probe sees neither a busy neighbour nor a slow disk. Starting Flink and restoring state feel both.
_SLOWER_START = 1.25


def worsening(now: Measurement, then: Measurement, limit_bytes: int) -> str | None:
    """In a few words. A slower machine explains anything but a lack of memory."""
    if any(failed(now) and not failed(then) for failed in (machine_speed.died, machine_speed.failed_for_memory)):
        return figure_text.status(now)
    if then.source == "predicted":  # from a miniature, whose error is no drift
        return None
    if (lost := ((then.headroom_bytes or 0) - (now.headroom_bytes or 0)) / limit_bytes) > _LOST_HEADROOM:
        return f"headroom {-lost:+.0%}"
    if not did_worse(now, then) or _is_slower(now, then):
        return None
    return f"capacity {_capacity_change(now, then):+.0%}" if now.feasible else figure_text.status(now)


def did_worse(now: Measurement, then: Measurement) -> bool:
    """In what depends on the machine's speed."""
    return (then.feasible and not now.feasible) or _capacity_change(now, then) <= -_LOST_CAPACITY


def _capacity_change(now: Measurement, then: Measurement) -> float:
    return (now.capacity_eps or 0) / then.capacity_eps - 1 if then.capacity_eps else 0


def _is_slower(now: Measurement, then: Measurement) -> bool:
    def start_s(m: Measurement) -> float:
        return m.phases_s.get("start", 0) + m.phases_s.get("restore", 0)

    return machine_speed.is_slower(now, then.machine_speed) or start_s(now) > _SLOWER_START * start_s(then) > 0
