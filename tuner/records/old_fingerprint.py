"""The fingerprints of release 0.1.0, by which its studies and schedules are recognised. None is written any more.

0.1.0 hashed Python's repr of its classes. This module spells out those texts, with the names and the order that the
classes and their fields had then. Only values are taken from today's objects, so no text here may change.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from objectives.canonical import file_digest
from objectives.runner import RunnerName
from objectives.surrogate.constants import Constants
from objectives.workloads import ProgramWorkload
from search_spaces.container import Container
from search_spaces.knob import Choices, Domain
from tuner.experiment import Experiment
from tuner.experiment.schema import ExperimentFile
from tuner.experiment.units import Share

_FIELDS = {
    "Choices": "values",
    "ColumnSection": "keys skew length values unique recent offset",
    "Constants": (
        "cpu_factor interval_join_us regular_join_us window_aggregate_us deduplication_us event_ns_a_byte probe_us"
        " miss_us copy_ns_a_byte fast_read_ns_a_byte dense_read_ns_a_byte disk_us index_miss_us partitioned_us"
        " cache_efficiency page_cache_efficiency cold_share write_ns_a_byte disk_write_ns_a_byte snappy_write_ns_a_byte"
        " lz4_write_ns_a_byte dense_write_ns_a_byte rewrite_share contention disk_space snappy_size lz4_size dense_size"
        " latency_floor_ms buffer_wait_ms queue_ms queue_power checkpoint_floor_s checkpoint_queue_s flush_share"
        " upload_ns_a_byte upload_share jvm_native_mib cache_overhead thread_mib live_heap_mib gc_mib"
    ),
    "Container": "memory_bytes cpus slots image",
    "Feed": "share templates event_ms_per_position first_position",
    "Job": "workload container baseline collector require timing checkpoint_bandwidth",
    "Profile": "kind state_bytes entry_bytes compressibility skew gets absent_gets seeks writes column_families python",
    "ProgramWorkload": "digest main_class prefill_s network options",
    "Range": "low high step log",
    "RequireSection": "headroom checkpoint capacity latency",
    "Requirements": "limit_bytes headroom_bytes checkpoint_s latency_ms capacity_factor capacity_eps",
    "Share": "fraction",
    "SqlWorkload": "statements feeds build_events options digest",
    "TableSection": "weight sample columns",
    "Timing": "warmup_s window_s burst_s",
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
    **dict.fromkeys(("identity", "image", "options", "production_options", "collector", "search", "rate", "live")),
    "checkpoint_bandwidth": None,
    "workload": _known("SqlWorkload", "ProgramWorkload", kind=None),
    "container": _known("Container"),
    "production": _known("Container"),
    "knobs": {_ANY_NAME: _known("Range", key=None, whole=None, choices=None)},
    "require": _known("RequireSection"),
    "requirements": _known("Requirements"),
    "timing": _known("Timing"),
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


def study_name(experiment: Experiment, runner: RunnerName, identity: str) -> str | None:
    job, baseline, workload = experiment.job, experiment.baseline, _workload(experiment)
    if workload is None:
        return None
    hashed = _digest(
        _as(
            "Job",
            job,
            workload=workload,
            container=_as("Container", job.container),
            baseline=dict(sorted(job.baseline.items())),
            require=_as("Requirements", job.require),
            timing=_as("Timing", job.timing),
        ),
        _as("Container", baseline.production),
        sorted(baseline.production_options.items()),
        sorted((knob.name, repr(_domain(knob.domain))) for knob in experiment.space.knobs),
        _number(experiment.rate),
        _identity(experiment, runner, identity),
    )
    return f"{experiment.spec.name}/{runner}/{hashed}"


def set_up(experiment: Experiment, runner: RunnerName, identity: str) -> dict[str, str]:
    job, spec, production = experiment.job, experiment.spec, experiment.baseline.production
    shares = {"headroom": _number(spec.require.headroom), "capacity": _number(spec.require.capacity)}
    parts = {
        "config": _digest(sorted(experiment.baseline.production_options.items()), job.collector),
        "image": _digest(_identity(experiment, runner, identity), production.image),
        "limit": _digest(_size(job.container), _size(production)),
        "experiment": _digest(spec.search, _as("RequireSection", spec.require, **shares), _as("Timing", job.timing)),
    }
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


def _domain(domain: Domain) -> _Text:
    return _as("Choices" if isinstance(domain, Choices) else "Range", domain)


def _identity(experiment: Experiment, runner: RunnerName, identity: str) -> str:
    if runner != "surrogate":
        return identity
    model = _as("Constants", Constants.fitted()), _as("Profile", experiment.job.workload.profile)
    return hashlib.sha256(repr(model).encode()).hexdigest()


def _workload(experiment: Experiment) -> _Text | None:
    """None for a SQL script: 0.1.0 generated other input for it, so its trials do not compare with today's."""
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
