"""The slices of input of which a trial's phases are made."""

from abc import ABC, abstractmethod
from typing import Any

from objectives.job import Job
from objectives.real.counters import Counters
from objectives.real.readings.checkpoints import Checkpoints
from objectives.real.running_job import RunningJob


class Phases(ABC):
    """Figures are added to `figures` as they are taken, so that a trial that ends early keeps them."""

    def __init__(self, job: Job, running: RunningJob, checkpoints: Checkpoints, figures: dict[str, Any]) -> None:
        self.timing, self.running, self.checkpoints, self.figures = job.timing, running, checkpoints, figures

    @abstractmethod
    def events(self, counters: Counters) -> float:
        """How many the job has taken. Only differences have a meaning."""

    @abstractmethod
    def warm_up(self) -> float:
        """Takes an unmeasured slice, and gives its length in intervals. A checkpoint has completed by then."""

    @abstractmethod
    def window(self, intervals: int) -> None:
        """Takes so many checkpoint intervals at production's rate, and measures their latency."""

    @abstractmethod
    def catch_up(self, backlog_s: float) -> float | None:
        """The time it takes to work off so many seconds of input. None where input cannot be held back."""
