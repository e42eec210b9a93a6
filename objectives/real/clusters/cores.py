"""Chooses the cores to which the local runner pins a TaskManager."""

import os
import re
import time
from functools import cache
from pathlib import Path

_WATCH_S = 0.3


@cache  # all trials of a run get the same cores, because cores may differ in speed
def quietest_cores() -> list[int]:
    """All that this process may use, the idlest first."""
    before = _idle_ticks()
    time.sleep(_WATCH_S)
    after = _idle_ticks()
    return sorted(os.sched_getaffinity(0), key=lambda core: before.get(core, 0) - after.get(core, 0))


def _idle_ticks() -> dict[int, int]:
    """By the core's own number. psutil's list has no gap for one that is offline."""
    rows = re.findall(r"(?m)^cpu(\d+) \d+ \d+ \d+ (\d+)", Path("/proc/stat").read_text("utf-8"))
    return {int(core): int(idle) for core, idle in rows}
