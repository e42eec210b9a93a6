"""One node of a compiled plan, and the operator that it becomes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from objectives.workloads.operators import Operator
from objectives.workloads.sql.query import Flow
from objectives.workloads.sql.query.expressions import UNKNOWN, Expression, read_expression, refs_in, shift_ms
from objectives.workloads.sql.query.inversion import carriers

_STATEFUL = re.compile(
    r"(?!local-|lookup-).*(aggregate|join|rank|deduplicate|sort|limit)|match|changelog-normalize|process-table-function"
)
_PERIOD = re.compile(r"PT?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")


class Node(dict[str, Any]):
    def __init__(self, written: Mapping[str, Any], number: int) -> None:
        super().__init__({key: value for key, value in written.items() if value is not None})
        self.kind = re.sub(r"^stream-exec-|_\d+$", "", written["type"])
        self.number = number
        self.inputs: list[Node] = []
        self.flows: list[Flow] = []
        self.keyed_by: tuple[Expression, ...] = ()

    @property
    def name(self) -> str:
        kind = "sink-materializer" if self.kind == "sink" and self.stateful else self.kind
        return f"{kind.title().replace('-', '')}[{self.number}]"

    @property
    def stateful(self) -> bool:
        session = self.kind == "window-table-function" and "gap" in self._window
        return bool(_STATEFUL.fullmatch(self.kind) or self.get("requireUpsertMaterialize") or session)

    @property
    def join_spec(self) -> Mapping[str, Any]:
        return dict(self.get("intervalJoinSpec", self).get("joinSpec", {}))

    @property
    def key_indexes(self) -> list[int]:
        owner = self.get("matchSpec") or self.get("overSpec") or self
        partition = owner.get("partition") or owner.get("partitionSpec") or {}
        named = self.get("grouping") or self.get("uniqueKeys") or self.get("partitionKeys")
        if self.kind.startswith("incremental"):
            named = self["finalAggGrouping"]
        return list(named or partition.get("fields") or self._window.get("partitionKeys") or ())

    @property
    def _window(self) -> Mapping[str, Any]:
        return dict(self.get("windowing", self.get("leftWindowing", self)).get("window", {}))

    @property
    def apart_ms(self) -> tuple[int, int] | None:
        """How long after the left row of a join the right one may come."""
        if bounds := self.get("intervalJoinSpec", {}).get("windowBounds"):
            return -bounds["leftUpperBound"], -bounds["leftLowerBound"]
        # Rows that are a quarter of a window apart mostly fall into the same one.
        return None if self.window_ms is None else (-self.window_ms // 4, self.window_ms // 4)

    @property
    def window_ms(self) -> int | None:
        if bounds := self.get("intervalJoinSpec", {}).get("windowBounds"):
            return int(max(abs(bounds["leftLowerBound"]), abs(bounds["leftUpperBound"])))
        if interval := self.get("matchSpec", {}).get("interval"):
            return int(interval["value"])
        if "overSpec" in self and not (group := self["overSpec"]["groups"][0])["isRows"]:
            offset, constants = group["lowerBound"].get("offset"), self["overSpec"].get("constants")
            if offset and constants:
                return int(float(constants[offset["inputIndex"] - self["overSpec"]["originalInputFields"]]["value"]))
        length = next((self._window[key] for key in ("maxSize", "size", "gap") if key in self._window), None)
        if period := _PERIOD.fullmatch(str(length)):
            return round(
                sum(float(n or 0) * ms for n, ms in zip(period.groups(), (3_600_000, 60_000, 1000), strict=True))
            )
        return 0 if self.kind == "temporal-sort" else None

    @property
    def on_processing_time(self) -> bool:
        windowing = self.get("windowing", self.get("leftWindowing", {}))
        bounds = self.get("intervalJoinSpec", {}).get("windowBounds", {})
        in_field = self._window.get("timeField", {}).get("fieldType", {})
        return False in (windowing.get("isRowtime"), bounds.get("isEventTime")) or in_field.get("kind") == "PROCTIME"

    @cached_property
    def due_ms(self) -> int | None:
        """The event time after which it has emitted rows, if it ever does. None where the clock or the data decides."""
        before = [each.due_ms for each in self.inputs]
        if None in before or (self.window_ms and self.on_processing_time) or "gap" in self._window:
            return None
        if self.kind == "watermark-assigner":
            own = abs(shift_ms(read_expression(self["watermarkExpr"], lambda _: UNKNOWN)))
        elif self.kind == "interval-join" and self.apart_ms:
            own = max(0, self.apart_ms[0], -self.apart_ms[1])
        else:
            own = (self.window_ms or 0) * self.emits_late
        return own + max(filter(None, before), default=0)

    @property
    def emits_late(self) -> bool:
        return self.stateful and "window" in self.kind

    @cached_property
    def feeding(self) -> tuple["Node", ...]:
        """The operators just before it."""
        nearest = (each.feeding if each.kind == "exchange" else (each,) for each in self.inputs)
        return tuple(each for found in nearest for each in found)

    @cached_property
    def stateful_before(self) -> tuple[str, ...]:
        nearest = (name for each in self.inputs for name in ([each.name] if each.stateful else each.stateful_before))
        return tuple(dict.fromkeys(nearest))

    @cached_property
    def event_times(self) -> tuple[Expression, ...]:
        if self.kind == "watermark-assigner":
            return tuple(flow.at(self["rowtimeFieldIndex"]) for flow in self.flows)
        return tuple(dict.fromkeys(time for each in self.inputs for time in each.event_times))


def describe(node: Node, table_names: Mapping[str, str]) -> Iterator[Operator]:
    def named(expressions: Iterable[Expression]) -> tuple[str, ...]:
        columns = (ref.column for ref in refs_in(*expressions))
        return tuple(dict.fromkeys(f"{table_names[each.feed]}.{each.stored}" for each in columns))

    # A filter's own condition counts too, since it is what starves the operator behind it.
    flows = node.flows if node.kind.endswith("calc") else [flow for each in node.inputs for flow in each.flows]
    if node.kind != "exchange":
        yield Operator(
            node.name,
            node.stateful,
            keys=named(ref for key in node.keyed_by for ref in carriers(key, aggregated=True)),
            filters=named(condition for flow in flows for condition in flow.conditions),
            times=named(node.event_times),
            inputs=tuple(each.name for each in node.feeding),
            after=node.stateful_before,
            window_ms=node.window_ms if node.stateful else None,
            due_ms=node.due_ms,
            on_processing_time=node.on_processing_time,
            emits_late=node.emits_late,
            must_match=node.join_spec.get("joinType") in ("INNER", "SEMI"),
        )
