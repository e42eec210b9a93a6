"""Works out what columns must hold for an expression to give a wanted text or number."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from objectives.workloads.sql.query.expressions import (
    CASTS,
    Call,
    Column,
    Expression,
    Literal,
    Ref,
    is_time,
    number_in,
    refs_in,
    text_in,
)
from objectives.workloads.sql.query.patterns import KEY
from objectives.workloads.sql.tables import TEXT

# These leave a value that is already in their form as it is.
_KEEPING = (
    *CASTS,
    *("OPTIONAL", "AGGREGATE", "COALESCE", "IFNULL", "NULLIF", "ABS", "ROUND", "FLOOR", "CEIL", "TRUNCATE"),
    *("LOWER", "UPPER", "INITCAP", "LTRIM", "RTRIM", "BTRIM", "REPLACE", "REGEXP_REPLACE", "URL_DECODE"),
    *("LEFT", "RIGHT", "GREATEST", "LEAST"),
)
_TESTS = ("=", "<>", "<", "<=", ">", ">=", "LIKE", "IS NULL", "IS NOT NULL")
_CUTS = ("SUBSTRING", "SUBSTR")


def subject_of(expression: Expression) -> Expression | None:
    """The operand that the call hands on, for values that need no change."""
    if not isinstance(expression, Call) or not expression.operands:
        return None
    if expression.name == "TRIM":
        return expression.operands[-1]
    # The planner may write COALESCE and NULLIF as a CASE with one arm that is no constant.
    arms = [each for each in case_values(expression) if not isinstance(each, Literal)]
    if len(arms) == 1 and refs_in(*expression.operands[:-1:2]) == refs_in(arms[0]):
        return arms[0]
    return expression.operands[0] if expression.name in _KEEPING else None


def case_values(expression: Call) -> tuple[Expression, ...]:
    return (*expression.operands[1::2], expression.operands[-1]) if expression.name in ("CASE", "IF") else ()


def concatenated(expression: Expression) -> list[Expression]:
    """The pieces of a concatenation, or the expression itself."""
    if not isinstance(expression, Call) or expression.name not in ("CONCAT", "||", "CONCAT_WS"):
        return [expression]
    operands = list(expression.operands)
    if expression.name == "CONCAT_WS":
        operands = [each for piece in operands[1:] for each in (operands[0], piece)][1:]
    return [piece for each in operands for piece in concatenated(each)]


def split_among(pieces: list[Expression], text: str) -> list[tuple[Expression, str]] | None:
    """The part of `text` that each piece which is no constant must give."""
    open_pieces = [each for each in pieces if not isinstance(each, Literal)]
    form = "".join(re.escape(str(each.value)) if isinstance(each, Literal) else "(.+?)" for each in pieces)
    found = re.fullmatch(form, text, re.DOTALL)
    return list(zip(open_pieces, found.groups(), strict=True)) if found else None


def needs(expression: Expression, text: str) -> list[tuple[Ref, str]] | None:
    """None where that is beyond this module."""
    if isinstance(expression, Ref):
        return [(expression, text)]
    if subject := subject_of(expression):
        return needs(subject, text)
    if not isinstance(expression, Call):
        return None
    if expression.name in _CUTS and (start := number_in(expression.operands[1])) is not None:
        return needs(expression.operands[0], "0" * max(0, int(start) - 1) + text)
    pieces = concatenated(expression)
    parts = split_among(pieces, text) if len(pieces) > 1 else None
    found = [needs(piece, part) for piece, part in parts or ()]
    return None if parts is None or None in found else [each for inner in found for each in inner or ()]


def gives(expression: Expression, shapes: Mapping[Column, str]) -> str:
    """The text around the key, where each column holds the key in its shape."""
    if isinstance(expression, Ref):
        return shapes.get(expression.column, KEY)
    if isinstance(expression, Literal):
        return text_in(expression) or str(expression.value)
    if len(pieces := concatenated(expression)) > 1:
        return "".join(gives(piece, shapes) for piece in pieces)
    return gives(subject, shapes) if (subject := subject_of(expression)) else KEY


@dataclass(frozen=True)
class Linear:
    """`factor` times a column, plus `offset`."""

    ref: Ref
    factor: Decimal = Decimal(1)
    offset: Decimal = Decimal(0)
    below: int | None = None  # a column's value from here on comes out changed, as under MOD


def linear(expression: Expression, *, loosely: bool = False) -> Linear | None:
    """With `loosely`, MOD and SUBSTRING count as handing small numbers on."""
    if isinstance(expression, Ref):
        return Linear(expression)
    if subject := subject_of(expression):
        inner = linear(subject, loosely=loosely)
        digits = (
            number_in(expression.operands[1])
            if isinstance(expression, Call) and expression.name in ("LEFT", "RIGHT")
            else None
        )
        return inner and Linear(inner.ref, inner.factor, inner.offset, 10 ** min(15, int(digits))) if digits else inner
    if not isinstance(expression, Call) or not expression.operands:
        return None
    name, (first, *others) = expression.name, expression.operands
    swapped = name in ("+", "*", "-") and bool(others) and number_in(first) is not None
    inner = linear(others[0] if swapped else first, loosely=loosely)
    constant = number_in(first if swapped else others[-1]) if others else Decimal(0)
    if inner is None or constant is None:
        return None
    ref, factor, offset = inner.ref, inner.factor, inner.offset
    if name == "-" and (swapped or not others):
        return Linear(ref, -factor, constant - offset)
    if name in ("+", "-"):
        return Linear(ref, factor, offset + (constant if name == "+" else -constant))
    if name in ("*", "/", "/INT") and constant:
        by = constant if name == "*" else 1 / constant
        return Linear(ref, factor * by, offset * by)
    if loosely and (name in ("MOD", "%") or name in _CUTS):
        below = int(constant) if name not in _CUTS else 10 ** min(15, int(constant)) if len(others) > 1 else None
        return Linear(ref, factor, offset, below)
    return None


def carriers(expression: Expression, *, aggregated: bool) -> Iterator[Ref]:
    """The columns whose values make the expression's differ. Those that only choose an arm of a CASE do not."""
    if isinstance(expression, Ref):
        kind = expression.declared
        if not is_time(expression) and (kind is None or kind.is_number or kind.root in (*TEXT, "BINARY", "VARBINARY")):
            yield expression
    elif isinstance(expression, Call) and expression.name not in (*_TESTS, *["AGGREGATE"] * (not aggregated)):
        for operand in case_values(expression) or expression.operands:
            yield from carriers(operand, aggregated=aggregated)
