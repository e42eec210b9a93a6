"""Reads a study's result from the storage, in the light of the job's other studies."""

from objectives.runner import RunnerName
from tuner.records.context import Context
from tuner.records.study_record import Stored
from tuner.result.conclusion import Result, conclude
from tuner.result.standing import Standing, standing
from tuner.storage.catalogue import latest_study, studies_of
from tuner.storage.client import Store
from tuner.storage.study_handle import Ledger


def result_of(ledger: Ledger) -> Result:
    study = ledger.read()
    return conclude(study, ledger.refresh(), standing_of(ledger.store, study.job))


def latest_result(store: Store, name: str, runner: RunnerName | None) -> tuple[Stored, Result]:
    study, entries = latest_study(store, name, runner)
    return study, conclude(study, entries, standing_of(store, study.job, runner))


def standing_of(store: Store, job: str, runner: RunnerName | None = None) -> Standing:
    return standing(studies_of(store, job), runner)


def standing_result(store: Store, name: str, runner: RunnerName | None) -> tuple[Context, Result]:
    """The latest result, or that of the study whose advice stands in its place."""
    study, result = latest_result(store, name, runner)
    if result.standing_study:
        ledger = Ledger(store, result.standing_study)
        study, result = ledger.read(), result_of(ledger)
        result.notes.insert(0, "A newer study is not confirmed, so the standing recommendation is used.")
    assert study.context
    return study.context, result
