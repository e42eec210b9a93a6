"""The expressions of a compiled plan, written in terms of the source tables' columns."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from functools import reduce
from typing import Any, NamedTuple

from objectives.workloads.sql.tables import DataType, Table

_MOST_NODES = 5000  # of one expression, which views on views can double again and again
_NUMBER_TYPES = ("TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE", "INTERVAL")
_MONTH_MS = 30 * 86_400_000
CASTS = ("CAST", "TRY_CAST", "REINTERPRET")


class Step(NamedTuple):
    """One step into a value: a row's `field`, a map's `item`, an array's `element`, or into a string."""

    kind: str  # also `json`, `part` of a split, `group` of a regular expression, `pair` of a key and a value
    name: str | int
    detail: str = ""  # the JSON value's type, the separator, the regular expression, or both separators


class Column(NamedTuple):
    feed: str
    path: tuple[Step, ...]

    @property
    def stored(self) -> str:
        """The column or nested field that holds it, as an experiment file names it."""
        depth = next((n for n, step in enumerate(self.path) if step.kind != "field"), len(self.path))
        return ".".join(str(step.name) for step in self.path[:depth])

    def inner(self, step: Step) -> "Column":
        return Column(self.feed, (*self.path, step))


@dataclass(frozen=True)
class Ref:
    """A column of one of the input rows that together make an output row."""

    column: Column
    row: int = 0
    type: str = field(default="", compare=False)
    declared: DataType | None = field(default=None, compare=False)  # None for a piece of a string
    size = 1

    def inner(self, step: Step, kind: str = "") -> "Ref":
        children = self.declared.children if self.declared else {}
        declared = children.get({"field": str(step.name), "element": "0", "item": "1"}.get(step.kind, ""))
        return Ref(self.column.inner(step), self.row, declared.root if declared else kind, declared)


@dataclass(frozen=True)
class Literal:
    value: Decimal | str | bool | None
    type: str = ""
    size = 1


@dataclass(frozen=True)
class Call:
    name: str
    operands: tuple["Expression", ...] = ()
    type: str = ""
    size: int = field(default=1, compare=False)


Expression = Ref | Literal | Call
UNKNOWN = Call("?")


def row_of(table: Table) -> Ref:
    return Ref(Column(table.feed, ()), type="ROW", declared=DataType("ROW", children=table.columns))


def call(name: str, *operands: Expression, type: str = "") -> Expression:
    size = 1 + sum(each.size for each in operands)
    return Call(name, operands, type, size) if size < _MOST_NODES else UNKNOWN


def is_time(expression: Expression) -> bool:
    return expression.type.startswith(("TIME", "DATE"))


def is_text(expression: Expression) -> bool:
    return expression.type.startswith(("CHAR", "VARCHAR"))


def parts_of(expression: Expression) -> Iterator[Expression]:
    yield expression
    for operand in expression.operands if isinstance(expression, Call) else ():
        yield from parts_of(operand)


def refs_in(*expressions: Expression) -> list[Ref]:
    return list(dict.fromkeys(part for each in expressions for part in parts_of(each) if isinstance(part, Ref)))


def with_rows(expression: Expression, row: Callable[[int], int]) -> Expression:
    if isinstance(expression, Call):
        return replace(expression, operands=tuple(with_rows(each, row) for each in expression.operands))
    return replace(expression, row=row(expression.row)) if isinstance(expression, Ref) else expression


def number_in(expression: Expression) -> Decimal | None:
    if isinstance(expression, Literal) and not isinstance(expression.value, bool | None):
        with suppress(InvalidOperation):
            return number if (number := Decimal(expression.value)).is_finite() else None
    return None


def text_in(expression: Expression) -> str | None:
    return expression.value if isinstance(expression, Literal) and isinstance(expression.value, str) else None


def type_name(written: Any) -> str:
    return str(written.get("type", "") if isinstance(written, dict) else written or "")


def field_types(row_type: Any) -> dict[str, str]:
    """The names and types of a row type, which the plan has as a map or as SQL."""
    if isinstance(row_type, dict):
        return {each["name"]: type_name(each["fieldType"]) for each in row_type.get("fields", ())}
    fields, depth = {}, 0
    for token in re.finditer(r"`((?:[^`]|``)*)` (\w+)|'[^']*'|[<>]", row_type):
        depth += (token[0] == "<") - (token[0] == ">")
        if depth == 1 and token[2]:
            fields[token[1].replace("``", "`")] = token[2]
    return fields


def read_expression(node: Mapping[str, Any], inputs: Callable[[Mapping[str, Any]], Expression]) -> Expression:
    """`inputs` resolves a reference to the operator's input."""
    kind = type_name(node.get("type"))
    match node["kind"]:
        case "LITERAL":
            return _literal(node.get("value"), kind)
        case "FIELD_ACCESS":
            owner = read_expression(node["expr"], inputs) if node["expr"]["kind"] != "CORREL_VARIABLE" else None
            if owner is None:
                return inputs(node)
            found = _inside(owner, [Step("field", node["name"])], "")
            return call("FIELD", owner) if found is UNKNOWN else found
        case "INPUT_REF" | "PATTERN_INPUT_REF":
            found = inputs(node)
            return replace(found, type=kind) if not isinstance(found, Literal) else found
        case "CALL":
            name = re.sub(r"^\$|\$\d+$", "", node.get("internalName") or node.get("sqlKind") or "USER FUNCTION")
            if name == "SEARCH":
                return _search(read_expression(node["operands"][0], inputs), node["operands"][1])
            operands = [read_expression(each, inputs) for each in node.get("operands", ())]
            if name in CASTS and isinstance(operands[0], Literal):  # as where a join's other side is VALUES
                return replace(operands[0], type=kind)
            return _extraction(name, operands, kind) or call(name, *operands, type=kind)
    return UNKNOWN


