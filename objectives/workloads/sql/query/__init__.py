"""What a plan asks of its input: the conditions that rows must pass, the keys that must meet, the times it reads."""

from dataclasses import dataclass, field, replace

from objectives.workloads.operators import Operator
from objectives.workloads.sql.query.expressions import UNKNOWN, Expression, with_rows


@dataclass(frozen=True)
class Flow:
    """One way in which an operator's output row comes about. A union has several."""

    fields: tuple[Expression, ...] = ()
    conditions: tuple[Expression, ...] = ()
    rows: tuple[str, ...] = ()  # the feed of each input row that has a part in it
    unique: tuple[Expression, ...] | None = None  # fields that no two of its rows share

    def at(self, index: int) -> Expression:
        return self.fields[index] if 0 <= index < len(self.fields) else UNKNOWN

    def shifted(self, by: int) -> "Flow":
        def moved(expressions: tuple[Expression, ...]) -> tuple[Expression, ...]:
            return tuple(with_rows(each, lambda row: row + by) for each in expressions)

        return Flow(moved(self.fields), moved(self.conditions), self.rows, self.unique and moved(self.unique))

    def where(self, *conditions: Expression) -> "Flow":
        return replace(self, conditions=(*self.conditions, *conditions))


@dataclass(frozen=True)
class Join:
    pairs: tuple[tuple[Expression, Expression], ...]  # left and right
    # Whether each side has one row for a key.
    unique: tuple[bool, bool]
    condition: Expression  # all but the pairs
    left_rows: int  # the input rows with a lower number are on its left
    # The least and the most by which the right row follows the left one. Negative where it comes first.
    apart_ms: tuple[int, int] | None = None
    needs_misses: bool = False  # the query is about the rows that find no partner


@dataclass(frozen=True)
class Grouping:
    keys: tuple[Expression, ...]
    # For MATCH_RECOGNIZE, which needs several events of a key close together: how close.
    sequence_ms: int | None = None


@dataclass
class Query:
    operators: list[Operator] = field(default_factory=list)
    flows: list[Flow] = field(default_factory=list)  # into the sinks
    joins: list[Join] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    # Each entry lists conditions of which some rows should meet one and some another, as the arms of a CASE.
    choices: dict[tuple[Expression, ...], None] = field(default_factory=dict)
    expressions: dict[Expression, None] = field(default_factory=dict)  # all that the job computes
    event_times: dict[Expression, None] = field(default_factory=dict)
    scanned: dict[str, None] = field(default_factory=dict)
    looked_up: dict[str, None] = field(default_factory=dict)
    written: dict[str, None] = field(default_factory=dict)
