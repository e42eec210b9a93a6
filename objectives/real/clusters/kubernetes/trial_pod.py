"""Runs commands in a trial's pod, and finds the cause when that fails."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from objectives.errors import MachineError, TrialFaultError
from objectives.real.clusters.cgroup import READ_OWN_CGROUP, Usage, parse_usage
from objectives.real.clusters.exchange import Exchange
from objectives.real.clusters.kubernetes import node, status
from objectives.real.clusters.kubernetes.live_pod import LivePod, writing
from objectives.real.clusters.kubernetes.manifests import EXCHANGE, JOBMANAGER, TASKMANAGER
from objectives.real.clusters.kubernetes.shell import Shell, Silence

_STATUS_LAG_S = 6.0  # from a container's end until the pod's status tells of it
_WATCH_S = 1.0
_LONGEST_STALL_S = 5.0  # a checkpoint that is started later than that would change the figures
_BROKE = "The connection to its pod broke, as when the API server restarts."
_FULL = 0.9  # of the limit


class TrialPod:
    """Once the pod has a fault, every call raises it, so that nothing is scored."""

    def __init__(self, pod: LivePod, limit_bytes: int) -> None:
        self.live, self.oom_killed = pod, False
        self._limit_bytes, self._was_full = limit_bytes, False
        self._fault: Exception | None = None
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        """In a thread of its own, so that a slow API server does not hold up the trial's schedule."""
        with suppress(TrialFaultError, MachineError):
            while not self.live.closed.wait(_WATCH_S):
                self.check()

    def check(self) -> None:
        if self._fault is None:
            try:
                found = self.live.look(was_full=self._was_full)
            except (TrialFaultError, MachineError) as fault:
                self._fault = self._fault or fault
            else:
                if status.is_oom_killed(found, was_full=self._was_full):
                    self.oom_killed = True
        if self._fault:
            raise self._fault

    def spoil(self, cause: str) -> NoReturn:
        self._fault = self._fault or TrialFaultError(cause)
        raise self._fault from None

    @contextmanager
    def jobmanager(self, use: str = "") -> Iterator[Shell]:
        if self._fault:
            raise self._fault
        try:
            yield self.live.shell(JOBMANAGER, use)
        except ConnectionError:
            self._await_cause()
            self.spoil(_BROKE)

    def run(self, script: str) -> bytes:
        with self.jobmanager() as shell:
            return shell.run(script)

    def in_taskmanager(self, script: str) -> bytes | None:
        """None after an OOM kill, which on cgroup v2 takes the whole container."""
        if self.oom_killed:
            return None
        try:
            return self.live.shell(TASKMANAGER).run(script)
        except ConnectionError as error:
            self._await_cause()
            if self.oom_killed:
                return None
            if not isinstance(error, Silence):
                self.spoil(_BROKE)
        self.run(":")  # if that works, the cause may be the TaskManager's own lack of memory
        raise TrialFaultError("The TaskManager's container stopped answering.")

    def usage(self) -> Usage | None:
        """The TaskManager's. None after an OOM kill."""
        if usage := parse_usage((self.in_taskmanager(READ_OWN_CGROUP) or b"").decode()):
            self._was_full = usage.resident_bytes >= _FULL * self._limit_bytes
            if usage.oom_kills:
                self.oom_killed = True
        return None if self.oom_killed else usage

    def _await_cause(self) -> None:
        deadline_s = time.monotonic() + _STATUS_LAG_S
        self.check()
        while not self.oom_killed and time.monotonic() < deadline_s and not self.live.closed.wait(0.3):
            self.check()


class PodExchange(Exchange):
    def __init__(self, pod: TrialPod, clock: node.NodeClock, *, is_timed: bool) -> None:
        self._pod, self._clock, self.delay_s = pod, clock, 2 * clock.round_trip_s
        self._longest_s = _LONGEST_STALL_S if is_timed else math.inf

    def _run(self, script: str) -> bytes:
        asked_s = time.monotonic()
        printed = self._pod.run(script)
        if (waited_s := time.monotonic() - asked_s) > self._longest_s:
            self._pod.spoil(f"Its pod took {waited_s:.0f} s to answer. Run the tuner in the cluster, if it goes on.")
        return printed

    def write(self, name: str, text: str) -> None:
        if not self._run(writing(name, text)):
            raise TrialFaultError("A file could not be written in its pod. Is the node's disk full?")

    def read(self, name: str, offset: int = 0) -> bytes:
        return self._run(f"tail -c +{offset + 1} {EXCHANGE}/{name}")

    def remove(self, name: str) -> None:
        self._run(f"rm -f {EXCHANGE}/{name}")

    def now_s(self) -> float:
        return self._clock.now_s()
