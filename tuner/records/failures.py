"""A failure of a setting, which counts beyond the run or the contest in which it was seen."""

from collections.abc import Iterator

from pydantic import BaseModel

from objectives.measurement import DEATHS, Measurement, Outcome
from tuner.records.confirmation import Confirmation
from tuner.records.machine_speed import died
from tuner.records.setting import Setting

_REFUTING = {
    "infeasible": "failed its reruns",
    "failed_soak": "failed its soak",
    "climbing": "had climbing memory in a soak",
}


class Failure(BaseModel):
    setting: Setting
    outcome: Outcome  # `ok` where the run only missed a requirement, or where several runs make up the failure
    what: str  # completes "The setting ..."
    at_s: float

    @classmethod
    def of(cls, setting: Setting, m: Measurement, where: str, at_s: float) -> "Failure":
        what = f"missed the required {' and '.join(m.missed)}" if m.outcome == "ok" else f"ended in {m.outcome}"
        return cls(setting=setting, outcome=m.outcome, what=f"{what} in {where}", at_s=at_s)

    @property
    def is_death(self) -> bool:
        return self.outcome in DEATHS


def failures_in(confirmation: Confirmation, at_s: float) -> Iterator[Failure]:
    """Of its finalists and of the standing advice, on either side of any contest."""
    for contest in confirmation.contests:
        rival = confirmation.rival_in(contest)
        runs: list[tuple[Setting, Measurement, str]] = [(contest.finalist, m, "a rerun") for m in contest.finalist_runs]
        runs += [(contest.finalist, contest.soak, "a soak")] if contest.soak else []
        runs += [(rival, m, "a rerun") for m in contest.rival_runs] if rival else []
        yield from (Failure.of(setting, m, where, at_s) for setting, m, where in runs if died(m))
        if contest.ruling in _REFUTING:
            yield Failure(setting=contest.finalist, outcome="ok", what=_REFUTING[contest.ruling], at_s=at_s)
        if rival and contest.rival_is_unsafe:
            yield Failure(setting=rival, outcome="ok", what=_REFUTING["infeasible"], at_s=at_s)
