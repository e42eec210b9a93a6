"""Finds the columns that a query reads as times, the form in which it reads them, and where they must lie."""

import datetime
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import permutations

from objectives.workloads.feed import EPOCH_MS, SQL_TIME
from objectives.workloads.sql.data.conditions import COMPARISONS, MIRRORED
from objectives.workloads.sql.query import Join, Query
from objectives.workloads.sql.query.expressions import (
    CASTS,
    Call,
    Column,
    Expression,
    Literal,
    Ref,
    is_text,
    is_time,
    number_in,
    parts_of,
    refs_in,
    shift_ms,
    text_in,
)
from objectives.workloads.sql.query.inversion import case_values, concatenated, split_among, subject_of

# A pattern of Java's DateTimeFormatter, or how many units of an epoch number make a second.
Form = str | Decimal
_SECONDS, _DATE = "yyyy-MM-dd HH:mm:ss", "yyyy-MM-dd"
_NOW = ("NOW", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "CURRENT_DATE", "CURRENT_ROW_TIMESTAMP", "PROCTIME_MATERIALIZE")
_HOUR_MS = 3_600_000
_LONG_MS = 30 * 24 * _HOUR_MS  # longer than any trial's log
_FUTURE_MS = 2_114_380_800_000  # 2037, whose seconds still fit an INT


@dataclass
class Times:
    forms: dict[Column, Form] = field(default_factory=dict)  # of those that are no timestamps themselves
    of_events: set[Column] = field(default_factory=set)
    offsets_ms: dict[Column, int] = field(default_factory=dict)
    start_ms: int = EPOCH_MS
    earliest_ms: dict[Column, int] = field(default_factory=dict)  # that the conditions allow
    guessed: list[Column] = field(default_factory=list)


def read_times(query: Query) -> Times:
    times = Times()
    for expression in query.expressions:
        for part in parts_of(expression):
            for subject, form in _conversions(part):
                times.forms = dict(_written_as(subject, form)) | times.forms
    for expression in query.event_times:
        found = _time_columns(expression, times)
        if not found and (refs := refs_in(expression)):  # a function of the user's reads it
            times.forms[refs[0].column] = SQL_TIME if is_text(refs[0]) else Decimal(1000)
            times.guessed.append(refs[0].column)
        times.of_events |= {ref.column for ref in _time_columns(expression, times)}
    conditions = dict.fromkeys(each for flow in query.flows for each in flow.conditions)
    written = [each for condition in conditions for each in _comparisons(condition)]
    both_ways = [*written, *((MIRRORED[sign], right, left) for sign, left, right in written)]
    for comparison in sorted(both_ways, key=lambda each: "<" in each[0]):  # lower bounds first
        _arrange(times, *comparison)
    for join in query.joins:
        _widen_ranges(times, join)
    return times


def _conversions(part: Expression) -> Iterator[tuple[Expression, Form]]:
    """The operand that a call reads as a time, and in what form."""
    if not isinstance(part, Call) or not part.operands:
        return
    subject, (second, *_) = part.operands[0], part.operands[1:] or (Literal(None),)
    if part.name in ("+", "DATETIME_PLUS") and isinstance(subject, Literal) and is_time(subject):
        yield second, Decimal(1000)  # so many milliseconds after 1970
    elif is_time(subject):
        return
    elif part.name == "FROM_UNIXTIME":
        yield subject, Decimal(1)
    elif part.name == "TO_TIMESTAMP_LTZ" and not is_text(subject):
        yield subject, Decimal(10) ** (3 if number_in(second) is None else int(number_in(second) or 0))
    elif part.name in ("TO_TIMESTAMP", "TO_TIMESTAMP_LTZ", "UNIX_TIMESTAMP", "TO_DATE"):
        usual = {"TO_DATE": _DATE, "TO_TIMESTAMP": SQL_TIME}.get(part.name, _SECONDS)
        yield subject, text_in(second) or usual
    elif part.name in ("DATE_FORMAT", "CONVERT_TZ"):
        yield subject, _SECONDS
    elif part.name in CASTS and is_time(part):
        usual = _DATE if part.type.startswith("DATE") else SQL_TIME if part.type.startswith("TIMESTAMP") else "HH:mm:ss"
        yield subject, usual if is_text(subject) else Decimal(1)


def _written_as(expression: Expression, form: Form) -> Iterator[tuple[Column, Form]]:
    if is_time(expression) or isinstance(expression, Literal):
        return
    if isinstance(expression, Ref):
        yield expression.column, form
        return
    name, operands = expression.name, expression.operands
    constants, pieces = [each for each in map(number_in, operands) if each], concatenated(expression)
    if name in ("CASE", "IF", "COALESCE", "IFNULL", "GREATEST", "LEAST"):
        inner = [(each, form) for each in case_values(expression) or operands]
    elif isinstance(form, Decimal) and name in ("*", "/", "/INT") and constants:
        inner = [(each, form / constants[0] if name == "*" else form * constants[0]) for each in operands]
    elif len(pieces) > 1 and isinstance(form, str):
        inner = list(split_among(pieces, form) or split_among(pieces, _SECONDS) or ())
    elif len(pieces) > 1 and isinstance(form, Decimal):
        inner = [(pieces[0], form / 10 ** len(text_in(pieces[-1]) or ""))]
    elif name in ("SUBSTRING", "SUBSTR", "+", "-"):
        start = int(number_in(operands[1]) or 1) if name.startswith("SUB") and isinstance(form, str) else 1
        inner = [(operands[0], f"'{'0' * (start - 1)}'{form}" if start > 1 else form)]
    else:
        inner = [(subject, form)] if (subject := subject_of(expression)) else []
    for each, its_form in inner:
        yield from _written_as(each, its_form)


