"""One JobManager and one TaskManager that live for one trial."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from objectives.real.clusters.exchange import Exchange
from objectives.real.clusters.machine import MachineLoad, this_load, this_speed

Ending = Literal["oom_killed", "exited"]


class Kept(NamedTuple):
    """A savepoint that stays where trials run."""

    address: str  # for Flink to restore it from
    size_bytes: int


class Cluster(ABC):
    """Paths given as `str` are as Flink sees them; a `Path` is on this machine."""

    exchange: Exchange
    exchange_path: str
    work: str  # checkpoints, and RocksDB's files in a folder under it
    addresses: Mapping[str, str]  # Flink options

    @abstractmethod
    def share(self, path: Path) -> str:
        """Makes a file or folder readable for Flink. Call it before `start`."""

    @abstractmethod
    def start(self, jars: Sequence[Path], job_arguments: Sequence[str]) -> bool:
        """Starts both processes with `jars` on their class path, and does not wait. False if one has already ended."""

    @abstractmethod
    def rest(self, path: str, body: object = None) -> Any:
        """GET, or POST with a body. None while the JobManager has no answer."""

    @abstractmethod
    def memory(self) -> tuple[int, int | None] | None:
        """Non-reclaimable and page cache bytes of all TaskManager processes. None once they are gone."""

    @abstractmethod
    def room_bytes(self) -> int | None:
        """What the TaskManager and its page cache may take together. None where the cache has no limit."""

    @abstractmethod
    def limit_memory(self, limit_bytes: int) -> None:
        """Moves the limit of the running TaskManager and its page cache, where there is one."""

    @abstractmethod
    def freeze(self, *, frozen: bool) -> None:
        """Stops all threads of the TaskManager, or lets them go on. It does nothing once the TaskManager is gone."""

    @abstractmethod
    def free_disk_bytes(self) -> int | None:
        """Under `work`. None where it cannot be read."""

    @abstractmethod
    def cpu_s(self) -> float | None:
        """The CPU time that the TaskManager has used. None once it is gone."""

    @abstractmethod
    def ending(self) -> Ending | None:
        """None while all processes live."""

    @abstractmethod
    def logs(self) -> str:
        """The end of both logs. They may hold secrets."""

    @abstractmethod
    def read(self, name_pattern: str) -> str:
        """The text of all files under `work` whose name matches."""

    @abstractmethod
    def keep(self, savepoint: str, destination: Path) -> Kept | None:
        """Saves the files of a flat folder for later trials: in `destination`, unless it says where else."""

    @abstractmethod
    def close(self) -> None:
        """Removes all that `start` made, however far it got."""

    @property
    def rocksdb_path(self) -> str:
        return f"{self.work}/local"

    def machine_speed(self) -> float:
        return this_speed()

    def machine_load(self) -> MachineLoad:
        return this_load()
