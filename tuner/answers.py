"""Reads a study's result from the storage, in the light of the job's other studies."""

from objectives.runner import RunnerName
from tuner.result import Result, conclude
from tuner.storage.catalogue import latest_study, standing_of
from tuner.storage.ledger import Ledger
from tuner.storage.store import Store
from tuner.storage.stored import Stored


def result_of(ledger: Ledger) -> Result:
    study = ledger.read()
    return conclude(study, ledger.refresh(), standing_of(ledger.store, study.job))


def latest_result(store: Store, name: str, runner: RunnerName | None) -> tuple[Stored, Result]:
    study, entries = latest_study(store, name, runner)
    return study, conclude(study, entries, standing_of(store, study.job, runner))
