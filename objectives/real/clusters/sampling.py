"""Samples the TaskManager's memory and the machine's speed for as long as a trial lives."""

import statistics
import threading
import time

from flink_config.sizes import MIB
from objectives.measurement import MemorySample
from objectives.real.clusters.base import Cluster

_PERIOD_S = 0.4
_LIMIT_STEP_BYTES = 6 * MIB


class Sampling(threading.Thread):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(daemon=True)
        self._cluster = cluster
        self._done = threading.Event()
        self._speeds: list[tuple[float, float]] = []
        self.started_s = time.time()
        self.memory: list[MemorySample] = []
        self.error: Exception | None = None
        self.paused = False
        # Where this is set, the memory limit follows the TaskManager's size, and leaves so much for the page cache.
        self.page_cache_bytes: int | None = None
        self._limit_bytes = 0

    def run(self) -> None:
        try:
            while not self._done.is_set():
                if not self.paused:
                    self._sample()
                self._done.wait(_PERIOD_S)
        except Exception as error:  # raised again by the thread that watches the trial
            self.error = error

    def _sample(self) -> None:
        self._speeds.append((self._cluster.exchange.now_s(), self._cluster.machine_speed()))
        if usage := self._cluster.memory():
            self.memory.append(MemorySample(round(time.time() - self.started_s, 1), *usage))
            wanted_bytes = usage[0] + (self.page_cache_bytes or 0)
            if self.page_cache_bytes and abs(wanted_bytes - self._limit_bytes) > _LIMIT_STEP_BYTES:
                self._limit_bytes = wanted_bytes
                self._cluster.limit_memory(wanted_bytes)

    def stop(self) -> None:
        self._done.set()
        self.join(timeout=3)  # it may be waiting for an engine that hangs

    def speed(self, since_s: float) -> float:
        """Since that time on Flink's clock."""
        recent = [speed for at, speed in self._speeds if at >= since_s]
        return statistics.harmonic_mean(
            recent or [speed for _, speed in self._speeds] or [self._cluster.machine_speed()]
        )
