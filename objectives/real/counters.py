"""The TaskManager's counters at one moment, as Counters.java in the helper writes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_TICKS_A_SECOND = 100


class ThreadTimes(NamedTuple):
    role: str  # "state" for a thread that uses RocksDB, or else the start of its name
    cpu_s: float
    waiting_s: float  # for a core


@dataclass(frozen=True)
class Counters:
    metrics: Mapping[str, float]  # of RocksDB and of records, with ids such as `task/0.Join[7].numRecordsIn`
    threads: Mapping[str, ThreadTimes]
    io: Mapping[str, int]  # as in /proc/self/io; empty where the kernel does not count it
    cpu_s: float = 0.0  # of the JVM, with its threads that have ended

    @classmethod
    def parse(cls, lines: list[str]) -> "Counters":
        metrics: dict[str, float] = {}
        threads, io, cpu_s = {}, {}, 0.0
        for kind, *fields in (line.split("\t") for line in lines):
            if kind == "metric":
                metrics |= dict.fromkeys(fields[1:], float(fields[0]))
            elif kind == "thread" and fields[1]:
                cpu_ns, waiting_ns, _ = map(int, fields[1].split())
                threads[fields[0]] = ThreadTimes(fields[2], cpu_ns / 1e9, waiting_ns / 1e9)
            elif kind == "io":
                words = fields[0].split()
                io = {name.rstrip(":"): int(count) for name, count in zip(words[::2], words[1::2], strict=True)}
            elif kind == "stat":
                user, system = fields[0].rpartition(")")[2].split()[11:13]
                cpu_s = (int(user) + int(system)) / _TICKS_A_SECOND
        return cls(metrics, threads, io, cpu_s)

    def threads_since(self, earlier: "Counters", *roles: str) -> list[ThreadTimes]:
        """What each thread whose role starts with one of `roles` has added."""
        added = []
        for thread, now in self.threads.items():
            if now.role.startswith(roles):
                then = earlier.threads.get(thread, ThreadTimes("", 0, 0))
                added.append(ThreadTimes(now.role, now.cpu_s - then.cpu_s, now.waiting_s - then.waiting_s))
        return added
