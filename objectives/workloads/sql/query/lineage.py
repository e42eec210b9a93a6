"""Follows each field and condition of a compiled plan back to the source tables' columns."""

import graphlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, TypeVar

from objectives.workloads.sql.query import Flow, Grouping, Join, Query
from objectives.workloads.sql.query.expressions import (
    UNKNOWN,
    Call,
    Expression,
    Literal,
    Ref,
    Step,
    call,
    field_types,
    is_time,
    number_in,
    parts_of,
    read_expression,
    refs_in,
    row_of,
    text_in,
    with_rows,
)
from objectives.workloads.sql.query.nodes import Node, describe
from objectives.workloads.sql.tables import Table

T = TypeVar("T")
_MOST_FLOWS = 64
# Their result is, or grows with, one of the values that they take.
_LIKE_THEIR_ARGUMENT = re.compile(r"\$(MIN|MAX|AVG|\$?SUM0?|(FIRST|LAST|SINGLE|ANY)_VALUE|LAG|LEAD)\$")
_UNBOUNDED_SEQUENCE_MS = 60_000


def read_query(compiled: Mapping[str, Any], tables: Sequence[Table]) -> Query:
    return _Lineage(tables).follow(compiled)


def _thinned(flows: Sequence[T]) -> list[T]:
    return list(flows[:: 1 + len(flows) // _MOST_FLOWS])


class _Lineage:
    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables, self._query = {table.identifier: table for table in tables}, Query()
        self._names = {table.feed: table.name for table in tables}

    def follow(self, compiled: Mapping[str, Any]) -> Query:
        # A planner numbers on from its last plan, and a trial's starts at one.
        before = min(each["id"] for each in compiled["nodes"]) - 1
        nodes = {each["id"]: Node(each, each["id"] - before) for each in compiled["nodes"]}
        for edge in compiled["edges"]:
            nodes[edge["target"]].inputs.append(nodes[edge["source"]])
        order = graphlib.TopologicalSorter({key: [each["id"] for each in node.inputs] for key, node in nodes.items()})
        for node in map(nodes.__getitem__, order.static_order()):
            width = len(field_types(node.get("outputType", {})))
            flows = _thinned(self._flows(node))
            node.flows = [replace(flow, fields=tuple(map(flow.at, range(width)))) for flow in flows]
        self._query.operators = [each for key in sorted(nodes) for each in describe(nodes[key], self._names)]
        return self._query

    def _flows(self, node: Node) -> list[Flow]:
        if node.kind == "table-source-scan":
            table = self._table(node["scanTableSource"], self._query.scanned)
            return [self._row_of(table, node["outputType"])]
        if node.kind == "values":
            return [Flow(tuple(self._read(each, Flow()) for each in row)) for row in node["tuples"]] or [Flow()]
        if node.join_spec:
            return [
                self._join(node, *sides) for sides in _thinned(list(product(*(each.flows for each in node.inputs))))
            ]
        flows = [flow for each in node.inputs for flow in each.flows]
        if node.kind == "sink":
            self._table(node["dynamicTableSink"], self._query.written)
        if node.kind in ("sink", "multi-join"):
            self._query.flows += flows
        if node.kind == "expand":
            return [self._project(flow, fields, None) for flow in flows for fields in node["projects"]]
        return [self._step(node, flow) for flow in flows]

    def _step(self, node: Node, flow: Flow) -> Flow:
        if node.kind.endswith("calc"):
            return self._project(flow, node["projection"], node.get("condition"))
        if node.kind.endswith("correlate"):
            return self._correlate(node, flow)
        if node.kind == "lookup-join":
            return self._lookup(node, flow)
        if node.kind == "match":
            return self._match(node, flow)
        if node.kind == "watermark-assigner":
            self._query.event_times[flow.at(node["rowtimeFieldIndex"])] = None
        if node.kind == "multi-join":
            return Flow()
        keys = tuple(map(flow.at, node.key_indexes))
        node.keyed_by += keys
        if keys and node.kind != "sink":
            self._query.groupings.append(Grouping(keys))
        if node.kind == "over-aggregate":
            calls = [each for group in node["overSpec"]["groups"] for each in group["aggCalls"]]
            return replace(flow, fields=(*flow.fields, *(self._aggregate(node, flow, each) for each in calls)))
        if node.kind.endswith("aggregate"):
            # The second half of a split aggregate has the first half's results where it expects them.
            second = node.kind.startswith(("global", "incremental"))
            if second:
                node.keyed_by += tuple(key for first in node.feeding for key in first.keyed_by)
            results = (self._aggregate(node, flow, each) for each in node.get("aggCalls", ()))
            fields = (*keys, *(flow.fields[len(keys) :] if second else results))
            return replace(flow, fields=fields, unique=keys if node.window_ms is None else None)
        keeps_one = node.kind.endswith("deduplicate") or node.get("rankRange", {}).get("end") == 1
        return replace(flow, unique=keys) if keeps_one else flow

    def _table(self, spec: Mapping[str, Any], use: dict[str, None]) -> Table:
        named = spec["table"]
        table = self._tables[named if isinstance(named, str) else named["identifier"]]
        use[table.feed] = None
        return table

    @staticmethod
    def _row_of(table: Table, row_type: Any) -> Flow:
        refs = {name: row_of(table).inner(Step("field", name)) for name in field_types(row_type)}
        return Flow(tuple(refs.values()), (), (table.feed,), tuple(refs[name] for name in table.primary_key) or None)

    def _read(self, node: Mapping[str, Any], flow: Flow | Callable[[Mapping[str, Any]], Expression]) -> Expression:
        expression = read_expression(node, (lambda ref: flow.at(ref["inputIndex"])) if isinstance(flow, Flow) else flow)
        plain = with_rows(expression, lambda _: 0)
        if plain not in self._query.expressions:
            self._query.expressions[plain] = None
            for part in parts_of(plain):
                if isinstance(part, Call) and part.name in ("CASE", "IF"):
                    self._query.choices[(*part.operands[:-1:2], Literal(True))] = None
        return expression

    def _project(self, flow: Flow, fields: Iterable[Any] | None, condition: Any) -> Flow:
        flow = flow.where(self._read(condition, flow)) if condition else flow
        return flow if fields is None else replace(flow, fields=tuple(self._read(each, flow) for each in fields))

    def _aggregate(self, node: Node, flow: Flow, spec: Mapping[str, Any]) -> Expression:
        arguments = tuple(map(flow.at, spec["argList"]))
        if node.kind.startswith("global"):
            return UNKNOWN
        if spec.get("filterArg", -1) >= 0:
            self._query.choices[(with_rows(flow.at(spec["filterArg"]), lambda _: 0), Literal(True))] = None
        if spec.get("distinct") and arguments:
            node.keyed_by += arguments
            self._query.groupings.append(Grouping(arguments))
        alike = arguments and _LIKE_THEIR_ARGUMENT.match(spec.get("internalName", ""))
        return call("AGGREGATE", arguments[0]) if alike else UNKNOWN

    def _correlate(self, node: Node, flow: Flow) -> Flow:
        names = list(field_types(node["outputType"]))

        def inputs(ref: Mapping[str, Any]) -> Expression:
            return flow.at(ref["inputIndex"] if "inputIndex" in ref else names.index(ref["name"]))

        function, added = self._read(node["functionCall"], inputs), Flow()
        array = function.operands[0] if isinstance(function, Call) and "UNNEST" in function.name else None
        if isinstance(array, Call) and array.name == "SPLIT" and isinstance(whole := array.operands[0], Ref):
            added = Flow((whole.inner(Step("part", 0, text_in(array.operands[1]) or ","), "VARCHAR"),))
        elif isinstance(array, Ref) and array.declared and array.declared.root == "ARRAY":
            element = array.inner(Step("element", "*"))
            fields = element.declared.children if element.declared and element.type == "ROW" else ()
            added = Flow(tuple(element.inner(Step("field", name)) for name in fields) or (element,))
        added = self._project(added, None, node.get("condition"))
        return Flow((*flow.fields, *added.fields), (*flow.conditions, *added.conditions), flow.rows)

    def _lookup(self, node: Node, left: Flow) -> Flow:
        table = self._table(node["temporalTable"]["lookupTableSource"], self._query.looked_up)
        right = self._row_of(table, node["temporalTable"]["outputType"]).shifted(len(left.rows))
        fields = list(right.fields)
        for index, key in node["lookupKeys"].items():  # the stand-in gives them back as they were asked for
            fields[int(index)] = left.at(key["index"]) if "index" in key else self._read(key["literal"], left)
        right = replace(right, fields=tuple(fields))
        right = self._project(right, node.get("projectionOnTemporalTable"), node.get("filterOnTemporalTable"))
        both = Flow((*left.fields, *right.fields), (*left.conditions, *right.conditions), (*left.rows, *right.rows))
        return self._project(self._project(both, None, node.get("preFilterCondition")), None, node.get("joinCondition"))

    def _join(self, node: Node, left: Flow, right: Flow) -> Flow:
        spec, right = node.join_spec, right.shifted(len(left.rows))
        pairs = tuple(zip(map(left.at, spec["leftKeys"]), map(right.at, spec["rightKeys"]), strict=True))
        both = Flow((*left.fields, *right.fields), (*left.conditions, *right.conditions), (*left.rows, *right.rows))
        further = self._read(spec["nonEquiCondition"], both) if spec.get("nonEquiCondition") else Literal(True)
        node.keyed_by += tuple(side for pair in pairs for side in pair)
        unique = tuple(
            side.unique is not None and {*refs_in(*side.unique)} <= {*refs_in(*(pair[n] for pair in pairs))}
            for n, side in enumerate((left, right))
        )
        keys = tuple(pair for pair in pairs if not any(map(is_time, pair)))
        join = Join(
            keys,
            (unique[0], unique[1] or node.kind == "temporal-join"),
            further,
            len(left.rows),
            node.apart_ms,
            needs_misses=spec["joinType"] == "ANTI",
        )
        self._query.joins.append(join)
        # Where a side may be missing, a test for NULL asks for rows with no partner, not for NULL in the table.
        optional = (spec["joinType"] in ("RIGHT", "FULL"), spec["joinType"] in ("LEFT", "FULL"))
        marked = (
            call("OPTIONAL", each, type=each.type) if may_lack else each
            for side, may_lack in zip((left, right), optional, strict=True)
            for each in side.fields
        )
        matching = () if join.needs_misses else (further, *(call("=", *pair) for pair in keys))
        kept = left.unique if join.unique[1] else right.unique if join.unique[0] else None
        return replace(both.where(*matching), fields=tuple(marked), unique=kept)

    def _match(self, node: Node, flow: Flow) -> Flow:
        spec = node["matchSpec"]
        events = {name: flow.shifted(n * len(flow.rows)) for n, name in enumerate(spec["patternDefinitions"])}

        def inputs(ref: Mapping[str, Any]) -> Expression:
            return events.get(ref.get("alpha", ""), flow).at(ref["inputIndex"])

        defined = [_of_this_event(self._read(each, inputs)) for each in spec["patternDefinitions"].values()]
        keys = tuple(map(flow.at, node.key_indexes))
        node.keyed_by += keys
        # What must be the same in two events of a match goes with the key.
        same = (part for each in defined for part in parts_of(each) if isinstance(part, Call) and part.name == "=")
        alike = [
            refs[0] for each in same if len(refs := refs_in(*each.operands)) == 2 and refs[0].column == refs[1].column
        ]
        self._query.groupings.append(Grouping((*keys, *alike), node.window_ms or _UNBOUNDED_SEQUENCE_MS))
        measures = (_of_this_event(self._read(each, inputs)) for each in spec["measures"].values())
        conditions = (each for event in events.values() for each in event.conditions)
        return Flow((*keys, *measures), (*conditions, *defined), flow.rows * max(1, len(events)))


def _of_this_event(expression: Expression) -> Expression:
    """Without MATCH_RECOGNIZE's ways to name an event of the pattern. An earlier event is left to chance."""
    if not isinstance(expression, Call):
        return expression
    operands = tuple(map(_of_this_event, expression.operands))
    if expression.name in ("PREV", "LAST", "FIRST", "FINAL", "RUNNING"):
        return UNKNOWN if len(operands) > 1 and number_in(operands[1]) else operands[0]
    return replace(expression, operands=operands)