def _literal(value: Any, kind: str) -> Literal:
    is_number = kind.startswith(_NUMBER_TYPES) and value is not None
    return Literal(Decimal(str(value)) if is_number else value, kind)


def _search(subject: Expression, literal: Mapping[str, Any]) -> Expression:
    """The planner's form of IN, BETWEEN and their negations, as comparisons."""

    def within(limits: Mapping[str, Any]) -> Expression:
        ends = [(sign, limits[end]) for sign, end in ((">", "lower"), ("<", "upper")) if end in limits]
        values = [_literal(end["value"], type_name(literal["type"])) for _, end in ends]
        if len(values) == 2 and values[0] == values[1]:
            return call("=", subject, values[0])
        signs = [sign + "=" * (end["boundType"] == "CLOSED") for sign, end in ends]
        return call("AND", *(call(sign, subject, value) for sign, value in zip(signs, values, strict=True)))

    ranges = literal["sarg"].get("ranges", ())
    points = [each["upper"]["value"] for each in ranges if each.get("upper", {}).get("boundType") == "OPEN"]
    lowers = [each["lower"]["value"] for each in ranges if each.get("lower", {}).get("boundType") == "OPEN"]
    if (
        points
        and points == lowers
        and len(points) == len(ranges) - 1
        and "lower" not in ranges[0]
        and "upper" not in ranges[-1]
    ):
        return call("AND", *(call("<>", subject, _literal(each, type_name(literal["type"]))) for each in points))
    return call("OR", *map(within, ranges), *[call("IS NULL", subject)] * (literal["sarg"].get("nullAs") == "TRUE"))


def _inside(owner: Expression, steps: Sequence[Step], kind: str) -> Expression:
    # What is cut out of a trimmed or recased string can as well be put into the string itself.
    while isinstance(owner, Call) and owner.name in (
        *CASTS,
        "TRIM",
        "LOWER",
        "UPPER",
        "URL_DECODE",
        "AGGREGATE",
        "OPTIONAL",
    ):
        owner = owner.operands[-1]
    return reduce(lambda ref, step: ref.inner(step, kind), steps, owner) if isinstance(owner, Ref) else UNKNOWN


def _extraction(name: str, operands: Sequence[Expression], kind: str) -> Expression | None:
    """A call that takes a piece out of a column is a column of its own, which the generator puts in its place."""
    if len(operands) < 2 or not all(isinstance(each, Literal) for each in operands[1:]):
        return None
    owner, texts = operands[0], [text_in(each) or "" for each in operands[1:]]
    index = int(number_in(operands[-1]) or 0)
    match name:
        case "ITEM" if isinstance(owner, Call) and owner.name == "STR_TO_MAP":
            separators = [text_in(each) or "" for each in owner.operands[1:]] or [",", "="]
            owner, steps = owner.operands[0], [Step("pair", texts[0], "\0".join(separators).replace("\\", ""))]
        case "ITEM" if isinstance(owner, Call) and owner.name == "SPLIT":
            steps = [Step("part", index - 1, text_in(owner.operands[1]) or ",")]
            owner = owner.operands[0]
        case "ITEM":
            steps = [Step("item", texts[0]) if is_text(operands[1]) else Step("element", index - 1)]
        case "JSON_VALUE" | "JSON_QUERY" | "JSON_EXISTS":
            found = re.findall(r"""\.([^.\[\]]+)|\[['"](.*?)['"]\]|\[(\d+|\*)\]""", texts[0].partition("$")[2])
            steps = [Step("json", dotted or named or int(place.replace("*", "0"))) for dotted, named, place in found]
            if steps and name == "JSON_VALUE":
                steps[-1] = steps[-1]._replace(detail=re.split(r"\W", kind)[0])
        case "SPLIT_INDEX":
            steps = [Step("part", index, texts[0] or chr(int(number_in(operands[1]) or 44)))]
        case "REGEXP_EXTRACT":
            steps = [Step("group", index if len(operands) > 2 else 0, texts[0])]
        case "PARSE_URL":
            query = re.escape(texts[1]) + "=" if len(texts) > 1 else ""
            steps = [
                Step("group", {"HOST": 1, "PATH": 2}.get(texts[0], 3), rf"https://([^/]+)(/[^?]*)\?{query}([^&]*)")
            ]
        case _:
            return None
    if not steps or (isinstance(steps[-1].name, int) and not 0 <= steps[-1].name < 1000):
        return None
    piece = _inside(owner, steps, kind)
    return None if piece is UNKNOWN else call("IS NOT NULL", piece) if name == "JSON_EXISTS" else piece


def shift_ms(expression: Expression) -> int:
    """The interval that the expression adds to its time."""
    if not isinstance(expression, Call) or not expression.operands:
        return 0
    own, last = 0, expression.operands[-1]
    if expression.name in ("+", "-") and last.type.startswith("INTERVAL"):
        own = int(number_in(last) or 0) * (-1 if expression.name == "-" else 1)
        own *= _MONTH_MS if "MONTH" in last.type or "YEAR" in last.type else 1
    return own + shift_ms(expression.operands[0])
