"""How the workers of a study keep out of each other's way, with nothing but the database between them.

A duty that only one worker may have is a lock. Trials run side by side, so each holds the lock of a numbered place and
posts its setting there. The database frees the locks of a worker that is gone, and the next worker reuses its place.
"""

import itertools
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Literal, Self

from optuna.storages import RDBStorage
from pydantic import BaseModel

from objectives.errors import MachineError, OutOfTime
from search_spaces.knob import Value
from tuner.storage.study_handle import StudyHandle

Duty = Literal["start", "confirmation", "mlflow"]
# Well within the silence after which PostgreSQL takes a worker for dead.
_BEAT_S = 15.0
# How many settings a place remembers of those that its workers died with.
_MOST_ABANDONED = 3


class LockLost(MachineError):
    """Another worker has taken the duty over, so this one's write was refused."""


class Claim(BaseModel):
    """A trial that is under way."""

    token: str
    key: str = ""  # of the trial's setting
    point: dict[str, Value] = {}
    # Above that of every claim that was posted when this one was made. It orders claims without a clock.
    order: int = 0


class _Note(BaseModel):
    claim: Claim | None = None
    abandoned: list[Claim] = []

    @property
    def claims(self) -> list[Claim]:
        return [*self.abandoned, self.claim] if self.claim else self.abandoned


class Claims:
    def __init__(self, handle: StudyHandle, deadline_s: float) -> None:
        self._handle, self._deadline_s = handle, deadline_s
        self._store, self._database = handle.store, handle.store.database
        self._trial: Claim | None = None
        self._place: int | None = None
        self._duties: dict[Duty, str] = {}
        self._done = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()

    def of_others(self, duty: Literal["trial"]) -> list[Claim]:
        return self._store.ask(self._survey)[0]

    def abandoned(self, duty: Literal["trial"]) -> list[Claim]:
        """Those whose worker died while it held them, the latest last."""
        return sorted(self._store.ask(self._survey)[1], key=lambda claim: claim.order)

    def _survey(self, storage: RDBStorage) -> tuple[list[Claim], list[Claim]]:
        """The claims of others that live, and the abandoned ones."""
        living: list[Claim] = []
        abandoned: list[Claim] = []
        for place, note in self._notes(storage).items():
            abandoned += note.abandoned
            if note.claim and note.claim != self._trial:
                (living if self._database.is_held(self._lock(place)) else abandoned).append(note.claim)
        return living, abandoned

    def _notes(self, storage: RDBStorage) -> dict[int, _Note]:
        notes = self._database.notes(storage, self._handle.id)
        return {place: _Note.model_validate(note) for place, note in notes.items()}

    def _lock(self, name: Duty | int) -> str:
        return f"{self._handle.id}-{name}"

    @contextmanager
    def claiming(self, duty: Literal["trial"], key: str = "", point: dict[str, Value] | None = None) -> Iterator[Claim]:
        """The caller must then check `of_others`, and leave if they stand in its way.

        Each worker posts before it reads, so of two that want the same setting at least one sees the other.
        """
        claim = self._trial = Claim(token=uuid.uuid4().hex, key=key, point=point or {})
        try:
            self._store.ask(self._post_trial)
            yield claim
        finally:
            with self._store.exclusively:
                self._trial = None
                with suppress(MachineError, OSError):  # it then counts as abandoned
                    self._store.ask(partial(self._withdraw, claim), patient=False)
                if self._place is not None:
                    self._database.release(self._lock(self._place), claim.token)
                self._place = None

    def _post_trial(self, storage: RDBStorage) -> None:
        """Also takes a place again where the connection was lost."""
        if (claim := self._trial) is None:
            return
        places = itertools.chain([] if self._place is None else [self._place], itertools.count())
        self._place = next(place for place in places if self._database.take(self._lock(place), claim.token))
        notes = self._notes(storage)
        if (last := notes.get(self._place, _Note())).claim != claim:
            claim.order = claim.order or 1 + max((c.order for each in notes.values() for c in each.claims), default=0)
            note = _Note(claim=claim, abandoned=[c for c in last.claims if c != claim][-_MOST_ABANDONED:])
            self._database.post(storage, self._handle.id, self._place, note.model_dump())

    def _withdraw(self, claim: Claim, storage: RDBStorage) -> None:
        if self._place is not None and self._database.take(self._lock(self._place), claim.token):
            last = self._notes(storage).get(self._place, _Note())
            note = _Note(abandoned=[each for each in last.claims if each != claim][-_MOST_ABANDONED:])
            self._database.post(storage, self._handle.id, self._place, note.model_dump())

    def await_sign_of_life(self, duty: Duty) -> None:
        """Ends when the worker that has the duty has shown that it lives, or has lost its lock."""

        def heard() -> object:
            return self._store.ask(lambda _: self._database.last_heard(self._lock(duty)))

        first = heard()
        while first is not None and heard() == first:
            self.pause()

    @contextmanager
    def alone(self, duty: Duty, on_wait: Callable[[], None] | None) -> Iterator[bool]:
        """Whether this worker has the duty to itself. With `on_wait` it waits for that.

        Once another worker has taken the duty over, the handle refuses this thread's writes with LockLost. A caller
        that would not wait can do without the duty, so its block just ends there.
        """
        token, may_wait = uuid.uuid4().hex, on_wait is not None
        try:
            while not self._store.ask(partial(self._take, duty, token)):
                if not may_wait:
                    yield False
                    return
                if on_wait:
                    on_wait()
                    on_wait = None
                self.pause()
            self._duties[duty] = token
            try:
                with self._handle.guarded(partial(self._keep, duty, token)):
                    yield True
            except LockLost as lost:
                if may_wait:
                    raise
                self._store.notice(str(lost))
        finally:
            with self._store.exclusively:
                if self._duties.get(duty) == token:
                    del self._duties[duty]
                self._database.release(self._lock(duty), token)

    def _take(self, duty: Duty, token: str, storage: RDBStorage) -> bool:
        if taken := self._database.take(self._lock(duty), token):
            storage.set_study_user_attr(self._handle.id, f"claim:{duty}", {"token": token})
        return taken

    def _keep(self, duty: Duty, token: str, storage: RDBStorage) -> None:
        """A lock that ended with its connection is taken again, but only if no other worker has had it since."""
        held = self._database.take(self._lock(duty), token)
        if not (held and storage.get_study_user_attrs(self._handle.id)[f"claim:{duty}"]["token"] == token):
            self._database.release(self._lock(duty), token)
            raise LockLost(
                "This worker lost touch with the study storage, and another one took over its work."
                " Its late result was not stored. `show` has the other's."
            )

    def pause(self) -> None:
        """Uneven, so that two workers that stepped back together do not meet again."""
        if time.monotonic() > self._deadline_s:
            raise OutOfTime
        time.sleep(random.uniform(0.05, 1))

    def _beat(self) -> None:
        def keep_all(storage: RDBStorage) -> None:
            self._post_trial(storage)
            for duty, token in self._duties.copy().items():
                with suppress(LockLost):  # its next write is refused
                    self._keep(duty, token, storage)

        while not self._done.wait(_BEAT_S):
            with suppress(MachineError, OSError):
                self._store.ask(keep_all, patient=False)