def _time_columns(expression: Expression, times: Times) -> list[Ref]:
    return [ref for ref in refs_in(expression) if is_time(ref) or ref.column in times.forms]


def _comparisons(condition: Expression) -> Iterator[tuple[str, Expression, Expression]]:
    """Of alternatives, the first stands for all."""
    if isinstance(condition, Call) and condition.name in ("AND", "OR"):
        for each in condition.operands[: 1 if condition.name == "OR" else None]:
            yield from _comparisons(each)
    elif isinstance(condition, Call) and condition.name in COMPARISONS:
        yield condition.name, condition.operands[0], condition.operands[1]


def _instant_ms(literal: Expression, form: Form | None) -> int | None:
    if isinstance(form, Decimal) and (number := number_in(literal)) is not None:
        return int(1000 * number / form) if number > 10**6 else None
    with suppress(ValueError):
        instant = datetime.datetime.fromisoformat(text_in(literal) or "")
        return round(1000 * instant.replace(tzinfo=instant.tzinfo or datetime.UTC).timestamp())
    return None


def _arrange(times: Times, sign: str, left: Expression, right: Expression) -> None:
    """Moves the left side's time so that the comparison holds."""
    ours, theirs = _time_columns(left, times), _time_columns(right, times)
    if not ours or sign == "<>":
        return
    if theirs:
        if "<" in sign and ours[0].row == theirs[0].row and ours != theirs:
            _order(times, ours[0].column, theirs[0].column, shift_ms(left) - shift_ms(right))
        return
    calls = {part.name: part for each in (left, right) for part in parts_of(each) if isinstance(part, Call)}
    now_ms = times.start_ms + times.offsets_ms.get(ours[0].column, 0)
    if (
        "EXTRACT" in calls
        and text_in(calls["EXTRACT"].operands[0]) == "HOUR"
        and (hour := number_in(right)) is not None
    ):
        wanted_ms = now_ms - now_ms % (24 * _HOUR_MS) + (int(hour) + (sign == ">")) * _HOUR_MS
        wanted_ms = now_ms if "<" in sign else max(now_ms, wanted_ms)
    elif calls.keys() & _NOW:
        # A row counts as recent if it is ahead of the clock. A difference has the time on its negative side.
        recent = (">" in sign) != any(isinstance(part, Call) and part.name in _NOW for part in parts_of(left))
        wanted_ms = _FUTURE_MS if recent and sign != "=" else now_ms
    elif (limit_ms := _instant_ms(right, times.forms.get(ours[0].column))) is not None:
        column = ours[0].column
        if sign == ">":
            limit_ms += 24 * _HOUR_MS if left.type.startswith("DATE") else 1000
        if "<" in sign:
            wanted_ms = now_ms if now_ms < limit_ms else times.earliest_ms.get(column, limit_ms - _LONG_MS)
        else:
            times.earliest_ms[column] = limit_ms
            wanted_ms = limit_ms if sign == "=" else max(now_ms, limit_ms)
    else:
        return
    if times.of_events & {ref.column for ref in ours} or not times.of_events:
        times.start_ms += wanted_ms - now_ms
    else:
        times.offsets_ms[ours[0].column] = wanted_ms - times.start_ms


def _order(times: Times, lesser: Column, greater: Column, least_ms: int) -> None:
    """Of two times in one row, the greater must be at least `least_ms` after the lesser."""
    if least_ms < 0:
        return
    if greater not in times.of_events:
        times.offsets_ms[greater] = times.offsets_ms.get(lesser, 0) + least_ms + 1000
    elif lesser not in times.of_events:
        times.offsets_ms[lesser] = -least_ms - 1000


def _orders(times: Times, join: Join) -> Iterator[tuple[list[Ref], list[Ref], int]]:
    """The lesser time, the greater one on the join's other side, and by how much it must be later."""
    for sign, left, right in _comparisons(join.condition):
        lesser, greater = (left, right) if "<" in sign else (right, left)
        ours, theirs = _time_columns(lesser, times), _time_columns(greater, times)
        if sign not in ("=", "<>") and ours and theirs and ours[0].row != theirs[0].row:
            yield ours, theirs, shift_ms(lesser) - shift_ms(greater)


def _widen_ranges(times: Times, join: Join) -> None:
    """A row that is valid from one of its times until another, such as an auction, is still valid when it is met."""
    for (start, middle, _), (again, end, _) in permutations(_orders(times, join), 2):
        if middle == again and start != end and start[0].row == end[0].row:
            if end[0].column not in times.of_events:
                times.offsets_ms.setdefault(end[0].column, _LONG_MS)
            elif start[0].column not in times.of_events:
                times.offsets_ms.setdefault(start[0].column, -_LONG_MS)


def apart_ms(times: Times, join: Join) -> tuple[float, float]:
    """The least and the most by which the join's right row may follow its left one."""
    least, most = join.apart_ms or (-math.inf, math.inf)
    for lesser, greater, gap_ms in _orders(times, join):
        gap_ms += times.offsets_ms.get(lesser[0].column, 0) - times.offsets_ms.get(greater[0].column, 0)
        least, most = (max(least, gap_ms), most) if lesser[0].row < join.left_rows else (least, min(most, -gap_ms))
    return least, most
