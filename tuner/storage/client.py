"""The way to Optuna's storage. It outlasts a restart of the database."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from objectives.errors import MachineError
from tuner.storage.home import sqlite_file, sqlite_url
from tuner.storage.snapshot import Snapshot

# Optuna and SQLAlchemy are imported only when the snapshot has no answer.
if TYPE_CHECKING:
    from optuna.storages import RDBStorage

    from tuner.storage.connection import Connection
    from tuner.storage.database import Database

T = TypeVar("T")
STORAGE = "FLINK_TUNER_STORAGE"
PATIENCE_S = 300.0
# The latest ones of a job, which are those that `show` and `apply` usually read.
_STUDIES_IN_A_SNAPSHOT = 3


class StorageClient:
    def __init__(
        self,
        home: Path,
        url: str | None,
        on_notice: Callable[[str], None] = lambda _: None,
        deadline_s: float = math.inf,
        *,
        for_reading: bool = False,
    ) -> None:
        """With `for_reading`, a SQLite file is opened only if it has changed since its snapshot was taken."""
        self.home, self.notice, self._deadline_s = home, on_notice, deadline_s
        self.exclusively = threading.RLock()  # the threads of a worker share one connection
        self._down_since: float | None = None
        self._url = url or os.environ.get(STORAGE) or sqlite_url(home / "studies.db")
        file = sqlite_file(self._url)
        self._snapshot = cast("RDBStorage", Snapshot(file, home, lambda: self._connection.storage)) if file else None
        self._reads_from = self._snapshot if for_reading else None
        if self._reads_from is None:
            self._connection  # noqa: B018  (a bad address is refused before any work is done)

    def another(self) -> "StorageClient":
        """With a connection, and so with locks, of its own."""
        return StorageClient(self.home, self._url, self.notice, self._deadline_s)

    @cached_property
    def _connection(self) -> "Connection":
        from tuner.storage.connection import Connection

        return Connection(self._url, self.home)

    @property
    def database(self) -> "Database":
        return self._connection.database

    def ask(self, action: Callable[["RDBStorage"], T], *, patient: bool = True) -> T:
        """`action` may run again after it took effect, if only the answer was lost."""
        patient = patient and not isinstance(sys.exception(), KeyboardInterrupt)
        while True:
            try:
                with self.exclusively:
                    answer = self._connection.attempt(action) if self._reads_from is None else action(self._reads_from)
            except _failures():
                now, patient = time.monotonic(), patient and self._connection.is_to_a_server
                if patient and self._down_since is None:
                    self._down_since = now
                    self.notice(f"The study storage does not answer. Waiting up to {PATIENCE_S:.0f} s for it.")
                if not patient or now > min((self._down_since or now) + PATIENCE_S, self._deadline_s):
                    raise MachineError(
                        "The study storage cannot be read or written. Check the database and the disk's free space,"
                        " then run again: finished trials are kept."
                    ) from None
                time.sleep(1)
            else:
                self._down_since = None
                return answer

    def take_snapshot(self, job: str) -> None:
        """After a run, so that the first `show` of the job is as quick as the next."""
        if self._snapshot is not None:
            with self.exclusively, suppress(*_failures()):
                names = [each.study_name for each in self._snapshot.get_all_studies()]
                for name in [each for each in names if each.startswith(f"{job}/")][-_STUDIES_IN_A_SNAPSHOT:]:
                    self._snapshot.get_all_trials(self._snapshot.get_study_id_from_name(name))


def _failures() -> tuple[type[Exception], ...]:
    from tuner.storage.connection import FAILURES

    return FAILURES
