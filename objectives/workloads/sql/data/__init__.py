"""Derives the input of a script's tables from its plan."""

import math
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from flink_config.errors import BlockedError, InputError
from objectives.workloads import feed
from objectives.workloads.builtin import ENTRY_OVERHEAD_BYTES
from objectives.workloads.feed import Changes, Feed
from objectives.workloads.sql.data.conditions import Solver
from objectives.workloads.sql.data.event_time import Times, read_times
from objectives.workloads.sql.data.key_links import link_keys
from objectives.workloads.sql.data.keys import KeyPlanner, Stream
from objectives.workloads.sql.data.learning import Learnt, learn
from objectives.workloads.sql.data.pieces import Pieces
from objectives.workloads.sql.data.roles import Role, roles_by_feed
from objectives.workloads.sql.data.rows import GENERATED, Derived, Rows
from objectives.workloads.sql.data.samples import Sample, read_sample
from objectives.workloads.sql.query import Query
from objectives.workloads.sql.query.expressions import CASTS, Call, Column, Ref, is_text, parts_of, refs_in
from objectives.workloads.sql.settings import InputSettings
from objectives.workloads.sql.tables import WHOLE, Table

_GENERATED_TEMPLATES = 480  # of a role; they differ only in listed values and in how they meet the conditions
_MOST_SAMPLE_ROWS = 5000  # the templates lie on the heap of the TaskManager under test
_SETTLING_MS = 30_000  # for watermarks, beyond the windows


class ColumnError(Exception):
    """What the experiment says about a column cannot be used."""

    def __init__(self, message: str, table: str, column: str) -> None:
        super().__init__(message)
        self.table, self.column = table, column


@dataclass(frozen=True)
class Input:
    feeds: dict[str, Feed]
    build_events: int
    entry_bytes: int
    # How it came about, for the notes.
    times: Times
    samples: dict[str, Sample]
    learnt: Learnt
    parents: list[Column]
    filtered: list[Column]
    left_to_chance: list[Column]
    always_null: list[str]


def derive_input(query: Query, tables: Mapping[str, Table], settings: InputSettings) -> Input:
    """`tables` has those that the job reads, by feed."""
    times, chance = read_times(query), random.Random(0)
    links = link_keys(query, times, tables.values())
    solver = Solver(chance, times.forms)
    roles = roles_by_feed(query, solver, links.columns, chance)
    pieces = Pieces(ref.column for ref in refs_in(*query.expressions))
    samples = _samples(tables, settings)
    with_tables = {name: (tables[name], sample) for name, sample in samples.items()}
    filtered = list(
        dict.fromkeys(ref.column for each in roles.values() for role in each for way in role for ref in way)
    )
    learnt = learn(with_tables, links, pieces, {*filtered, *_inspected(query)}, must_grow=bool(settings.state_bytes))

    def planned(weights: Mapping[str, float]) -> tuple[dict[str, Stream], KeyPlanner]:
        shares = {name: weights.get(name, 0) / sum(weights.values()) for name in tables}
        streams = {name: Stream(table, shares[name], len(roles[name])) for name, table in tables.items()}
        return streams, KeyPlanner(query, times, links, streams, settings, learnt)

    weights = {name: settings.of(tables[name].name).weight for name in query.scanned}
    streams, keys = planned(weights)
    small = {name: weight for name, weight in keys.small_tables().items() if weights.get(name) == 1}
    if small:
        streams, keys = planned(weights | small)
    for one, other in keys.never_meeting():
        partner = f"{tables[other.feed].name}.{other.stored}"
        message = f"no value is also one of {partner}, so their join never matches; give both the same `values`"
        raise ColumnError(message, tables[one.feed].name, one.stored)
    derived = Derived(times, pieces, keys.keys, links.shapes, learnt, dict(_narrowed(query)))
    feeds, always_null = {}, []
    for name, stream in streams.items():
        rows, changes = Rows(stream.table, derived, settings), None
        templates = _templates(rows, roles[name], samples.get(name), stream.table, settings)
        always_null += [f"{stream.table.name}.{path}" for path in rows.always_null]
        if stream.table.changelog and stream.share:
            usual = (settings.keys or settings.default_keys * (not settings.state_bytes), settings.skew)
            count, skew = keys.change_keys.get(name, usual)
            shares = settings.of(stream.table.name).change_shares
            changes = Changes(stream.table.changelog == "all", count, feed.power(skew), *shares)
        alike = len(set(templates)) == 1
        feeds[name] = Feed(
            stream.share or 1.0,
            templates[:1] if alike else templates,
            1000 / settings.rate_eps if stream.share else 0.0,
            start_ms=times.start_ms,
            roles=1 if alike else stream.roles,
            changes=changes,
        )
    entry_bytes = ENTRY_OVERHEAD_BYTES + round(sum(feeds[name].share * _row_bytes(feeds[name]) for name in weights))
    events = _build_events(query, settings, entry_bytes)
    chancy = list(solver.left_to_chance | links.unsure)
    return Input(feeds, events, entry_bytes, times, samples, learnt, keys.parents, filtered, chancy, always_null)


