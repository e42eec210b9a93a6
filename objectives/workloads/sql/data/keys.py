"""Decides how each key column draws its values, so that joins meet and the state fills.

Keys are `fixed`, one of so many, or `moving`: each row of a parent brings a new key, and the other columns refer to
a recent one. Two streams are joined on moving keys, because each row then has a few partners, within the join's
time bound. On fixed keys the partners of a hot key would multiply for as long as the job runs.
"""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from objectives.workloads import feed
from objectives.workloads.sql.data.event_time import Times, apart_ms
from objectives.workloads.sql.data.key_links import KeyLinks
from objectives.workloads.sql.data.learning import Learnt, Texture
from objectives.workloads.sql.query import Query
from objectives.workloads.sql.query.expressions import Call, Column, Ref, parts_of, refs_in
from objectives.workloads.sql.settings import ColumnSettings, InputSettings
from objectives.workloads.sql.tables import TEXT, Table

_EVENTS_A_SEQUENCE = 12  # of one key, for MATCH_RECOGNIZE
_FEW_PARTNERS = 10
_LEAST_WEIGHT = 0.0005  # enough not to count as empty
_INSIDE_THE_BOUND = 0.9
_REACH_FOR_MISSES = 1.25


@dataclass(frozen=True)
class Key:
    choice: str  # the slot that chooses it
    different: int
    first: int = 1
    step: int = 1
    length: int = 0
    # Where a partner's values are listed, and it must take the same.
    values: tuple[object, ...] = ()
    texture: Texture | None = None  # of its padding, which is the same as its partners'


@dataclass(frozen=True)
class Stream:
    """A table as the keys need to know it."""

    table: Table
    share: float  # of the log; zero for a table that is only looked up
    roles: int

    def is_primary(self, column: Column) -> bool:
        return column.stored in self.table.primary_key


def salt(group: Sequence[Column]) -> int:
    """A number for these columns that is the same in every run."""
    return 1 + zlib.crc32(min(f"{each.feed} {[step.name for step in each.path]}" for each in group).encode())


