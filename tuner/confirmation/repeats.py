"""Says when the machine may have decided a pair, and what still counts of such a pair. Both sides are treated alike."""

from objectives.measurement import Measurement
from tuner.records import machine_speed
from tuner.records.confirmation import Pair, failed_outright

# Between the two runs of a pair. The probe scatters by less, and such a jump can double a latency.
_SPEED_JUMP = 1.3


def speed_jumped(pair: Pair) -> bool:
    a, b = pair.finalist.machine_speed, pair.rival.machine_speed
    return bool(a and b and max(a, b) > _SPEED_JUMP * min(a, b))


def was_crowded(pair: Pair) -> bool:
    return machine_speed.is_crowded(pair.finalist) or machine_speed.is_crowded(pair.rival)


def failed_while_slow(pair: Pair, usual_speed: float | None, *, rival_can_run: bool) -> bool:
    """A rival that did not run at the usual speed either does not fail because of the machine."""
    sides = (pair.finalist, pair.rival) if rival_can_run else (pair.finalist,)
    return any(machine_speed.failed_while_slow(m, usual_speed) for m in sides)


def is_own_failure(m: Measurement, partner: Measurement, usual_speed: float | None) -> bool:
    """It lacked memory, or it failed at the usual speed, or at one at which the other side of its pair passed.

    On a crowded machine only a lack of memory is its own.
    """
    enough = [speed for speed in (usual_speed, partner.machine_speed if partner.feasible else None) if speed]
    return failed_outright(m) and not machine_speed.failed_while_slow(m, min(enough, default=None))
