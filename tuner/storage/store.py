"""The connection to Optuna's storage. It outlasts a restart of the database."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import optuna
import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from flink_config.errors import InputError
from objectives.errors import MachineError
from tuner.home import sqlite_url
from tuner.storage.database import Database
from tuner.storage.postgres import Postgres
from tuner.storage.sqlite import Sqlite

T = TypeVar("T")
STORAGE = "FLINK_TUNER_STORAGE"
PATIENCE_S = 300.0


class Store:
    """No message repeats the address, which may hold a password."""

    def __init__(
        self,
        home: Path,
        url: str | None,
        on_notice: Callable[[str], None] = lambda _: None,
        deadline_s: float = math.inf,
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.home, self.notice, self._deadline_s = home, on_notice, deadline_s
        self._down_since: float | None = None
        self.exclusively = threading.RLock()  # the threads of a worker share one connection
        url = url or os.environ.get(STORAGE) or sqlite_url(home / "studies.db")
        try:
            self.database = _database(sqlalchemy.make_url(url), home)
            with self.database.creating_tables():
                self._storage = RDBStorage(url, engine_kwargs=self.database.engine_settings)
        except (ArgumentError, ValueError):
            message = "this is not a database URL; write it like postgresql://user@host/db"
            raise InputError(message, key="--storage") from None
        except ImportError:
            raise MachineError("The database's driver is missing. Start the URL with postgresql:// instead.") from None
        except (SQLAlchemyError, StorageInternalError):
            raise MachineError("The study storage cannot be opened. Check --storage, or FLINK_TUNER_HOME.") from None

    def ask(self, action: Callable[[RDBStorage], T], *, patient: bool = True) -> T:
        """`action` may run again after it took effect, if only the answer was lost."""
        patient = patient and isinstance(self.database, Postgres) and not isinstance(sys.exception(), KeyboardInterrupt)
        while True:
            try:
                answer = self._attempt(action)
            except (SQLAlchemyError, StorageInternalError):
                now = time.monotonic()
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

    def _attempt(self, action: Callable[[RDBStorage], T]) -> T:
        with self.exclusively:
            if self.database.connect():
                # Optuna lets go of the old connection when it finds it closed.
                with suppress(SQLAlchemyError, StorageInternalError, KeyError):
                    self._storage.get_study_name_from_id(0)
            return action(self._storage)


def _database(url: sqlalchemy.URL, home: Path) -> Database:
    if url.get_backend_name() == "postgresql":
        return Postgres(url)
    if url.get_backend_name() == "sqlite":
        return Sqlite(Path(url.database.removeprefix("file:")) if url.database else home / "studies.db")
    raise InputError("studies can be kept in SQLite or PostgreSQL only", key="--storage")
