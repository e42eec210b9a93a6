"""Samples the TaskManager's memory and the machine's speed for as long as a trial lives."""

import random
import statistics
import threading
import time
import zlib

from objectives.measurement import MemorySample
from objectives.real.clusters.base import Cluster

_PERIOD_S = 0.4
_TASK = bytes(random.Random(0).choices(range(64), k=100_000))


def machine_speed() -> float:
    """How many times a CPU second does a fixed task. Waiting for a core does not count, a slower core does."""
    start = time.thread_time()
    zlib.compress(_TASK)
    return 1 / (time.thread_time() - start)


class Sampling(threading.Thread):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(daemon=True)
        self._cluster = cluster
        self._done = threading.Event()
        self._speeds: list[tuple[float, float]] = []
        self.started_s = time.time()
        self.memory: list[MemorySample] = []
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            while not self._done.is_set():
                self._speeds.append((time.time(), machine_speed()))
                if usage := self._cluster.memory():
                    self.memory.append(MemorySample(round(time.time() - self.started_s, 1), *usage))
                self._done.wait(_PERIOD_S)
        except Exception as error:  # raised again by the thread that watches the trial
            self.error = error

    def stop(self) -> None:
        self._done.set()
        self.join(timeout=3)  # it may be waiting for an engine that hangs

    def speed(self, since_s: float) -> float:
        recent = [speed for at, speed in self._speeds if at >= since_s]
        return statistics.harmonic_mean(recent or [speed for _, speed in self._speeds] or [machine_speed()])
