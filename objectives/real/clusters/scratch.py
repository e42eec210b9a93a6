"""The folder of a running trial, and the removal of what a killed tuner left.

Its owner holds a lock in the folder for as long as the trial lives. Containers and processes name the folder, so a
free lock proves that they are abandoned. A process id would not: it is used again, and differs between containers.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from objectives.locks import locked

EXCHANGE = "exchange"
_OWNER = f"{EXCHANGE}/owner.lock"  # jobmanager.sh watches it too
# Stays for as long as the trial may have containers, which only a run with a Docker engine can remove.
HAS_CONTAINERS = "has-containers"


@contextmanager
def owned_folder(scratch: Path) -> Iterator[Path]:
    scratch.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        with locked(_gate(scratch)):
            folder = Path(tempfile.mkdtemp(dir=scratch))
            (folder / EXCHANGE).mkdir()
            held.enter_context(locked(folder / _OWNER))
        try:
            (folder / _OWNER).chmod(0o644)
            yield folder
        finally:
            if not (folder / HAS_CONTAINERS).exists():
                shutil.rmtree(folder, ignore_errors=True)  # a later sweep takes what is left


def sweep(
    scratch: Path, elsewhere: Iterable[Path] = (), remove_containers: Callable[[Path], bool] | None = None
) -> int:
    """Removes the abandoned trials in `scratch` and among the folders `elsewhere`, and counts them.

    A trial whose containers are not gone keeps its folder, so that the next sweep tries again.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    removed = 0
    with locked(_gate(scratch)):
        for folder in {*scratch.iterdir(), *elsewhere}:
            with suppress(PermissionError):  # another user's
                if not _abandoned(folder, ours=folder.parent == scratch):
                    continue
                _kill_processes(folder)
                gone = remove_containers(folder) if remove_containers else not (folder / HAS_CONTAINERS).exists()
                if not gone:
                    continue
                shutil.rmtree(folder, ignore_errors=True)
                removed += 1
    return removed


def _gate(scratch: Path) -> Path:
    """Keeps a sweep from seeing a folder that is made but not yet locked."""
    return scratch.with_suffix(".lock")


def _abandoned(folder: Path, *, ours: bool) -> bool:
    if not (folder / _OWNER).exists():
        return ours
    with locked(folder / _OWNER, shared=True, wait=False) as free:
        return free


def _kill_processes(folder: Path) -> None:
    found = [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("FLINK_TUNER_EXCHANGE") == str(folder / EXCHANGE)
    ]
    for process in found:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(found, timeout=3)
