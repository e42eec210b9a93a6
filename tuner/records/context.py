"""What a study keeps of itself. A result can be rebuilt from the storage alone."""

from typing import Literal

from pydantic import BaseModel

from objectives.requirements import Requirements
from objectives.runner import RunnerName
from search_spaces.container import Container
from tuner.experiment.schema import Preference
from tuner.records.what_ran import Subject

FORMAT = 3
# How trials are measured. 1 went by the clock, at a shortened checkpoint interval. 2 goes by work, at production's.
FIRST_METHOD, METHOD = 1, 2
Verdict = Literal["change", "keep", "infeasible", "unconfirmed", "predicted"]


class Pace(BaseModel):
    rate_eps: float | None
    # The machine's speed when the rate was derived from a measured capacity.
    machine_speed: float | None = None
    note: str | None = None


class Target(BaseModel):
    """The configuration that a study took today's settings from, and that its advice is for."""

    file: str  # as the experiment names it
    kind: str
    resource: str | None = None
    namespace: str | None = None
    path: str | None = None  # absolute, on the machine that last ran the study
    # By these the file is recognised in a clone or a copy at another path.
    experiment: str | None = None  # the experiment file, from the folder of `path`
    repository: str | None = None  # the first commit of its Git repository
    path_in_repository: str | None = None
    names: str | None = None  # a hash of the options that name the job


class Context(BaseModel):
    """What a study was about."""

    format: int = FORMAT
    method: int = FIRST_METHOD  # figures of two methods do not compare
    name: str
    runner: RunnerName
    created_s: float
    updated_s: float
    prefer: Preference
    require: Requirements
    container: Container
    production: Container
    production_options: dict[str, str]
    production_version: str | None = None
    baseline_notes: list[str] = []
    pace: Pace
    set_up: dict[str, str]
    subject: Subject | None = None  # None in a study from before this was stored
    remote_storage_modelled: bool = False
    target: Target | None = None

    @property
    def stand_in(self) -> bool:
        return self.subject is not None and self.subject.stand_in
