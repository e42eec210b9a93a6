"""Lets two trials take their slices in turn, so that a change in the machine's speed reaches both alike."""

from collections import Counter
from collections.abc import Sequence

from objectives.measurement import Measurement
from objectives.real.running_job import RunningJob
from objectives.real.trial import Run

_ORDER = ("restore", "warm-up", "burst", "window")


def alone(run: Run) -> Measurement:
    while True:
        try:
            next(run)
        except StopIteration as end:
            measurement: Measurement = end.value
            return measurement


def in_turns(sides: Sequence[tuple[Run, RunningJob]]) -> list[Measurement]:
    """The side that waits is frozen, because an idle RocksDB would catch up on its compactions for free.

    Both restore at the same time. The slices of each phase go in the order A B B A, which cancels a steady drift.
    """
    waiting = dict.fromkeys(range(len(sides)), _ORDER[0])
    taken: Counter[tuple[int, str]] = Counter()
    ended: dict[int, Measurement] = {}

    def place(side: int) -> tuple[int, int, int]:
        slices = taken[side, waiting[side]]
        return _ORDER.index(waiting[side]), slices, -side if slices % 2 else side

    while waiting:
        side = min(waiting, key=place)
        run, running = sides[side]
        taken[side, waiting[side]] += 1
        running.thaw()
        try:
            waiting[side] = next(run)
        except StopIteration as end:
            ended[side] = end.value
            del waiting[side]
        if waiting and min(waiting, key=place) != side:
            running.freeze()
    return [ended[side] for side in range(len(sides))]
