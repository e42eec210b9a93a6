"""What a study keeps of each trial."""

from typing import TYPE_CHECKING, Final

from pydantic import ConfigDict

from objectives.measurement import Measurement, StoredMeasurement
from search_spaces.knob import Value
from tuner.records.figures import OBJECTIVES

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution
    from optuna.trial import FrozenTrial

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
    # Where a miniature was measured, its own figures. The entry then has its counters, and what they predict of the
    # full size: its `source` is "predicted", and its `scale` the miniature's.
    miniature: StoredMeasurement | None = None

    @property
    def is_baselines_miniature(self) -> bool:
        """It ties the miniatures to the baseline, and predicts nothing but the baseline's own figures."""
        return self.miniature is not None and (self.is_baseline or not self.params)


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
