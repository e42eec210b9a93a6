"""Tells a listener, before each run on real Flink, how long it should take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from objectives.job import Job, Timing
from objectives.measurement import Measurement
from objectives.runner import MeasuringRunner
from tuner.study import estimate
from tuner.study.listener import Listener


@dataclass
class WatchedRunner:
    runner: MeasuringRunner
    job: Job
    listener: Listener
    timing: Timing
    step: str = "The trial"
    # How much longer than estimated the last start and restore took on this machine.
    slower_s: float = 0.0

    def identity(self) -> str:
        return self.runner.identity()

    def retimed(self, timing: Timing) -> Self:
        return replace(self, runner=self.runner.retimed(timing), timing=timing, step="The rerun")

    def calibrate(self, options: Mapping[str, str]) -> Measurement:
        self._begin("The capacity run", estimate.capacity_s(self.job))
        return self._ended(self.runner.calibrate(options))

    def measure(self, options: Mapping[str, str], rate_eps: float | None) -> Measurement:
        self._begin(self.step, estimate.trial_s(self.job, self.timing))
        return self._ended(self.runner.measure(options, rate_eps))

    def soak(self, options: Mapping[str, str], rate_eps: float | None, seconds: float) -> Measurement:
        overhead_s = estimate.trial_s(self.job, self.timing) - self.timing.window_s
        self._begin("The soak", estimate.soak_s(self.timing, seconds, overhead_s))
        return self._ended(self.runner.soak(options, rate_eps, seconds))

    def _begin(self, step: str, seconds: float) -> None:
        self.listener.step(step, seconds + self.slower_s, estimate.build_s(self.job))

    def _ended(self, m: Measurement) -> Measurement:
        if m.outcome == "ok" and "restore" in m.phases_s:
            self.slower_s = m.phases_s.get("start", 0) + m.phases_s["restore"] - estimate.launch_s(self.job)
        return m
