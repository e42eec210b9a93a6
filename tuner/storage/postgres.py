"""The locks of PostgreSQL are advisory locks, on the one connection that Optuna also writes through.

A lock ends with its connection, so a write that follows `take` lands while the lock is held, or not at all.
"""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import sqlalchemy
from optuna.storages import RDBStorage
from sqlalchemy.exc import SQLAlchemyError

# The server ends a connection that has been silent for so long, by its own clock. A worker speaks far more often.
SILENCE_S = 90
# The server ends a wait for a row before the client takes it for frozen, so the worker keeps its locks and retries.
_LOCK_WAIT_S = 10
_TABLES_LOCK = 0x666C696E6B  # any number that other users of the database are unlikely to take
_NOTE = "claim:place-"
# A server that vanishes sends no refusal, and TCP alone would wait for a quarter of an hour.
_CONNECT_ARGS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 3, "tcp_user_timeout": 20_000}
_HOLDER = """
    FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = :key
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class Postgres:
    def __init__(self, url: sqlalchemy.URL) -> None:
        self._engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=_CONNECT_ARGS)
        if self._engine.driver == "psycopg":
            sqlalchemy.event.listen(self._engine, "do_connect", _connect_watched)
        self._held: dict[str, str] = {}
        self._open()
        # Without `pool_pre_ping`, which could put another connection between a lock and its write.
        self.engine_settings: dict[str, Any] = {"poolclass": sqlalchemy.StaticPool, "creator": lambda: self._raw}

    def _open(self) -> None:
        self._held.clear()
        self._connection = self._engine.connect()
        self._raw = self._connection.connection.dbapi_connection
        limits = {
            "idle_session_timeout": f"{SILENCE_S}s",
            "idle_in_transaction_session_timeout": f"{SILENCE_S}s",
            "lock_timeout": f"{_LOCK_WAIT_S}s",
            # Before version 14 there is no idle_session_timeout, and only these find a machine that has vanished.
            "tcp_keepalives_idle": "60",
            "tcp_keepalives_interval": "10",
            "tcp_keepalives_count": "3",
        }
        for name, value in limits.items():
            query = "SELECT set_config(name, :value, false) FROM pg_settings WHERE name = :name"
            self._value(query, name=name, value=value)

    def _value(self, query: str, **values: object) -> Any:
        with self._connection.begin():
            return self._connection.scalar(sqlalchemy.text(query), values)

    @contextmanager
    def creating_tables(self) -> Iterator[None]:
        with self._engine.begin() as connection:
            # To wait in the server would look like its silence.
            while not connection.scalar(sqlalchemy.select(sqlalchemy.func.pg_try_advisory_xact_lock(_TABLES_LOCK))):
                time.sleep(0.1)
            yield

    def connect(self) -> bool:
        if lost := not self._answers():
            self._close()
            self._open()
        return lost

    def _answers(self) -> bool:
        # SQLAlchemy would replace an invalidated connection unnoticed.
        if self._connection.closed or self._connection.invalidated:
            return False
        try:
            return bool(self._value("SELECT true"))
        except SQLAlchemyError:
            return False

    def _close(self) -> None:
        self._held.clear()
        if not self._connection.closed:
            self._connection.invalidate()
            self._connection.close()

    def take(self, lock: str, holder: str) -> bool:
        if lock not in self._held and self._value("SELECT pg_try_advisory_lock(:key)", key=_key(lock)):
            self._held[lock] = holder
        return self._held.get(lock) == holder

    def release(self, lock: str, holder: str) -> None:
        if self._held.get(lock) == holder:
            del self._held[lock]
            try:
                if not (self._answers() and self._value("SELECT pg_advisory_unlock(:key)", key=_key(lock))):
                    self._close()
            except SQLAlchemyError:
                self._close()

    def is_held(self, lock: str) -> bool:
        return bool(self._value(f"SELECT count(*) {_HOLDER}", key=_key(lock)))

    def last_heard(self, lock: str) -> object:
        return None if lock in self._held else self._value(f"SELECT state_change {_HOLDER}", key=_key(lock))

    def post(self, storage: RDBStorage, study_id: int, place: int, note: Mapping[str, Any]) -> None:
        storage.set_study_user_attr(study_id, f"{_NOTE}{place}", note)

    def notes(self, storage: RDBStorage, study_id: int) -> dict[int, Any]:
        attributes = storage.get_study_user_attrs(study_id).items()
        return {int(key.removeprefix(_NOTE)): note for key, note in attributes if key.startswith(_NOTE)}


def _connect_watched(_dialect: object, _record: object, args: list[Any], options: dict[str, Any]) -> object:
    from tuner.storage.watched_connection import WatchedConnection  # with SQLite, psycopg is never imported

    return WatchedConnection.connect(*args, **options)


def _key(lock: str) -> int:
    """PostgreSQL names a lock by a signed number of 64 bits. This one is never negative."""
    return int.from_bytes(hashlib.sha256(f"flink-tuner {lock}".encode()).digest()[:8]) >> 1
