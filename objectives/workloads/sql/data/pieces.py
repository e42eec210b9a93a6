"""The pieces that a query takes out of its columns: items of maps and arrays, JSON fields, parts of strings."""

from collections import defaultdict
from collections.abc import Iterable

from objectives.workloads.sql.query.expressions import Column, Step


class Pieces:
    def __init__(self, read: Iterable[Column]) -> None:
        self._steps: dict[Column, dict[Step, None]] = defaultdict(dict)
        for column in read:
            for depth, step in enumerate(column.path):
                self._steps[Column(column.feed, column.path[:depth])][step] = None

    def of(self, column: Column, *kinds: str) -> list[Step]:
        return [step for step in self._steps.get(column, ()) if step.kind in kinds]

    def holds_json(self, column: Column) -> bool:
        return bool(self.of(column, "json"))

    def inner(self, column: Column, step: Step) -> Column:
        """The column under the name by which the query reads it. All that it does not name count as one."""
        named = (each for each in self.of(column, step.kind) if each.name == step.name)
        return column.inner(next(named, step._replace(name="*") if step.kind == "element" else step))
