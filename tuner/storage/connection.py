"""Opens Optuna's storage together with its database's locks."""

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
from tuner.storage.database import Database
from tuner.storage.postgres import Postgres
from tuner.storage.sqlite import Sqlite

T = TypeVar("T")
FAILURES = (SQLAlchemyError, StorageInternalError)


class Connection:
    """No message repeats the address, which may hold a password."""

    def __init__(self, url: str, home: Path) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            self.database = _database(sqlalchemy.make_url(url), home)
            with self.database.creating_tables():
                self.storage = RDBStorage(url, engine_kwargs=self.database.engine_settings)
        except (ArgumentError, ValueError):
            message = "this is not a database URL; write it like postgresql://user@host/db"
            raise InputError(message, key="--storage") from None
        except ImportError:
            raise MachineError("The database's driver is missing. Start the URL with postgresql:// instead.") from None
        except FAILURES:
            raise MachineError("The study storage cannot be opened. Check --storage, or FLINK_TUNER_HOME.") from None
        self.is_to_a_server = isinstance(self.database, Postgres)

    def attempt(self, action: Callable[[RDBStorage], T]) -> T:
        if self.database.connect():
            # Optuna lets go of the old connection when it finds it closed.
            with suppress(*FAILURES, KeyError):
                self.storage.get_study_name_from_id(0)
        return action(self.storage)


def _database(url: sqlalchemy.URL, home: Path) -> Database:
    if url.get_backend_name() == "postgresql":
        return Postgres(url)
    if url.get_backend_name() == "sqlite":
        return Sqlite(Path(url.database.removeprefix("file:")) if url.database else home / "studies.db")
    raise InputError("studies can be kept in SQLite or PostgreSQL only", key="--storage")
