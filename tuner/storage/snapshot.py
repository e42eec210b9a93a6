"""Optuna's last answers about a SQLite file, for as long as the file has not changed.

Importing Optuna and SQLAlchemy takes most of a second, which is longer than all the rest of `show`.
"""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optuna.storages import RDBStorage

# In SQLite's header: whether commits go to a separate log, and how many there have been.
_WRITE_VERSION, _WRITE_AHEAD, _CHANGE_COUNTER = slice(18, 19), b"\x02", slice(24, 28)


def stamp(database: Path) -> str | None:
    """It changes with every commit. None where the file does not tell.

    Call it only between transactions: closing a file ends the locks that SQLite holds on it in this process.
    """
    with suppress(OSError), database.open("rb") as file:
        header, status = file.read(_CHANGE_COUNTER.stop), os.fstat(file.fileno())
        if header[_WRITE_VERSION] != _WRITE_AHEAD:
            return f"{header[_CHANGE_COUNTER].hex()} {status.st_size} {status.st_mtime_ns}"
    return None


class Snapshot:
    """Stands in for Optuna's storage. It answers the reads below, and passes every other call on."""

    def __init__(self, database: Path, home: Path, storage: Callable[[], "RDBStorage"]) -> None:
        self._database, self._folder, self._storage = database, home / "studies.snapshot", storage
        self._known: dict[str, tuple[str, Any]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage(), name)

    def get_all_studies(self) -> list[SimpleNamespace]:
        return [SimpleNamespace(study_name=name, user_attrs=each["attrs"]) for name, each in self._studies().items()]

    def get_study_id_from_name(self, name: str) -> int:
        return int(self._studies()[name]["id"])

    def get_study_user_attrs(self, study_id: int) -> dict[str, Any]:
        return dict({each["id"]: each["attrs"] for each in self._studies().values()}[study_id])

    def get_all_trials(self, study_id: int, deepcopy: bool = False) -> list[SimpleNamespace]:
        return [SimpleNamespace(user_attrs=each) for each in self._trials(study_id)]

    def get_trial_id_from_study_id_trial_number(self, study_id: int, number: int) -> int:
        if number >= len(self._trials(study_id)):
            raise KeyError(number)
        return self._storage().get_trial_id_from_study_id_trial_number(study_id, number)

    def _studies(self) -> Any:
        def read(storage: "RDBStorage") -> object:
            return {
                each.study_name: {"id": storage.get_study_id_from_name(each.study_name), "attrs": each.user_attrs}
                for each in storage.get_all_studies()
            }

        return self._recall("studies", read)

    def _trials(self, study_id: int) -> Any:
        def read(storage: "RDBStorage") -> object:
            return [each.user_attrs for each in storage.get_all_trials(study_id, deepcopy=False)]

        return self._recall(f"trials-{study_id}", read)

    def _recall(self, name: str, read: Callable[["RDBStorage"], object]) -> Any:
        # The stamp comes first, so an answer that a commit overtook is filed under a stamp that is already past.
        if (now := stamp(self._database)) is None:
            return read(self._storage())
        if name not in self._known or self._known[name][0] != now:
            self._known[name] = self._load(name, now) or self._save(name, now, read(self._storage()))
        return self._known[name][1]

    def _load(self, name: str, now: str) -> tuple[str, Any] | None:
        with suppress(OSError, ValueError), (self._folder / name).open("rb") as file:
            if file.readline().decode().strip() == now:
                return now, json.load(file)
        return None

    def _save(self, name: str, now: str, answer: object) -> tuple[str, Any]:
        with suppress(OSError):  # a home that cannot be written is only slower to read
            self._folder.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as drafts:
                # Only its maker may read it, since others may have no right to the database.
                (draft := Path(drafts, name)).touch(0o600)
                draft.write_text(f"{now}\n{json.dumps(answer)}", encoding="utf-8")
                draft.replace(self._folder / name)
        return now, answer
