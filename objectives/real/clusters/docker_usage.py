"""What a container uses, and whether the kernel killed anything in it, from its own cgroup.

Engines differ in what they tell: Podman has no breakdown of memory and no `oom` event, and before version 5 it misses
even a kill that ends the container. Docker's statistics fail for a container that is dying.
"""

import threading

from docker.models.containers import Container
from docker.models.images import Image

from objectives.real.clusters.cgroup import READ_OWN_CGROUP, Usage, parse_usage
from objectives.real.clusters.relay import Relay

# A cgroup goes with its container's first process. So that is a shell, which outlives the command and asks the cgroup.
_AFTER_OOM_KILL = 99
_WATCH = f'"$@"; [[ $({READ_OWN_CGROUP}) =~ "oom_kill "[1-9] ]] && exit {_AFTER_OOM_KILL}; exit 1'


def watching_entrypoint(image: Image) -> list[str]:
    """Runs the image's own, and tells of an OOM kill by its exit code."""
    return ["bash", "-c", _WATCH, "flink-tuner", *(image.attrs["Config"].get("Entrypoint") or ())]


class UsageReader:
    """For a container that was started with `watching_entrypoint`. Any thread may use it."""

    def __init__(self, container: Container) -> None:
        self._container = container
        self._relay = Relay(container, "_", READ_OWN_CGROUP)
        self._turn = threading.Lock()
        self._frozen = False
        self._latest: Usage | None = None

    def read(self) -> Usage | None:
        """None once the container has ended. A frozen one cannot answer, and keeps its last reading."""
        with self._turn:
            if self._frozen:
                return self._latest
            usage = parse_usage((self._relay.ask("", repeatable=True) or b"").decode())
            self._latest = usage or self._latest
            return usage

    def freeze(self, *, frozen: bool) -> None:
        """It happens between two readings."""
        with self._turn:
            (self._container.pause if frozen else self._container.unpause)()
            self._frozen = frozen

    def had_oom_kill(self) -> bool:
        """By the last reading and the container's last reload, so that a starved container keeps nobody waiting."""
        state = self._container.attrs["State"]
        counted = state["ExitCode"] == _AFTER_OOM_KILL or (self._latest and self._latest.oom_kills)
        return bool(counted or state["OOMKilled"])  # the engine's word is for a kill that took the shell too

    def close(self) -> None:
        self._relay.close()
