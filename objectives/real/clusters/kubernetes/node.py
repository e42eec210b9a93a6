"""Reads a node from inside a pod, which takes no rights beyond `exec`."""

import time
from dataclasses import dataclass
from pathlib import Path

from flink_config.sizes import KIB
from objectives.hardware import hardware_name
from objectives.real.clusters.kubernetes.manifests import EXCHANGE
from objectives.real.clusters.kubernetes.shell import Shell
from objectives.real.clusters.machine import BUSY_KINDS, SPEED_TASK, TICKS_A_SECOND, MachineLoad

_SECTOR_BYTES = 512
_CPU_TIMES = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")
_SPEED_FILE, _SPEED_REPEATS = "speed-task", 3  # bash gives a time in whole milliseconds
_CLOCK_READINGS = 5


@dataclass(frozen=True)
class NodeClock:
    ahead_s: float  # of this machine's monotonic clock
    round_trip_s: float

    def now_s(self) -> float:
        return time.monotonic() + self.ahead_s


def read_clock(shell: Shell) -> NodeClock:
    """A laptop's clock can be seconds off, which would all show as latency. The quickest answer is the most exact."""

    def reading() -> NodeClock:
        asked_s = time.monotonic()
        there_s = float(shell.run("date +%s.%N"))
        answered_s = time.monotonic()
        return NodeClock(there_s - (asked_s + answered_s) / 2, answered_s - asked_s)

    return min((reading() for _ in range(_CLOCK_READINGS)), key=lambda clock: clock.round_trip_s)


def read_hardware(shell: Shell) -> str:
    script = "uname -m; grep -c ^processor /proc/cpuinfo; grep MemTotal /proc/meminfo; head -30 /proc/cpuinfo"
    architecture, cores, memory, cpu_info = shell.run(script).decode().split("\n", 3)
    return hardware_name(cpu_info, architecture, int(cores), int(memory.split()[1]) * KIB)


def read_load(shell: Shell) -> MachineLoad:
    return parse_load(shell.run("grep ^cpu /proc/stat; cat /sys/block/*/stat").decode())


def parse_load(printed: str) -> MachineLoad:
    rows = [line.split() for line in printed.splitlines()]
    (_, *ticks), *cores = (row for row in rows if row[0].startswith("cpu"))
    times_s = {kind: int(count) / TICKS_A_SECOND for kind, count in zip(_CPU_TIMES, ticks, strict=False)}
    sectors = sum(int(row[2]) + int(row[6]) for row in rows if row[0].isdecimal())
    return MachineLoad(
        sum(map(times_s.__getitem__, BUSY_KINDS)), times_s["iowait"], sectors * _SECTOR_BYTES, len(cores)
    )


def add_speed_task(exchange: Path) -> None:
    (exchange / _SPEED_FILE).write_bytes(_SPEED_REPEATS * SPEED_TASK)


def read_speed(shell: Shell) -> float:
    timed = f"TIMEFORMAT='%3U %3S'; {{ time gzip <{EXCHANGE}/{_SPEED_FILE} >/dev/null; }} 2>&1"
    return _SPEED_REPEATS / max(0.001, sum(map(float, shell.run(timed).replace(b",", b".").split()[-2:])))
