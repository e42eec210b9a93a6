"""Tells a listener, before each run on real Flink, how long it should take."""

from dataclasses import dataclass

from objectives.job import Job
from objectives.measurement import Measurement
from objectives.request import TrialRequest
from objectives.runner import Runner
from tuner.study import estimate
from tuner.study.listener import Listener


@dataclass
class WatchedRunner:
    runner: Runner
    listener: Listener
    # How much longer than estimated the last start and restore took on this machine.
    slower_s: float = 0.0

    def identity(self, job: Job) -> str:
        return self.runner.identity(job)

    def run(self, request: TrialRequest) -> Measurement:
        step, seconds = _step(request)
        self.listener.step(step, seconds + self.slower_s, estimate.build_s(request.job))
        m = self.runner.run(request)
        if m.outcome == "ok" and "restore" in m.phases_s:
            self.slower_s = m.phases_s.get("start", 0) + m.phases_s["restore"] - estimate.launch_s(request.job)
        return m

    def run_pair(self, first: TrialRequest, second: TrialRequest) -> tuple[Measurement, Measurement]:
        seconds = estimate.pair_s(first.job_as_run())
        self.listener.step("The pair of reruns", seconds + 2 * self.slower_s, estimate.build_s(first.job))
        return self.runner.run_pair(first, second)


def _step(request: TrialRequest) -> tuple[str, float]:
    if request.kind == "capacity":
        return "The capacity run", estimate.capacity_s(request.job)
    timing = request.timing or request.job.timing
    trial_s = estimate.trial_s(request.job, timing)
    if request.soak_s:
        return "The soak", estimate.soak_s(request.job_as_run(), request.soak_s, trial_s - timing.window_s)
    return "The rerun" if request.timing else "The trial", trial_s
