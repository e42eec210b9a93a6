"""The fingerprints of release 0.1.0, by which its deaths and its schedules' growth still count. None is written.

0.1.0 hashed Python's repr of its classes. This module spells out those texts, with the names and the order that the
classes and their fields had then. Only values are taken from today's objects, so no text here may change.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from objectives.canonical import file_digest
from objectives.workloads import ProgramWorkload
from search_spaces.container import Container
from tuner.experiment import Experiment
from tuner.experiment.schema import ExperimentFile
from tuner.experiment.units import Share

_FIELDS = {
    "ColumnSection": "keys skew length values unique recent offset",
    "Container": "memory_bytes cpus slots image",
    "Feed": "share templates event_ms_per_position first_position",
    "ProgramWorkload": "digest main_class prefill_s network options",
    "Share": "fraction",
    "SqlWorkload": "statements feeds build_events options digest",
    "TableSection": "weight sample columns",
    "WorkloadSection": (
        "builtin sql jar pyflink rate keys skew payload compressibility tables state prefill jars main_class args files"
        " savepoint network"
    ),
}
_ANY_NAME = "*"


def _known(*classes: str, **nested: object) -> dict[str, object]:
    return dict.fromkeys(field for name in classes for field in _FIELDS[name].split()) | nested


# The fields of today's descriptions that 0.1.0 had too. Under None, everything was hashed.
_COVERED = {
    **dict.fromkeys(("identity", "image", "rate", "live", "checkpoint_bandwidth")),
    "workload": _known("SqlWorkload", "ProgramWorkload", kind=None),
    "container": _known("Container"),
    "production": _known("Container"),
    "written": _known(
        "WorkloadSection", tables={_ANY_NAME: _known("TableSection", columns={_ANY_NAME: _known("ColumnSection")})}
    ),
}


def covers(described: Any, known: Any = _COVERED) -> bool:
    """Whether a description uses no newer field. If it does, an old fingerprint that matches proves nothing."""
    if known is None or not isinstance(described, Mapping):
        return True
    used = [(_ANY_NAME if _ANY_NAME in known else key, each) for key, each in described.items() if each is not None]
    return all(key in known and covers(each, known[key]) for key, each in used)


def conditions(experiment: Experiment, identity: str) -> dict[str, str]:
    job, production = experiment.job, experiment.baseline.production
    parts = {"image": _digest(identity, production.image), "limit": _digest(_size(job.container), _size(production))}
    if workload := _workload(experiment):
        parts["workload"] = _digest(workload, _number(experiment.rate), job.checkpoint_bandwidth)
    return parts


def written_workload(spec: ExperimentFile) -> str:
    tables = {
        name: _as("TableSection", table, columns={key: _as("ColumnSection", c) for key, c in table.columns.items()})
        for name, table in spec.workload.tables.items()
    }
    section = _as("WorkloadSection", spec.workload, rate=_number(spec.workload.rate), tables=tables)
    return _digest(section, spec.schedule and bool(spec.schedule.live))


class _Text(str):
    """Stands without quotes in the repr of what holds it."""

    def __repr__(self) -> str:
        return str(self)


def _as(name: str, value: object, /, **instead: object) -> _Text:
    """The repr that `value` had as an instance of the class `name`."""
    fields = {field: instead[field] if field in instead else getattr(value, field) for field in _FIELDS[name].split()}
    return _Text(f"{name}({', '.join(f'{field}={each!r}' for field, each in fields.items())})")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _number(value: float | Share | None) -> object:
    return _as("Share", value) if isinstance(value, Share) else value


def _size(container: Container) -> _Text:
    return _as("Container", container, image=None)


def _workload(experiment: Experiment) -> _Text | None:
    """None for a SQL script: 0.1.0 generated other input for it, so its deaths were those of another workload."""
    workload = experiment.job.workload
    if isinstance(workload, ProgramWorkload):
        return _as("ProgramWorkload", workload, digest=_program_digest(workload))
    if experiment.spec.workload.builtin is None:
        return None
    return _as("SqlWorkload", workload, feeds={name: _as("Feed", feed) for name, feed in workload.feeds.items()})


def _program_digest(workload: ProgramWorkload) -> str:
    address, program = (workload.program, []) if isinstance(workload.program, str) else ("", [workload.program])
    digest = hashlib.sha256(repr([address, *workload.args]).encode())
    for file in (*program, *workload.files, *([workload.savepoint / "_metadata"] if workload.savepoint else [])):
        digest.update(bytes.fromhex(file_digest(file)))
    return digest.hexdigest()
