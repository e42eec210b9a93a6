"""The one interface behind which the surrogate and real Flink stand."""

from collections.abc import Callable, Mapping
from typing import Literal, Protocol, Self

from objectives.job import Timing
from objectives.measurement import Measurement

RunnerName = Literal["docker", "local", "surrogate"]
PhaseListener = Callable[[str], None]
ProgressListener = Callable[[float], None]  # takes the share of the current phase that is done


class Runner(Protocol):
    def identity(self) -> str:
        """What runs the job, such as an image's id. Trials of two identities do not compare."""

    def calibrate(self, options: Mapping[str, str]) -> Measurement:
        """A run on unpaced input, for its capacity alone."""

    def measure(self, options: Mapping[str, str], rate_eps: float | None) -> Measurement:
        """One judged trial. `rate_eps` is None only for a job that brings its own input.

        Raises RefusedError, at no cost, for options that Flink would refuse.
        """


class MeasuringRunner(Runner, Protocol):
    """What it takes to confirm a result, which no prediction can."""

    def retimed(self, timing: Timing) -> Self: ...

    def soak(self, options: Mapping[str, str], rate_eps: float | None, seconds: float) -> Measurement:
        """A long judged trial with a restart. Its `soak` is None if it ended early."""
