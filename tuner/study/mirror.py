"""Keeps MLflow up with a study, one worker at a time. MLflow's failure never costs a trial."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from objectives.errors import MachineError, OutOfTime
from tuner.records.study_record import StudyRecord
from tuner.result.standing import standing
from tuner.storage.catalogue import studies_of
from tuner.storage.claims import Claims
from tuner.storage.client import StorageClient
from tuner.storage.study_handle import StudyHandle
from tuner.study.answers import result_of, standing_of
from tuner.tracking.failures import explain
from tuner.tracking.tracker import Tracker

# Of a pod's 30 s of grace, what is left after the containers are removed.
_LEAST_S = 13.0
_REST_AFTER_FAILURE_S = 120.0


class Mirror:
    def __init__(self, handle: StudyHandle, claims: Claims, on_notice: Callable[[str], None]) -> None:
        self._handle, self._claims, self._on_notice = handle, claims, on_notice
        self._resting_until_s = 0.0
        self._told: str | None = None

    def trials(self) -> None:
        if time.monotonic() >= self._resting_until_s:
            self._write(lambda tracker: tracker.log_trials(self._handle.refresh()), wait=False)

    def result(self, *, finished: bool, until_s: float) -> None:
        """What is not written by `until_s`, on the monotonic clock, or a moment later, is left to the next run."""

        def log(tracker: Tracker) -> None:
            result = result_of(self._handle)
            tracker.log_result(result, finished=finished)
            tracker.log_history(standing_of(self._handle.store, result.name).history)
            self._handle.write("mirrored_s", time.time())

        if math.isinf(until_s):
            self._write(log, wait=True)
            return
        left_s = until_s - time.monotonic()
        thread = threading.Thread(target=lambda: self._write(log, wait=left_s > 0), daemon=True)
        thread.start()
        thread.join(max(0, left_s) + _LEAST_S)

    def _write(self, action: Callable[[Tracker], None], *, wait: bool) -> None:
        with suppress(OutOfTime, MachineError), self._claims.alone("mlflow", (lambda: None) if wait else None) as alone:
            stored = self._handle.read()
            if not (alone and stored.context):
                return
            try:
                tracker = Tracker(self._handle.store.home, stored.context, stored.name)
                if tracker.run_id != stored.mlflow_run_id:
                    self._handle.write("mlflow_run_id", tracker.run_id)
                action(tracker)
                self._told = None
            except MachineError:
                raise
            except Exception as error:
                self._resting_until_s = time.monotonic() + _REST_AFTER_FAILURE_S
                if (notice := explain(error)) != self._told:
                    self._on_notice(notice)
                self._told = notice


def catch_up(
    store: StorageClient, job: str, deadline_s: float, on_notice: Callable[[str], None], *, even_last: bool = False
) -> None:
    """Logs the job's studies that ended while MLflow was away, or whose advice has been withdrawn since."""
    studies = studies_of(store, job)
    advice = standing(studies)

    def is_behind(study: StudyRecord) -> bool:
        if study.summary is None:
            return False
        failure = advice.withdrawal(study, study.confirmed)
        return bool(study.attributes.get("mirrored_s", 0) < max(study.summary.ran_s, failure.at_s if failure else 0))

    behind = list(filter(is_behind, studies))
    if behind and behind[-1] is studies[-1] and not even_last:  # it has just been tried, so MLflow is still away
        return
    for study in behind:
        if time.monotonic() < deadline_s:
            with Claims(handle := StudyHandle(store, study.name), deadline_s) as claims:
                Mirror(handle, claims, on_notice).result(finished=True, until_s=deadline_s)
