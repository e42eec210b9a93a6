"""Where a job's trials run."""

import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from flink_config.sizes import human_size
from objectives.errors import MachineError
from objectives.real.launch import Launcher
from search_spaces.container import Container


class Site(Protocol):
    @property
    def identity(self) -> str:
        """Names the Flink that runs there."""

    @property
    def launcher(self) -> Launcher: ...

    def state_folder(self) -> Path:
        """On this machine. It holds the built state, or says where that is."""

    def require_room(self, wanted: Container) -> None: ...

    def may_hold(self, memory_bytes: int, disk_bytes: float) -> bool:
        """Whether two trials that need so much together are worth starting side by side."""

    def one_machine(self) -> AbstractContextManager[None]:
        """All that is launched meanwhile runs on the same machine."""


@dataclass(frozen=True)
class ThisMachine:
    identity: str
    launcher: Launcher
    home: Path
    cpus: int
    memory_bytes: int

    def state_folder(self) -> Path:
        return self.home / "state"

    def require_room(self, wanted: Container) -> None:
        if wanted.cpus > self.cpus or wanted.memory_bytes > self.memory_bytes:
            raise MachineError(
                f"The container needs {wanted.cpus:g} CPUs and {human_size(wanted.memory_bytes)}, and this machine has"
                f" {self.cpus} and {human_size(self.memory_bytes)}. Use --runner kubernetes or a larger machine,"
                " or a smaller container with container.scaled_from."
            )

    def may_hold(self, memory_bytes: int, disk_bytes: float) -> bool:
        self.home.mkdir(parents=True, exist_ok=True)
        return memory_bytes <= self.memory_bytes and disk_bytes <= shutil.disk_usage(self.home).free

    def one_machine(self) -> AbstractContextManager[None]:
        return nullcontext()
