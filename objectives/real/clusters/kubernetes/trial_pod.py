"""Runs commands in a trial's pod, and finds the cause when that fails."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from objectives.errors import MachineError, TrialFaultError
from objectives.real.clusters.exchange import Exchange
from objectives.real.clusters.kubernetes import node, status
from objectives.real.clusters.kubernetes.live_pod import LivePod, writing
from objectives.real.clusters.kubernetes.manifests import EXCHANGE, JOBMANAGER, TASKMANAGER
from objectives.real.clusters.kubernetes.shell import Shell

_STATUS_LAG_S = 6.0  # from a container's end until the pod's status tells of it


class TrialPod:
    """Once the pod has a fault, every call raises it, so that nothing is scored."""

    def __init__(self, pod: LivePod) -> None:
        self.live, self.oom_killed = pod, False
        self._fault: Exception | None = None

    def check(self) -> None:
        if self._fault is None:
            try:
                self.oom_killed |= status.is_oom_killed(self.live.look())
            except (TrialFaultError, MachineError) as fault:
                self._fault = fault
        if self._fault:
            raise self._fault

    @contextmanager
    def jobmanager(self, use: str = "") -> Iterator[Shell]:
        if self._fault:
            raise self._fault
        try:
            yield self.live.shell(JOBMANAGER, use)
        except ConnectionError:
            self._await_cause()
            self._fault = TrialFaultError("The connection to its pod broke, as when the API server restarts.")
            raise self._fault from None

    def run(self, script: str) -> bytes:
        with self.jobmanager() as shell:
            return shell.run(script)

    def in_taskmanager(self, script: str) -> bytes | None:
        """None after an OOM kill, which on cgroup v2 takes the whole container."""
        if not self.oom_killed:
            try:
                return self.live.shell(TASKMANAGER).run(script)
            except ConnectionError:
                self._await_cause()
        if self.oom_killed:
            return None
        self.run(":")  # if that works, the cause may be the TaskManager's own lack of memory
        raise TrialFaultError("The TaskManager's container stopped answering.")

    def _await_cause(self) -> None:
        deadline_s = time.monotonic() + _STATUS_LAG_S
        self.check()
        while not self.oom_killed and time.monotonic() < deadline_s and not self.live.is_closed:
            time.sleep(0.3)
            self.check()


class PodExchange(Exchange):
    def __init__(self, pod: TrialPod, clock: node.NodeClock) -> None:
        self._pod, self._clock, self.delay_s = pod, clock, 2 * clock.round_trip_s

    def write(self, name: str, text: str) -> None:
        if not self._pod.run(writing(name, text)):
            raise TrialFaultError("A file could not be written in its pod. Is the node's disk full?")

    def read(self, name: str, offset: int = 0) -> bytes:
        return self._pod.run(f"tail -c +{offset + 1} {EXCHANGE}/{name}")

    def remove(self, name: str) -> None:
        self._pod.run(f"rm -f {EXCHANGE}/{name}")

    def now_s(self) -> float:
        return self._clock.now_s()
