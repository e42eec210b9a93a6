"""Measures for the live comparison, or reads back what an earlier run has measured."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from experiments.benchmarks.recording import EXPERIMENTS, append_record, read_records
from objectives.errors import TrialFaultError
from objectives.measurement import Measurement
from objectives.real.runner import RealRunner
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest
from search_spaces.request import build_space
from tuner.experiment import Experiment, load_experiment
from tuner.experiment.units import Share
from tuner.storage.home import home_folder
from tuner.study.retrying import unbroken

RECORDS = "live"
EXPERIMENT = EXPERIMENTS / "write-heavy.yaml"
_CALIBRATIONS = 3


def recorded(step: str, **labels: object) -> list[dict[str, Any]]:
    return [row for row in read_records(RECORDS) if row["step"] == step and labels.items() <= row.items()]


def once(step: str, take: Callable[[], Mapping[str, object]], **labels: object) -> dict[str, Any]:
    if not recorded(step, **labels):
        append_record(RECORDS, None, step=step, **labels, **unbroken(take, print), at_s=round(time.time()))
    return recorded(step, **labels)[0]


def figures(m: Measurement) -> dict[str, object]:
    return m.model_dump(exclude={"memory_series"})


class Bench:
    def __init__(self) -> None:
        self.experiment = load_experiment(EXPERIMENT)

    @cached_property
    def runner(self) -> RealRunner:
        return docker_runner(self.experiment.job, home_folder(), lambda _: None)

    @cached_property
    def rate_eps(self) -> float:
        """The file's share of the median of several capacities: all else in the comparison rests on it."""

        def calibrate() -> dict[str, object]:
            m = self.runner.run(TrialRequest(self.experiment.job, self.experiment.job.baseline, kind="capacity"))
            if not m.capacity_eps:
                raise TrialFaultError(f"The defaults have no capacity: {m.detail}.")
            return figures(m)

        assert isinstance(self.experiment.rate, Share)
        capacities = sorted(once("capacity", calibrate, number=n)["capacity_eps"] for n in range(_CALIBRATIONS))
        return float(round(self.experiment.rate.fraction * capacities[_CALIBRATIONS // 2]))

    def measure(self, options: Mapping[str, str]) -> dict[str, object]:
        return figures(self.runner.run(TrialRequest(self.experiment.job, options, self.rate_eps)))

    def with_preset(self, preset: str) -> Experiment:
        spec, baseline = self.experiment.spec, self.experiment.baseline
        workload = spec.workload.model_copy(update={"rate": self.rate_eps})
        return replace(
            self.experiment,
            spec=spec.model_copy(update={"name": f"{spec.name}-{preset}", "workload": workload}),
            space=build_space(baseline.options, baseline.container, preset, {}),
        )
