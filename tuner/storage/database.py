"""What flink-tuner needs of a database beyond Optuna's tables: locks that end with their holder."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from optuna.storages import RDBStorage


class Database(Protocol):
    """`StorageClient.ask` serialises the calls. A `holder` tells apart those who take locks within one process."""

    engine_settings: dict[str, Any]  # for Optuna's engine

    def creating_tables(self) -> AbstractContextManager[None]:
        """Keeps workers that start together from all creating Optuna's tables."""

    def connect(self) -> bool:
        """Replaces a connection that was lost, and says whether it did. Its locks were lost with it."""

    def take(self, lock: str, holder: str) -> bool:
        """Whether `holder` has the lock now, be it anew or still. It never waits."""

    def release(self, lock: str, holder: str) -> None:
        """Does nothing if `holder` does not have the lock, and never fails."""

    def is_held(self, lock: str) -> bool: ...

    def last_heard(self, lock: str) -> object:
        """A value that changes whenever the lock's holder shows that it lives. None if there is no doubt to settle."""

    def post(self, storage: RDBStorage, study_id: int, place: int, note: Mapping[str, Any]) -> None:
        """Replaces the note at one of a study's numbered places, for the other workers to read."""

    def notes(self, storage: RDBStorage, study_id: int) -> dict[int, Any]:
        """The note at each of a study's places."""
