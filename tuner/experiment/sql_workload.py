"""The workload of an experiment that names a SQL script."""

import difflib
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from flink_config.errors import InputError
from flink_config.files.source import Source
from flink_config.files.sql import read_sql
from objectives.inheritance import inheritable
from objectives.workloads import Profile, SqlWorkload, digest_of
from objectives.workloads.builtin import ENTRY_OVERHEAD_BYTES
from objectives.workloads.feed import Feed
from objectives.workloads.sql.planning import plan_script
from objectives.workloads.sql.rows import Column, Rows, column_paths
from objectives.workloads.sql.samples import read_sample
from objectives.workloads.sql.tables import Table
from tuner.experiment.document import Document
from tuner.experiment.schema import TableSection

DEFAULT_KEYS = 1_000_000
_NOMINAL_RATE_EPS = 1000.0
_GENERATED_TEMPLATES = 500  # they differ only in columns with a list of values


def load_sql_workload(document: Document, path: Path, baseline: Mapping[str, str]) -> SqlWorkload:
    section, source = document.spec.workload, Source.read(path)
    own = read_sql(source)
    if own.options.get("execution.runtime-mode", "").lower() == "batch":
        raise InputError("a batch job keeps no RocksDB state", file=path, line=own.line_of("execution.runtime-mode"))
    options = inheritable(own.options)
    jars = tuple(document.file(jar, "workload", "jars") for jar in section.jars)
    plan = plan_script(source, {**baseline, **options})
    read = [table for table in plan.tables if table.is_read]
    if not read:
        raise InputError("its queries read no table, so there is no input to pace", file=path)
    _require_known(
        document, section.tables, [table.name for table in read], "table that the job reads", "workload", "tables"
    )

    sections = {table.feed: section.tables.get(table.name, TableSection()) for table in read}
    total_weight = sum(each.weight for each in sections.values())
    # Event time runs at production's rate, so that a window holds what it holds there.
    rate_eps = section.rate if isinstance(section.rate, float) else _NOMINAL_RATE_EPS
    feeds = {
        table.feed: Feed(
            sections[table.feed].weight / total_weight,
            _templates(document, path, table, sections[table.feed]),
            1000 / rate_eps,
        )
        for table in read
    }
    entry_bytes = round(sum(each.share * _row_bytes(each) for each in feeds.values())) + ENTRY_OVERHEAD_BYTES
    if section.prefill and section.state:
        raise document.error("give state or prefill, not both", "workload", "prefill")
    events = (section.keys or DEFAULT_KEYS) * len(read)
    if section.prefill or section.state:
        events = round(rate_eps * section.prefill if section.prefill else (section.state or 0) / entry_bytes)
    events = round(events, -2) or 100
    feeds = {name: feed.walking_until(events) for name, feed in feeds.items()}
    profile = Profile("sql", events * entry_bytes, entry_bytes, section.compressibility, section.skew)
    return SqlWorkload(tuple(plan.statements), feeds, events, profile, options, jars, digest_of(jars))


def _require_known(document: Document, given: Collection[str], known: list[str], what: str, *keys: str) -> None:
    for name in given:
        if name not in known:
            meant = difflib.get_close_matches(name, known, 1)
            step = f"did you mean {meant[0]}?" if meant else f"write one of {', '.join(known)}"
            raise document.error(f"this is no {what}; {step}", *keys, name)


def _templates(document: Document, script: Path, table: Table, section: TableSection) -> tuple[str, ...]:
    workload, place = document.spec.workload, ("workload", "tables", table.name)
    _require_known(document, section.columns, list(column_paths(table.columns)), "stored column", *place, "columns")
    default = Column(workload.keys or DEFAULT_KEYS, workload.skew)
    columns = {
        path: Column(
            each.keys or default.keys,
            default.skew if each.skew is None else each.skew,
            each.length or 0,
            tuple(each.values or ()),
            each.unique,
            each.recent,
            round(1000 * (each.offset or 0)),
        )
        for path, each in section.columns.items()
    }
    file, line = script, table.line
    try:
        rows = Rows(table, default, columns, workload.compressibility)
        if section.sample is None:
            generated = tuple(rows.template() for _ in range(_GENERATED_TEMPLATES))
            return generated if len(set(generated)) > 1 else generated[:1]
        file, templates = document.path(section.sample, *place, "sample"), []
        for line, row in read_sample(file, list(table.columns)):  # noqa: B007
            templates.append(rows.template(row))
        return tuple(templates)
    except InputError as error:
        if error.key in columns:
            raise document.error(error.message, *place, "columns", error.key) from None
        raise error if error.file else error.at(file=file, line=line) from None


def _row_bytes(feed: Feed) -> float:
    """Roughly what a row takes in state: its values, without the names."""

    def size(template: str) -> int:
        texts = sum(int(length) for length in re.findall(r"\ttext (\d+)", template))
        return texts + len(re.sub(r'"[^"]*":|\t[^\t]*\t', "1234", template))

    return sum(map(size, feed.templates)) / len(feed.templates)
