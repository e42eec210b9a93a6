"""What `run` and `trial` tell their `progress` callback."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from objectives.measurement import Measurement


@dataclass(frozen=True)
class Notice:
    """A sentence for the user, such as the estimate or that a study is resumed."""

    text: str


@dataclass(frozen=True)
class Waiting:
    """Another run is measuring on this machine. `holder` says which, if it has left its name."""

    holder: str | None


@dataclass(frozen=True)
class TrialsStarted:
    """`done` of `total` trials were there before. None runs past `deadline_s`, which is on the monotonic clock."""

    done: int
    total: int
    deadline_s: float


@dataclass(frozen=True)
class StepStarted:
    """A run on Flink begins. `build_s` comes on top if it has to build the state first."""

    name: str
    expected_s: float
    build_s: float


@dataclass(frozen=True)
class PhaseStarted:
    name: str


@dataclass(frozen=True)
class PhaseAdvanced:
    share_done: float


@dataclass(frozen=True)
class ConfirmationStarted:
    expected_s: float


@dataclass(frozen=True)
class Finished:
    """A trial, a rerun or a soak has ended. `limit_bytes` is the experiment's memory limit."""

    label: str
    measurement: "Measurement"
    limit_bytes: int


Event = Notice | Waiting | TrialsStarted | StepStarted | PhaseStarted | PhaseAdvanced | ConfirmationStarted | Finished
Progress = Callable[[Event], object]
