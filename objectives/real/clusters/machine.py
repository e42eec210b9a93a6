"""The speed and the load of the machine under a trial."""

import os
import random
import time
import zlib
from typing import NamedTuple

import psutil

# Compressing this is the fixed task by which speed is measured.
SPEED_TASK = bytes(random.Random(0).choices(range(64), k=100_000))
TICKS_A_SECOND = 100  # in which the kernel's files give CPU time
BUSY_KINDS = ("user", "nice", "system", "irq", "softirq", "steal")


class MachineLoad(NamedTuple):
    """Of all programs since the machine started."""

    busy_s: float
    io_wait_s: float
    disk_bytes: int
    cores: int


def this_speed() -> float:
    """How many times a CPU second does the task. Waiting for a core does not count, a slower core does."""
    start = time.thread_time()
    zlib.compress(SPEED_TASK)
    return 1 / (time.thread_time() - start)


def this_load() -> MachineLoad:
    times, disks = psutil.cpu_times()._asdict(), psutil.disk_io_counters()
    busy_s = sum(times.get(kind, 0) for kind in BUSY_KINDS)
    disk_bytes = disks.read_bytes + disks.write_bytes if disks else 0
    return MachineLoad(busy_s, times.get("iowait", 0), disk_bytes, os.cpu_count() or 1)
