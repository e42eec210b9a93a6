"""The workload of an experiment that names a SQL script."""

import difflib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from packaging.version import Version

from flink_config.errors import BlockedError, InputError
from flink_config.files import FlinkConfig
from flink_config.files.source import Source
from flink_config.files.sql import read_sql
from flink_config.lookup import current_name
from flink_config.secrets import is_secret, redact_text, secret_values
from objectives.canonical import digest_of
from objectives.image import is_built_here
from objectives.inheritance import inheritable
from objectives.workloads import ON_CONFLICT, Profile, SqlWorkload
from objectives.workloads.sql.data import ColumnError, derive_input
from objectives.workloads.sql.notes import input_notes
from objectives.workloads.sql.planning import plan_script
from objectives.workloads.sql.planning.script import read_script
from objectives.workloads.sql.planning.variables import PLACEHOLDER, filled, unfilled_message
from objectives.workloads.sql.query import Query
from objectives.workloads.sql.query.lineage import read_query
from objectives.workloads.sql.settings import ColumnSettings, InputSettings, TableSettings
from objectives.workloads.sql.tables import Table, column_paths
from tuner.experiment.baseline import Baseline
from tuner.experiment.document import Document
from tuner.experiment.schema import ColumnSection, TableSection

_MODE = "execution.runtime-mode"
_NO_STATE = "the plan has no keyed state, so RocksDB holds nothing to tune"
_ON_CONFLICT_SINCE = Version("2.3")


def load_sql_workload(document: Document, path: Path, baseline: Baseline, scale: int) -> SqlWorkload:
    """Raises BlockedError with all that keeps the script from running."""
    section, written = document.spec.workload, Source.read(path)
    names = {found[1] for found in PLACEHOLDER.finditer(written.text)}
    values = {name: os.environ[name] for name in names if name in os.environ} | section.variables
    source = filled(written, values)
    found = secret_values({"script": source.text}) | {value for name, value in values.items() if is_secret(name)}
    secrets = frozenset(each for each in found if not PLACEHOLDER.search(each))
    own, script = read_sql(source), read_script(source)
    options = {key: value for key, value in inheritable(own.options).items() if not PLACEHOLDER.search(value)}
    jars = tuple(document.file(jar, "workload", "jars") for jar in section.jars)
    # Where production's Flink would refuse the script, that is said. Otherwise it may be written for an older one.
    strict = baseline.flink_version is not None and Version(baseline.flink_version) >= _ON_CONFLICT_SINCE
    planned_with = {ON_CONFLICT: str(strict).lower(), **baseline.options, **options}
    plan = plan_script(script, planned_with, jars, own_image=not is_built_here(baseline.container.image))

    blockers = [*_setting_blockers(source, own), *plan.blockers]
    query = read_query(plan.compiled, plan.tables) if plan.compiled and not blockers else Query()
    if not blockers and not (query.scanned and any(each.stateful for each in query.operators)):
        blockers.append(InputError(_NO_STATE if query.scanned else "its queries read no table, so there is no input"))
    read = {table.feed: table for table in plan.tables if blockers or table.feed in {*query.scanned, *query.looked_up}}
    blockers = [
        InputError(redact_text(each.message, secrets), file=path, line=each.line, key=each.key) for each in blockers
    ]
    if blockers := [*blockers, *_section_blockers(document, read.values(), complete=not blockers)]:
        raise BlockedError(blockers)

    settings = _input_settings(document) if scale == 1 else _input_settings(document).shrunk(scale)
    try:
        derived = derive_input(query, read, settings)
    except ColumnError as error:
        raise document.error(str(error), "workload", "tables", error.table, "columns", error.column) from None
    state_bytes = settings.state_bytes or derived.build_events * derived.entry_bytes
    return SqlWorkload(
        tuple(plan.statements),
        derived.feeds,
        derived.build_events,
        Profile("sql", state_bytes, derived.entry_bytes, section.compressibility, section.skew),
        options,
        jars,
        digest_of(jars),
        input_notes(script, plan, query, derived, settings, rate_given=isinstance(section.rate, float)),
        wanted_state_bytes=settings.state_bytes,
        operators=tuple(query.operators),
        tables={feed: table.name for feed, table in read.items()},
        only_looked_up=frozenset(query.looked_up.keys() - query.scanned.keys()),
        secrets=secrets,
    )


def _setting_blockers(source: Source, own: FlinkConfig) -> Iterator[InputError]:
    if own.options.get(_MODE, "").lower() == "batch":
        yield InputError("a batch job keeps no RocksDB state", line=own.line_of(_MODE))
    for entry in (each for section in own.sections for each in section.entries):
        unfilled = PLACEHOLDER.search(entry.value)
        if unfilled and inheritable({current_name(entry.key): "1"}) and entry.key != "pipeline.name":
            yield InputError(unfilled_message(unfilled[1]), line=source.line_at(entry.start))


def _section_blockers(document: Document, read: Collection[Table], *, complete: bool) -> Iterator[InputError]:
    """Unless the script is `complete`, a table may be missing only because its statement is blocked."""
    section, tables = document.spec.workload, {table.name: table for table in read}
    if section.prefill and section.state:
        yield document.error("give state or prefill, not both", "workload", "prefill")
    if complete:
        yield from _unknown(document, section.tables, list(tables), "table that the job reads", "workload", "tables")
    for name in filter(tables.__contains__, section.tables):
        given, place = section.tables[name], ("workload", "tables", name)
        yield from _unknown(
            document, given.columns, list(column_paths(tables[name].columns)), "stored column", *place, "columns"
        )
        for key in sorted(given.model_fields_set & {"updates", "deletes"}) if not tables[name].changelog else ():
            yield document.error("only a CDC or upsert table has changes; remove this", *place, key)
        if (given.updates or 0) + 2 * (given.deletes or 0) > 1 + 1e-9:
            message = "each deleted key is inserted again, so updates and twice the deletes must not pass 100%"
            yield document.error(message, *place, "updates")


def _unknown(
    document: Document, given: Collection[str], known: list[str], what: str, *keys: str
) -> Iterator[InputError]:
    for name in given:
        if name not in known:
            meant = difflib.get_close_matches(name, known, 1)
            step = f"did you mean {meant[0]}?" if meant else f"write one of {', '.join(known)}"
            yield document.error(f"this is no {what}; {step}", *keys, name)


def _input_settings(document: Document) -> InputSettings:
    def column(given: ColumnSection) -> ColumnSettings:
        offset_ms = None if given.offset is None else round(1000 * given.offset)
        values = tuple(given.values or ())
        return ColumnSettings(
            given.keys,
            given.skew,
            given.length,
            values,
            given.unique,
            given.recent,
            offset_ms,
            given.time_format,
        )

    def table(name: str, given: TableSection) -> TableSettings:
        sample = document.path(given.sample, "workload", "tables", name, "sample") if given.sample else None
        columns: Mapping[str, ColumnSettings] = {path: column(each) for path, each in given.columns.items()}
        return TableSettings(given.weight, sample, columns, given.updates, given.deletes)

    section = document.spec.workload
    return InputSettings(
        # Event time runs at production's rate, so that a window holds what it holds there.
        section.rate if isinstance(section.rate, float) else InputSettings.rate_eps,
        section.keys,
        section.skew,
        section.compressibility,
        section.state,
        section.prefill,
        {name: table(name, given) for name, given in section.tables.items()},
    )
