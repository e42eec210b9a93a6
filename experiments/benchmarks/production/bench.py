"""What the steps share: a case's experiment, its runner and its rate."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from experiments.benchmarks.production.records import CASES, Records, Row, measurement, stored
from objectives.hardware import this_hardware
from objectives.measurement import Measurement
from objectives.request import TrialRequest
from objectives.runner import Runner, RunnerName
from tuner.experiment import Experiment, load_experiment
from tuner.storage.home import home_folder
from tuner.study import runners
from tuner.study.machine import machine_to_itself
from tuner.study.retrying import unbroken

Options = Mapping[str, str]


@dataclass
class Bench:
    records: Records
    runner_name: RunnerName
    count: int | None
    seed: int
    defaults_only: bool = False

    @property
    def path(self) -> Path:
        return CASES / f"{self.records.case}.yaml"

    @cached_property
    def experiment(self) -> Experiment:
        return load_experiment(self.path)

    @cached_property
    def runner(self) -> Runner:
        return runners.make_runner(self.runner_name, self.experiment.job, home_folder(), lambda _: None)

    @property
    def stamp(self) -> Row:
        return {"runner": self.runner_name, "hardware": this_hardware(), "at_s": round(time.time())}

    def machine(self) -> AbstractContextManager[None]:
        if self.runner_name == "surrogate":
            return nullcontext()
        return machine_to_itself("a benchmark", lambda: None, lambda _: print("Waiting for the machine."))

    def needed(self, step: str, made_by: str, **labels: object) -> Row:
        if row := self.records.first(step, **labels):
            return row
        raise SystemExit(f"Finish the step `{made_by}` of {self.records.case} first.")

    def once(self, step: str, take: Callable[[], Mapping[str, object]], **labels: object) -> Row:
        """Measures and records, unless that has been done. The row has the `seconds` that it took."""

        def timed() -> Row:
            print(time.strftime("%H:%M:%S"), step, *(f"{key}={value}" for key, value in labels.items()), flush=True)
            started_s = time.monotonic()
            return {**take(), "seconds": round(time.monotonic() - started_s, 3), **self.stamp}

        return self.records.once(step, lambda: unbroken(timed, print), **labels)

    def own_rate_eps(self, step: str) -> float:
        """For a step that needs no study: the study's rate if there is one at the start, and the same ever after."""

        def settle() -> Row:
            verdict = self.records.first("verdict")
            rate_eps = verdict["rate_eps"] if verdict else runners.settle_pace(self.experiment, self.runner).rate_eps
            return {"rate_eps": rate_eps}

        return float(self.once("rate", settle, of=step)["rate_eps"])

    def run(self, step: str, request: TrialRequest, **labels: object) -> Measurement:
        return measurement(self.once(step, lambda: {"run": stored(self.runner.run(request))}, **labels)["run"])

    def trial(self, options: Options, rate_eps: float, lead_in: float | None = None) -> TrialRequest:
        return TrialRequest(self.experiment.job, options, rate_eps, lead_in=lead_in)