class KeyPlanner:
    def __init__(
        self,
        query: Query,
        times: Times,
        links: KeyLinks,
        streams: Mapping[str, Stream],
        settings: InputSettings,
        learnt: Learnt,
    ) -> None:
        self._times, self._links, self._streams, self._settings, self._learnt = times, links, streams, settings, learnt
        tests = (part for flow in query.flows for each in flow.conditions for part in parts_of(each))
        subjects = (each.operands[0] for each in tests if isinstance(each, Call) and each.name == "IS NULL")
        optional = (each for each in subjects if isinstance(each, Call) and each.name == "OPTIONAL")
        self._sought_missing = {ref.column.feed for ref in refs_in(*optional)}
        self.keys: dict[Column, Key] = {}
        self.change_keys: dict[str, tuple[int, float]] = {}  # of each change log: how many, and their skew
        self.parents: list[Column] = []
        for domain in dict.fromkeys(links.domains[column] for column in links.columns):
            self._plan(domain)

    def small_tables(self) -> dict[str, float]:
        """Those whose keys run out, with a weight at which they last. Otherwise a row's partners would multiply."""
        room: dict[str, int] = {}
        for join, left, right in self._links.joins:
            for side, other in ((left, right), (right, left)):
                is_endless = apart_ms(self._times, join)[1] == math.inf and not any(join.unique)
                if is_endless and side[0] in self.parents and side[0].feed != other[0].feed:
                    room[side[0].feed] = max(room.get(side[0].feed, 0), *(self.keys[each].different for each in side))
        rows = self._settings.keys or self._settings.default_keys
        return {name: max(_LEAST_WEIGHT, keys / rows) for name, keys in room.items() if keys < rows / _FEW_PARTNERS}

    def never_meeting(self) -> Iterator[tuple[Column, Column]]:
        """The sides of a join that were both given values, and have none in common. An outer join would hide that."""

        def values(column: Column) -> set[str] | None:
            own = self._given(column).values or self._learnt.own_values.get(column)
            return {str(each).strip() for each in own} if own else None

        for join, _, _ in self._links.joins:
            for left, right in join.pairs:
                if isinstance(left, Ref) and isinstance(right, Ref) and not join.needs_misses:
                    for one, other in ((left.column, right.column), (right.column, left.column)):
                        listed, theirs = values(one), values(other)
                        if listed and theirs is None and self._given(other).chooses_values:
                            theirs = {each for each in listed if each.isdigit()}  # it has generated numbers
                        if listed and theirs is not None and not listed & theirs:
                            yield one, other

    def _given(self, column: Column) -> ColumnSettings:
        table = self._streams[column.feed].table
        return self._settings.of(table.name).columns.get(column.stored, ColumnSettings())

    def _hints(self, column: Column) -> list[ColumnSettings]:
        """The most binding first: the user's for this column and for its partners, then the samples'."""
        order = (column, *self._links.equal[column])
        return [*map(self._given, order), *(self._learnt.keys[each] for each in order if each in self._learnt.keys)]

    def _skew(self, column: Column) -> float:
        return next((each.skew for each in self._hints(column) if each.skew is not None), self._settings.skew)

    def _plan(self, domain: Sequence[Column]) -> None:
        streams, joins = self._streams, [each for each in self._links.joins if each[1][0] in domain]
        changing = [
            each for each in domain if streams[each.feed].table.changelog and streams[each.feed].is_primary(each)
        ]
        misses = any(
            join.needs_misses or {left[0].feed, right[0].feed} & self._sought_missing for join, left, right in joins
        )
        by_user = any(self._given(each).unique or self._given(each).recent for each in domain)
        may_move = not changing and all(streams[each.feed].share and not self._given(each).keys for each in domain)
        should_move = any(not any(join.unique) for join, _, _ in joins) or any(
            streams[each.feed].is_primary(each) or each in self._links.sequences_ms for each in domain
        )
        moves = by_user or (may_move and should_move)
        choices = self._moving(domain, misses=misses) if moves else self._fixed(domain, changing, misses=misses)
        for column in domain:
            equal, hints = self._links.equal[column], self._hints(column)
            kinds = [kind for each in equal if (kind := self._links.columns[each].declared)]
            first, step = self._links.lines.get(column, (1, 1))
            limits = [kind.largest // max(1, abs(step)) for kind in kinds] + [
                self._links.most.get(each, 10**15) for each in equal
            ]
            counted = next((each.keys for each in hints if each.keys), None)
            paddable = all(kind.root in (*TEXT, "BINARY", "VARBINARY") for kind in kinds)
            lengths = [
                *(self._given(each).length for each in (column, *equal)),
                *(self._learnt.keys[each].length for each in equal if each in self._learnt.keys),
            ]
            length = min([next(filter(None, lengths), 0), *(kind.size or 2**31 for kind in kinds)])
            self.keys[column] = Key(
                choices[column],
                max(1, min([*limits, *([counted] if counted and not misses else [])])),
                first - step * by_user,  # a row's number starts at zero
                step,
                length if paddable else self._given(column).length or 0,
                () if hints[0].chooses_values else next((each.values for each in hints if each.values), ()),
                next(filter(None, map(self._learnt.textures.get, equal)), None),
            )

    def _fixed(self, domain: Sequence[Column], changing: Sequence[Column], *, misses: bool) -> dict[Column, str]:
        streams, settings = self._streams, self._settings
        stated = [next((each.keys for each in self._hints(column) if each.keys), 0) for column in domain]
        usual = settings.keys or (
            0
            if settings.state_bytes and all(streams[each.feed].share for each in domain)
            else self._settings.default_keys
        )
        count = max(stated) if all(stated) else usual and max(usual, *stated)
        if changing:  # two keys of a change log must not come out as the same number
            room = math.prod(kind.largest for each in changing[:1] if (kind := self._links.columns[each].declared))
            whole = len(streams[changing[0].feed].table.primary_key) == 1
            count = min(count or room, room) if whole and room < 10**8 else count
        rates = [
            streams[each.feed].share / (1 if changing else streams[each.feed].roles) for each in changing or domain
        ]
        choices = {}
        for column in domain:
            stream, naming = streams[column.feed], salt(self._links.equal[column])
            drawn_with = self._links.draws[column]
            if column in changing:
                known = self.change_keys.get(column.feed, (1, 0))[0]
                self.change_keys[column.feed] = (count and known and max(count, known), self._skew(column))
                choices[column] = feed.changing(naming, count)
            else:
                per_row = max(rates) / stream.share if stream.share else 0
                reach = _REACH_FOR_MISSES if misses and not self._is_sought(column) else 1
                choices[column] = feed.fixed(salt(drawn_with), naming, count, self._skew(column), per_row, reach)
        return choices

    def _is_sought(self, column: Column) -> bool:
        in_anti_join = any(join.needs_misses and column in right for join, _, right in self._links.joins)
        return in_anti_join or column.feed in self._sought_missing

    def _moving(self, domain: Sequence[Column], *, misses: bool) -> dict[Column, str]:
        streams = self._streams
        sequence_ms = min(
            (self._links.sequences_ms[each] for each in domain if each in self._links.sequences_ms), default=None
        )
        numbered = [each for each in domain if self._given(each).unique]
        parents, behind_ms, span_ms = self._parents(domain)
        parents = numbered or ([] if misses or sequence_ms else parents)
        self.parents += parents
        lead = streams[(parents or domain)[0].feed]
        by_rows = numbered or any(self._given(each).recent for each in domain)
        rate = (lead.share or 1) / (1 if by_rows else _EVENTS_A_SEQUENCE if sequence_ms else lead.roles)
        keys_a_ms = rate * self._settings.rate_eps / 1000
        span = min(
            self._settings.keys or self._settings.default_keys,
            keys_a_ms * min(span_ms * _INSIDE_THE_BOUND, (sequence_ms or math.inf) / 2),
        )
        choices = {}
        for column in domain:
            given, draw = self._given(column), salt(self._links.draws[column])
            per_row = 1 if given.unique else rate / (streams[column.feed].share or 1)
            if column in parents:
                choices[column] = feed.moving(draw, per_row, 0, 1, 0)
            elif given.keys:
                choices[column] = feed.fixed(draw, 0, given.keys, self._skew(column), 1)
            else:
                behind = 0 if given.recent else 1 + math.ceil(keys_a_ms * behind_ms * bool(parents))
                skew = 0 if sequence_ms else self._skew(column)
                choices[column] = feed.moving(draw, per_row, behind, given.recent or max(1, int(span)), skew)
        return choices

    def _parents(self, domain: Sequence[Column]) -> tuple[list[Column], float, float]:
        """The columns that bring new keys, and how long after that a key is referred to: from when, for how long."""
        sides, later, behind_ms, span_ms = [], set(), 0.0, math.inf
        for join, left, right in self._links.joins:
            if left[0] in domain:
                least, most = apart_ms(self._times, join)
                if most <= 0:
                    left, right, least, most = right, left, -most, -least
                later |= {*right} if least >= 0 else {*left} & {*right}
                sides += [left, right]
                behind_ms = max(behind_ms, least)
                span_ms = min(span_ms, most - least if least >= 0 else min(most, -least))
        sides += [[each for each in domain if self._streams[each.feed].is_primary(each)]]

        def likelihood(side: list[Column]) -> tuple[bool, bool]:
            stream, name = self._streams[side[0].feed], str(side[0].path[-1].name).lower()
            named_after_it = name.removesuffix("id").strip("_") in stream.table.name.lower()
            return stream.is_primary(side[0]), name.endswith("id") and named_after_it

        candidates = (
            side
            for side in sides
            if side and not later.intersection(side) and not any(self._given(each).recent for each in side)
        )
        return max(candidates, key=likelihood, default=[]), behind_ms, span_ms