def _samples(tables: Mapping[str, Table], settings: InputSettings) -> dict[str, Sample]:
    samples, blockers = {}, []
    for name, table in tables.items():
        try:
            if path := settings.of(table.name).sample:
                samples[name] = read_sample(path, table.columns)
        except InputError as error:
            blockers.append(error)
    if blockers:
        raise BlockedError(blockers)
    return samples


def _inspected(query: Query) -> Iterator[Column]:
    """Text that the query tests, cuts up, converts or hands to a function of the user's."""
    conditions = (each for flow in query.flows for each in flow.conditions)
    parts = (part for each in query.expressions for part in parts_of(each) if isinstance(part, Call))
    converting = (part for part in parts if part.name == "USER FUNCTION" or (part.name in CASTS and not is_text(part)))
    yield from (ref.column for ref in refs_in(*conditions, *converting))
    for ref in refs_in(*query.expressions):
        cuts = (n for n, step in enumerate(ref.column.path) if step.kind in ("part", "pair", "group"))
        yield from (Column(ref.column.feed, ref.column.path[:n]) for n in cuts)


def _narrowed(query: Query) -> Iterator[tuple[Column, int]]:
    """Casting text to a type that is too small for it fails the job."""
    for part in (part for each in query.expressions for part in parts_of(each)):
        if isinstance(part, Call) and part.name == "CAST" and isinstance(ref := part.operands[0], Ref):
            if limit := WHOLE.get(part.type.split(" ")[0]):
                yield ref.column, limit - 1
            elif digits := re.match(r"DECIMAL\((\d+), (\d+)", part.type):
                yield ref.column, max(1, 10 ** min(15, int(digits[1]) - int(digits[2])) - 1)


def _templates(
    rows: Rows, roles: Sequence[Role], sample: Sample | None, table: Table, settings: InputSettings
) -> tuple[str, ...]:
    listed = [len(each.values) for each in settings.of(table.name).columns.values()]
    drawn = [(table.line, GENERATED)] * max([len(roles[0]), _GENERATED_TEMPLATES // len(roles), *listed])
    if sample:
        drawn = random.Random(0).sample(sample.rows, min(len(sample.rows), max(1, _MOST_SAMPLE_ROWS // len(roles))))
        drawn *= math.ceil(len(roles[0]) / len(drawn))
    templates = []
    for role in roles:
        ways = [{ref.column: wish for ref, wish in way.items()} for way in role]
        for n, (line, row) in enumerate(drawn):
            try:
                templates.append(rows.template(ways[n % len(ways)], row))
            except InputError as error:
                if settings.of(table.name).columns.get(error.key or "") or not sample:
                    raise ColumnError(error.message, table.name, error.key or "") from None
                raise error.at(file=sample.path, line=line) from None
    return tuple(templates)


def _build_events(query: Query, settings: InputSettings, entry_bytes: int) -> int:
    """With a size of state to reach, this is only the first estimate."""
    windows = [each.window_ms for each in query.operators if each.stateful]
    events = (settings.keys or settings.default_keys) * len(query.scanned) / feed.NEW_KEY_SHARE
    if settings.prefill_s:
        events = settings.rate_eps * settings.prefill_s
    elif settings.state_bytes:
        events = settings.state_bytes / entry_bytes
    if None not in windows and not settings.prefill_s:  # more would not add to the state
        full_ms = sum(filter(None, windows)) + max(each.due_ms or 0 for each in query.operators)
        events = min(events, settings.rate_eps * (full_ms + _SETTLING_MS) / 1000)
    return int(round(events, -2)) or 100


def _row_bytes(table_feed: Feed) -> float:
    """Roughly what a row takes in state: its values, without the names."""

    def size(template: str) -> int:
        texts = sum(int(length) for length in re.findall(r"\ttext (\d+)", template))
        return texts + len(re.sub(r'"[^"]*":|\t[^\t]*\t', "123", template))

    return sum(map(size, table_feed.templates)) / len(table_feed.templates)
