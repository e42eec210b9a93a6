import json

import pytest

from flink_config.errors import InputError
from objectives.workloads.sql.planning.jvm import planner_jvm
from objectives.workloads.sql.preview import generated_rows


@pytest.fixture(scope="module")
def planner():
    """One JVM for all of a file's scripts."""
    with planner_jvm():
        yield


class Planned:
    def __init__(self, workload):
        self.workload = workload
        self.text = "\n".join(workload.statements)
        self.notes = " ".join((*workload.notes.replaced, *workload.notes.assumed))
        self.stateful = [each.kind for each in workload.operators if each.stateful]

    def changes(self, table, count=2000, first=None):
        """By default those that a trial starts with. With `first=0`, those that build the state."""
        (feed,) = (feed for feed, name in self.workload.tables.items() if name == table)
        return generated_rows(self.workload, feed, count, first)

    def rows(self, table, count=2000, first=None):
        return [row for _, row in self.changes(table, count, first)]


@pytest.fixture
def planned(planner, experiment, tmp_path):
    def plan(script, top=None, **workload):
        (tmp_path / "job.sql").write_bytes(script.encode())
        described = {"name": "job", "workload": {"sql": "job.sql", "rate": 1000, **workload}, **(top or {})}
        return Planned(experiment(json.dumps(described, indent=1)).job.workload)

    return plan


@pytest.fixture
def refused(planned, tmp_path):
    """The blockers, each with its file's name and line."""

    def blockers(script, top=None, **workload):
        with pytest.raises(InputError) as refusal:
            planned(script, top, **workload)
        return [str(each).removeprefix(f"{tmp_path}/") for each in getattr(refusal.value, "blockers", [refusal.value])]

    return blockers
