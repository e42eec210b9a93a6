"""Finds a job's studies, and what they have recommended."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from flink_config.errors import InputError
from objectives.runner import RunnerName
from tuner.confirmation.records import REFUTING, Confirmation, Contest
from tuner.record import Entry
from tuner.storage.ledger import Ledger
from tuner.storage.store import Store
from tuner.storage.stored import Stored


def all_jobs(store: Store) -> dict[str, list[Stored]]:
    """The studies of each job, the one that ran last at the end."""
    jobs = defaultdict(list)
    for study in store.ask(lambda storage: storage.get_all_studies()):
        if "context" in study.user_attrs:
            jobs[study.study_name.partition("/")[0]].append(Stored(study.study_name, study.user_attrs))
    return {name: sorted(each, key=lambda s: s.attributes["context"]["updated_s"]) for name, each in jobs.items()}


def studies_of(store: Store, job: str, runner: RunnerName | None = None) -> list[Stored]:
    return [each for each in all_jobs(store).get(job, ()) if runner in (None, each.runner)]


def generations(studies: Sequence[Stored], name: str) -> int:
    """How many studies the set-up `name` has."""
    return sum(each.name == name or each.name.startswith(f"{name}/") for each in studies)


def generation(studies: Sequence[Stored], name: str, *, new: bool = False) -> str:
    """The latest study of the set-up `name`, or a new one. One set-up has several where the job behaved otherwise."""
    count = generations(studies, name) + new
    return f"{name}/{count}" if count > 1 else name


def latest_study(store: Store, name: str, runner: RunnerName | None) -> tuple[Stored, list[Entry]]:
    name = unicodedata.normalize("NFC", name)
    for study in reversed(studies_of(store, name, runner)):
        if entries := Ledger(store, study.name).entries:
            return study, entries
    others = sorted(all_jobs(store).keys() - {name})
    step = f"The store has: {', '.join(others[:20])}." if others else "Start one with: flink-tuner run EXPERIMENT"
    raise InputError(f"No {runner + ' ' if runner else ''}study of {name!r} has a finished trial. {step}")


def earlier_trials(store: Store, studies: Sequence[Stored], name: str) -> list[Entry]:
    """Of the last other study of the job that measured enough to learn from."""
    for study in reversed(studies):
        if study.name != name and study.runner != "surrogate":
            entries = Ledger(store, study.name).entries
            if sum(entry.outcome == "ok" for entry in entries) > 3:
                return entries
    return []


@dataclass(frozen=True)
class Decision:
    """What a confirmation made of the job's advice. Only `change` has a winner."""

    study: Stored
    confirmation: Confirmation
    at_s: float
    winner: Contest | None


def decisions(studies: Sequence[Stored]) -> list[Decision]:
    """Each time that the job's advice changed, oldest first. The last one stands."""
    found = [
        Decision(study, each, each.finished_s, each.winner if each.verdict == "change" else None)
        for study in studies
        if not (study.context and study.context.stand_in)  # what won on a stand-in is no advice for the job
        for each in study.confirmations
        if each.finished_s
    ]
    history: list[Decision] = []
    for decision in sorted(found, key=lambda each: each.at_s):
        last, new = history[-1].winner if history else None, decision.winner
        refuted = (each.finalist for each in decision.confirmation.contests if each.ruling in REFUTING)
        if decision.confirmation.verdict == "unconfirmed" and not (
            last and any(map(last.finalist.same_advice, refuted))
        ):
            continue
        if history and (last.finalist.same_advice(new.finalist) if last and new else last is new):
            # The same advice, on newer evidence.
            decision = Decision(decision.study, decision.confirmation, history.pop().at_s, new)
        history.append(decision)
    return history
