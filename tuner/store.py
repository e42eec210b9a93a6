"""Where state lives, and the record of studies in it."""

import os
from pathlib import Path

import optuna
from optuna.storages import RDBStorage
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from flink_config.errors import InputError
from objectives.errors import MachineError


def open_storage(home: Path, url: str | None) -> RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        return RDBStorage(url or f"sqlite:///{os.fspath(home / 'studies.db')}")
    # None of these messages repeats the address, which may hold a password.
    except (ArgumentError, ValueError):
        raise InputError(
            "this is not a database URL; write it like postgresql://user@host/db", key="--storage"
        ) from None
    except ImportError:
        raise MachineError("The database's driver is missing. For PostgreSQL: pip install psycopg") from None
    except SQLAlchemyError:
        raise MachineError("The study storage cannot be opened. Check --storage, or FLINK_TUNER_HOME.") from None
