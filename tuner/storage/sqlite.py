"""The locks of a SQLite database are the kernel's, on files in a folder beside it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from optuna.storages import RDBStorage

from objectives.locks import locked


class Sqlite:
    def __init__(self, file: Path) -> None:
        # Beside the file itself, because workers with different homes can share it.
        self._file = file.resolve()
        self._folder = self._file.with_name(f"{self._file.name}-locks")
        self._held: dict[str, tuple[str, ExitStack]] = {}
        self.engine_settings: dict[str, Any] = {"connect_args": {"timeout": 60}}

    @contextmanager
    def creating_tables(self) -> Iterator[None]:
        with ExitStack() as held:
            # Where no lock can be made no table can either, and what exists can still be read.
            with suppress(OSError):
                held.enter_context(locked(self._path("tables")))
            yield

    def connect(self) -> bool:
        """A file has no connection to lose."""
        return False

    def take(self, lock: str, holder: str) -> bool:
        if lock not in self._held:
            with ExitStack() as held:
                if not held.enter_context(locked(self._path(lock), wait=False)):
                    return False
                self._held[lock] = holder, held.pop_all()
        return self._held[lock][0] == holder

    def release(self, lock: str, holder: str) -> None:
        if lock in self._held and self._held[lock][0] == holder:
            self._held.pop(lock)[1].close()

    def is_held(self, lock: str) -> bool:
        with locked(self._path(lock), shared=True, wait=False) as free:
            return not free

    def last_heard(self, lock: str) -> None:
        """The kernel frees a lock at the moment that its process dies."""

    def post(self, storage: RDBStorage, study_id: int, place: int, note: Mapping[str, Any]) -> None:
        """In a file, since a commit would cost more than a predicted trial does."""
        draft = self._path(f"{study_id}-{place}.draft")
        draft.write_text(json.dumps(note), encoding="utf-8")
        draft.replace(draft.with_suffix(".json"))

    def notes(self, storage: RDBStorage, study_id: int) -> dict[int, Any]:
        notes = {}
        for file in self._folder.glob(f"{study_id}-*.json"):
            with suppress(ValueError):  # a power cut can leave it empty
                notes[int(file.stem.partition("-")[2])] = json.loads(file.read_bytes())
        return notes

    def _path(self, name: str) -> Path:
        self._folder.mkdir(exist_ok=True)
        return self._folder / name
