"""One study in the storage, as one of its workers sees it."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from tuner.records.study_record import StudyRecord
from tuner.records.trial import DIRECTIONS, Entry, as_trial
from tuner.storage.client import StorageClient

# A study that is read from its snapshot needs no Optuna.
if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution
    from optuna.storages import RDBStorage
    from optuna.trial import FrozenTrial


class StudyHandle:
    def __init__(self, store: StorageClient, name: str) -> None:
        def study_id(storage: RDBStorage) -> int:
            with suppress(KeyError):
                return storage.get_study_id_from_name(name)
            import optuna

            optuna.create_study(storage=storage, study_name=name, directions=DIRECTIONS, load_if_exists=True)
            return storage.get_study_id_from_name(name)

        self.store, self.name, self.id = store, name, store.ask(study_id)
        self.entries: list[Entry] = []
        self.tokens: set[str] = set()
        self._trials_read = 0
        self._guards: list[tuple[int, Callable[[RDBStorage], None]]] = []
        self.read().context  # noqa: B018  (a newer format is refused before any trial is read)
        self._take(store.ask(lambda storage: storage.get_all_trials(self.id, deepcopy=False)))

    def read(self) -> StudyRecord:
        return StudyRecord(self.name, self.store.ask(lambda storage: storage.get_study_user_attrs(self.id)))

    def write(self, key: str, value: object, *, patient: bool = True) -> None:
        plain = to_jsonable_python(value)

        def write_guarded(storage: RDBStorage) -> None:
            for thread, guard in self._guards.copy():
                if thread == threading.get_ident():
                    guard(storage)
            storage.set_study_user_attr(self.id, key, plain)

        self.store.ask(write_guarded, patient=patient)

    @contextmanager
    def guarded(self, guard: Callable[[RDBStorage], None]) -> Iterator[None]:
        """`guard` runs before each `write` of this thread, on the same connection, and refuses it by raising."""
        self._guards.append(own := (threading.get_ident(), guard))
        try:
            yield
        finally:
            self._guards.remove(own)

    def refresh(self) -> list[Entry]:
        """All entries, with those that other workers have added."""
        self.store.ask(self._read_new)
        return self.entries

    def add(self, entry: Entry, distributions: dict[str, BaseDistribution]) -> Entry:
        """Stores it once, in one transaction, and gives it its number."""

        trial, repeated = as_trial(entry, distributions), False

        def add_once(storage: RDBStorage) -> None:
            nonlocal repeated
            if repeated:
                self._read_new(storage)
            repeated = True
            if entry.token not in self.tokens:
                trial_id = storage.create_new_trial(self.id, trial)
                # Unless another worker came between, there is nothing to read back.
                if trial_id == storage.get_trial_id_from_study_id_trial_number(self.id, self._trials_read):
                    self._take([trial])
                else:
                    self._read_new(storage)

        # A real trial took minutes, so it waits on the disk in case the storage stays away.
        unsaved = self._unsaved / f"{entry.token}.json"
        if (entry.miniature or entry).source == "measured":
            with suppress(OSError):
                self._unsaved.mkdir(parents=True, exist_ok=True)
                unsaved.write_text(entry.model_dump_json(), encoding="utf-8")
        self.store.ask(add_once)
        unsaved.unlink(missing_ok=True)
        return next(each for each in reversed(self.entries) if each.token == entry.token)

    def recover(self, distributions: dict[str, BaseDistribution], held_tokens: set[str]) -> None:
        """Adds the trials that an earlier run finished and could not store. A living worker stores its own."""
        for file in sorted(self._unsaved.glob("*.json")):
            if file.stem not in held_tokens:
                with suppress(ValidationError, FileNotFoundError):  # cut off while it was written, or just stored
                    entry = Entry.model_validate_json(file.read_bytes())
                    self.refresh()
                    self.add(entry, distributions)
                file.unlink(missing_ok=True)

    @property
    def _unsaved(self) -> Path:
        return self.store.home / "unsaved" / hashlib.sha256(self.name.encode()).hexdigest()[:16]

    def _read_new(self, storage: RDBStorage) -> None:
        with suppress(KeyError):
            while True:
                trial_id = storage.get_trial_id_from_study_id_trial_number(self.id, self._trials_read)
                self._take([storage.get_trial(trial_id)])

    def _take(self, trials: list[FrozenTrial]) -> None:
        for trial in trials:
            self._trials_read += 1
            stored = trial.user_attrs.get("entry")
            # Optuna repeats a write whose answer was lost.
            if stored and not (stored.get("token") and stored["token"] in self.tokens):
                self.entries.append(Entry.model_validate({**stored, "number": len(self.entries)}))
                self.tokens.add(self.entries[-1].token)
