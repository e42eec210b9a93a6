"""What a study of an experiment would do, worked out without starting a container."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from flink_config.errors import BlockedError, InputError
from flink_config.secrets import redact_text
from objectives.workloads import SqlWorkload
from objectives.workloads.operators import Operator
from objectives.workloads.sql.notes import duration, listed
from objectives.workloads.sql.preview import generated_rows
from tuner.experiment import load_experiment
from tuner.records.what_ran import what_ran
from tuner.study.estimate import estimate
from tuner.study.subject import subject_of

_ROWS, _MOST_ROWS, _LONGEST_TEXT = 3, 6, 40


class PlannedOperator(BaseModel):
    name: str
    stateful: bool
    keys: list[str]
    window_ms: int | None

    @property
    def in_words(self) -> str:
        keyed = f"keyed by {listed(self.keys)}" if self.keys else "with no input column as its key"
        return f"{self.name}, {keyed}" + (f", holds {duration(self.window_ms)}" if self.window_ms else "")


class PlannedRow(BaseModel):
    kind: str  # +I, -U, +U or -D
    row: dict[str, Any]


class PlannedCost(BaseModel):
    seconds: int
    disk_bytes: int
    lines: list[str] = Field(exclude=True)


class StudyPlan(BaseModel):
    what_runs: list[str] = []
    replaced: list[str] = []
    operators: list[PlannedOperator] = []
    rows: dict[str, list[PlannedRow]] = {}
    assumed: list[str] = []
    blockers: list[str] = []
    estimate: PlannedCost | None = None


def plan_study(path: Path) -> StudyPlan:
    try:
        experiment = load_experiment(path)
    except InputError as error:
        return StudyPlan(blockers=list(map(str, error.blockers if isinstance(error, BlockedError) else [error])))
    workload, cost, runner = experiment.job.workload, estimate(experiment), experiment.spec.runner
    subject = subject_of(experiment, runner)
    described = what_ran(subject, runner, experiment.job.container, []).rows
    planned = StudyPlan(
        what_runs=[f"{heading}: {text}" for heading, text in described if heading in ("Job", "Image", "Size", "Data")],
        replaced=subject.replaced,
        assumed=subject.assumed,
        estimate=PlannedCost(seconds=cost.seconds, disk_bytes=cost.disk_bytes, lines=cost.lines()),
    )
    if isinstance(workload, SqlWorkload):
        planned.operators = [_planned(each) for each in workload.operators]
        with ThreadPoolExecutor(2) as pool:
            rows = pool.map(lambda feed: _first_rows(workload, feed), workload.feeds)
            planned.rows = dict(zip((workload.tables.get(feed, feed) for feed in workload.feeds), rows, strict=True))
    return planned


def _planned(operator: Operator) -> PlannedOperator:
    return PlannedOperator(
        name=operator.name, stateful=operator.stateful, keys=list(operator.keys), window_ms=operator.window_ms
    )


def _first_rows(workload: SqlWorkload, feed: str) -> list[PlannedRow]:
    def shown(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: shown(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(shown, value))
        text = redact_text(str(value), workload.secrets)
        if len(text) > _LONGEST_TEXT and isinstance(value, str):
            return f"{text[:_LONGEST_TEXT]}... ({len(value)} characters)"
        return value if text == str(value) else text

    count = min(_MOST_ROWS, max(_ROWS, workload.feeds[feed].roles))
    return [PlannedRow(kind=kind, row=shown(row)) for kind, row in generated_rows(workload, feed, count)[:_MOST_ROWS]]
