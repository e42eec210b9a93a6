"""Finds the columns that state is keyed by, and which of them must take their values together."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

from objectives.workloads.sql.data.event_time import Times
from objectives.workloads.sql.query import Join, Query
from objectives.workloads.sql.query.expressions import Call, Column, Expression, Ref, Step, parts_of, refs_in, row_of
from objectives.workloads.sql.query.inversion import carriers, gives, linear, needs
from objectives.workloads.sql.tables import Table


class Groups(dict[Column, tuple[Column, ...]]):
    """Each column with all that were joined to it."""

    def __missing__(self, column: Column) -> tuple[Column, ...]:
        return (column,)

    def join(self, columns: Iterable[Column]) -> None:
        group = tuple(dict.fromkeys(member for column in columns for member in self[column]))
        self.update(dict.fromkeys(group, group))


@dataclass
class KeyLinks:
    columns: dict[Column, Ref] = field(default_factory=dict)
    equal: Groups = field(default_factory=Groups)  # they must hold the same numbers
    domains: Groups = field(default_factory=Groups)  # they draw from one set of keys, as the parts of a join's key do
    draws: Groups = field(default_factory=Groups)  # in one row, they stand for the same key
    joins: list[tuple[Join, list[Column], list[Column]]] = field(default_factory=list)
    sequences_ms: dict[Column, int] = field(default_factory=dict)
    # How a column must write its key for an expression over it to meet the other side's.
    shapes: dict[Column, str] = field(default_factory=dict)
    lines: dict[Column, tuple[int, int]] = field(default_factory=dict)  # its first number, and the step to the next
    most: dict[Column, int] = field(default_factory=dict)
    unsure: dict[Column, None] = field(default_factory=dict)  # they meet through a function that cannot be undone


def link_keys(query: Query, times: Times, tables: Iterable[Table]) -> KeyLinks:
    links = KeyLinks()

    def keys_in(*expressions: Expression, aggregated: bool = False) -> list[Ref]:
        refs = [
            ref
            for each in expressions
            for ref in carriers(each, aggregated=aggregated)
            if ref.column not in times.forms
        ]
        links.columns |= {ref.column: ref for ref in refs}
        return refs

    def columns(refs: Iterable[Ref]) -> list[Column]:
        return [ref.column for ref in refs]

    def draw_together(refs: list[Ref]) -> None:
        for row in {ref.row for ref in refs}:
            links.draws.join(ref.column for ref in refs if ref.row == row)

    pairs = []
    for join in query.joins:
        # An aggregate of a column meets that column by itself.
        own = [pair for pair in join.pairs if not _meets_its_aggregate(*pair)]
        left, right = (keys_in(*(pair[n] for pair in own), aggregated=True) for n in (0, 1))
        if left and right:
            pairs += own
            links.joins.append((join, columns(left), columns(right)))
            links.domains.join(columns([*left, *right]))
            draw_together([*left, *right])
    for condition in dict.fromkeys(each for flow in query.flows for each in flow.conditions):
        for part in parts_of(condition):
            is_pair = isinstance(part, Call) and part.name == "=" and not _meets_its_aggregate(*part.operands)
            if (
                isinstance(part, Call)
                and is_pair
                and all(any(carriers(each, aggregated=False)) for each in part.operands)
            ):
                pairs.append((part.operands[0], part.operands[1]))
    for pair in pairs:
        refs = keys_in(*pair, aggregated=True)
        links.equal.join(columns(refs))
        links.domains.join(columns(refs))
        draw_together(refs)
    for table in tables:
        refs = keys_in(*(row_of(table).inner(Step("field", name)) for name in table.primary_key))
        draw_together(refs)
    for grouping in query.groupings:
        refs = keys_in(*grouping.keys)
        # Drawn apart, the parts of a key would make nearly every row a new one.
        draw_together(list({links.equal[ref.column]: ref for ref in refs}.values()))
        if grouping.sequence_ms:
            links.sequences_ms |= dict.fromkeys(columns(refs), grouping.sequence_ms)
            links.domains.join(columns(refs))
    for left_side, right_side in [*pairs, *reversed(pairs)]:  # twice, so that a shape travels along a chain of joins
        _match_forms(links, left_side, right_side)
    return links


def _meets_its_aggregate(*sides: Expression) -> bool:
    aggregated = any(isinstance(part, Call) and part.name == "AGGREGATE" for each in sides for part in parts_of(each))
    return aggregated and len({ref.column for ref in refs_in(*sides)}) == 1


def _match_forms(links: KeyLinks, left: Expression, right: Expression) -> None:
    text = max((gives(side, links.shapes) for side in (left, right)), key=len)
    for side in (left, right):
        links.shapes |= {ref.column: shape for ref, shape in needs(side, text) or ()}
    one, other = linear(left, loosely=True), linear(right, loosely=True)
    opaque = [side for side, line in ((left, one), (right, other)) if not line and needs(side, text) is None]
    if opaque and len({each.name for each in opaque if isinstance(each, Call)}) == len(opaque):  # not on both sides
        links.unsure |= dict.fromkeys(ref.column for ref in refs_in(*opaque))
    if not (one and other) or one.ref.column == other.ref.column:
        return
    if other.ref.column in links.lines:
        one, other = other, one
    ratio = Fraction(one.factor / other.factor).limit_denominator(10**9)
    first, step = links.lines.setdefault(one.ref.column, (ratio.denominator, ratio.denominator))
    links.lines.setdefault(
        other.ref.column, (round((one.factor * first + one.offset - other.offset) / other.factor), round(step * ratio))
    )
    for line in (one, other):
        if line.below:
            links.most[line.ref.column] = max(1, line.below - 1)
