"""What a study keeps of itself and of each trial. A result can be rebuilt from the storage alone."""

from typing import TYPE_CHECKING, Final, Literal

from pydantic import BaseModel, ConfigDict

from objectives.measurement import Measurement
from objectives.requirements import Requirements
from objectives.runner import RunnerName
from search_spaces.container import Container
from search_spaces.knob import Value
from tuner.experiment.schema import Preference
from tuner.figures import OBJECTIVES
from tuner.ran import Subject

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution
    from optuna.trial import FrozenTrial

FORMAT = 2
Verdict = Literal["change", "keep", "infeasible", "unconfirmed", "predicted"]
DIRECTIONS: Final = tuple("maximize" if each.more_is_better else "minimize" for each in OBJECTIVES)
# Optuna wants a number where a failed trial has none. A sampler ranks such trials by their constraints.
_NO_FIGURE = 1e9


class Entry(Measurement):
    """A measurement in a study."""

    # It is read from storage, where a later release may have added a field.
    model_config = ConfigDict(extra="ignore")

    number: int
    token: str = ""  # tells a trial that was stored twice from two trials
    params: dict[str, Value] = {}
    # What turns production's settings into this trial's.
    changes: dict[str, str] = {}
    removals: list[str] = []
    is_baseline: bool = False
    # It failed while the machine was slow, so it says nothing about its settings.
    slowed: bool = False
    worker: str | None = None
    hardware: str | None = None
    # What the search expected before the trial ran.
    predicted: dict[str, float] = {}
    # Above zero, this is no single trial: its figures are the medians of so many reruns.
    reruns: int = 0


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


def as_trial(entry: Entry, distributions: dict[str, "BaseDistribution"]) -> "FrozenTrial":
    from optuna.trial import TrialState, create_trial  # late, so that reading a study needs no Optuna

    worst = [0 if figure.more_is_better else _NO_FIGURE for figure in OBJECTIVES]
    values = [figure.of(entry) for figure in OBJECTIVES]
    varied = {name: distribution for name, distribution in distributions.items() if name in entry.params}
    return create_trial(
        state=TrialState.FAIL if entry.slowed else TrialState.COMPLETE,
        values=None
        if entry.slowed
        else [bad if value is None else value for value, bad in zip(values, worst, strict=True)],
        constraints=entry.constraints,
        params={name: entry.params[name] for name in varied},
        distributions=varied,
        user_attrs={"entry": entry.model_dump(mode="json")},
    )
