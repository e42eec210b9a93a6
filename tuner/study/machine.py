"""The machine on which this worker runs its trials."""

import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from objectives.locks import locked, read_if_held

MACHINE_LOCK = "FLINK_TUNER_MACHINE_LOCK"
_HOLDER = "holder-"


def host() -> str:
    return socket.gethostname()


@contextmanager
def machine_to_itself(
    purpose: str, before_waiting: Callable[[], object], on_wait: Callable[[str | None], None]
) -> Iterator[None]:
    """Waits until no other run measures here, whatever its user or home folder.

    Those who wait for this run are told its `purpose`. `on_wait` gets the holder, if that has named itself.
    """
    # Not the temporary folder of the environment, which differs between cron and a shell.
    folder = Path(os.environ.get(MACHINE_LOCK) or "/tmp/flink-tuner.lock")
    if not folder.exists():
        folder.mkdir(exist_ok=True)
        folder.chmod(0o1777)  # every user's runs name themselves in it
    with ExitStack() as held:
        if not held.enter_context(locked(folder, wait=False)):
            before_waiting()
            if not held.enter_context(locked(folder, wait=False)):
                on_wait(_holder(folder))
                held.enter_context(locked(folder))
        with suppress(OSError):  # the folder may be closed to this user, and the lock holds all the same
            held.enter_context(_named_as_holder(folder, purpose))
        yield


def _holder(folder: Path) -> str | None:
    names = (read_if_held(file, 400) for file in folder.glob(f"{_HOLDER}*"))
    return next((name.decode(errors="replace") for name in names if name), None)


@contextmanager
def _named_as_holder(folder: Path, purpose: str) -> Iterator[None]:
    """The name counts only while its file is locked, so that of a killed run misleads nobody."""
    for stale in folder.glob(f"{_HOLDER}*"):
        with suppress(OSError):
            stale.unlink()
    # Not the command line, which may hold the storage's password.
    since = time.strftime("%Y-%m-%d %H:%M %Z")
    name = f"{purpose}, by {psutil.Process().username()} (process {os.getpid()} on {host()}), since {since}"
    with tempfile.NamedTemporaryFile(dir=folder, prefix=_HOLDER, buffering=0) as file, locked(Path(file.name)):
        os.fchmod(file.fileno(), 0o644)
        file.write(name.encode())
        yield
