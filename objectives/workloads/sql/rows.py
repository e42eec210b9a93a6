"""JSON templates for a table's rows: generated, or replayed from a sample."""

import base64
import datetime
import json
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from flink_config.errors import InputError
from objectives.workloads import feed
from objectives.workloads.sql.event_time import TIMESTAMP_ENDS, time_slots
from objectives.workloads.sql.tables import DataType, Table

GENERATED = object()
_LARGEST = {"TINYINT": 2**7, "SMALLINT": 2**15, "INTEGER": 2**31, "BIGINT": 2**63}
_NUMBERS = ("DECIMAL", "FLOAT", "DOUBLE")


@dataclass(frozen=True)
class Column:
    """How a column is generated. Columns with the same `keys` and `length` draw the same values, so they join."""

    keys: int
    skew: float
    length: int = 0
    values: tuple[str, ...] = ()
    unique: bool = False
    recent: int | None = None
    offset_ms: int = 0


def column_paths(columns: Mapping[str, DataType], prefix: str = "") -> Iterator[str]:
    for name, kind in columns.items():
        yield prefix + name
        if kind.root == "ROW":
            yield from column_paths(kind.children, f"{prefix}{name}.")


class Rows:
    def __init__(self, table: Table, default: Column, columns: Mapping[str, Column], compressibility: float) -> None:
        self._table, self._default, self._columns, self._compressibility = (table, default, columns, compressibility)
        self._random = random.Random(0)
        self._time_slots = time_slots(table)

    def template(self, sample: Any = GENERATED) -> str:
        return self._value(DataType(root="ROW", children=self._table.columns), "", sample)

    def _value(self, kind: DataType, path: str, sample: Any) -> str:
        column = self._columns.get(path, self._default)
        if kind.root in TIMESTAMP_ENDS:
            return f'"{feed.clock(column.offset_ms)}{TIMESTAMP_ENDS[kind.root]}"'
        if path in self._time_slots:
            return self._time_slots[path]
        if path in self._columns:
            sample = self._random.choice(column.values) if column.values else GENERATED
        if kind.root == "ROW" and (sample is GENERATED or isinstance(sample, dict)):
            fields = (
                f"{json.dumps(name)}:{self._value(child, f'{path}.{name}'.lstrip('.'), _field(sample, name))}"
                for name, child in kind.children.items()
            )
            return "{" + ",".join(fields) + "}"
        return self._generated(kind, path, column) if sample is GENERATED else _literal(kind, path, sample)

    def _generated(self, kind: DataType, path: str, column: Column) -> str:
        def drawn(most: int) -> str:
            # The key of a change log is inserted once.
            if column.unique or (self._table.change_log and path in self._table.primary_key):
                return feed.row()
            if column.recent:
                return feed.recent(column.recent, column.skew)
            return feed.key(min(column.keys, most), column.skew, walk=min(column.keys, most))

        match kind.root:
            case root if root in _LARGEST:
                return drawn(_LARGEST[root])
            case root if root in _NUMBERS:
                return drawn(10**kind.size if root == "DECIMAL" else 2**24)
            case "CHAR" | "VARCHAR":
                padding = max(0, min(column.length, kind.size) - len(str(column.keys)))
                text = feed.text(padding, self._compressibility, of_key=True) if padding else ""
                return f'"{drawn(10 ** min(kind.size, 18))}{text}"'
            case "BOOLEAN":
                return self._random.choice(("true", "false"))
            case "DATE":
                return '"2024-01-01"'
            case "TIME_WITHOUT_TIME_ZONE":
                return '"12:00:00"'
            case "BINARY" | "VARBINARY":
                return json.dumps(base64.b64encode(self._random.randbytes(column.length or 16)).decode())
            case "ARRAY":
                return "[" + ",".join(self._inner(kind.children["0"], path, column) for _ in range(2)) + "]"
            case "MAP" if kind.children["0"].root in ("CHAR", "VARCHAR"):
                return '{"a":' + self._inner(kind.children["1"], path, column) + "}"
        raise InputError(f"a trial cannot generate a value of type {kind.root}; leave the column out", key=path)

    def _inner(self, kind: DataType, path: str, column: Column) -> str:
        structured = kind.root == "ROW" or kind.root in TIMESTAMP_ENDS
        return self._value(kind, f"{path}[]", GENERATED) if structured else self._generated(kind, path, column)


def _field(sample: Any, name: str) -> Any:
    """A column that the sample lacks, such as Kafka's metadata, is generated."""
    return sample if sample is GENERATED else sample.get(name, GENERATED)


def _literal(kind: DataType, path: str, value: Any) -> str:
    """A value from a sample or a list. The message does not repeat it: it may be personal."""
    is_text = kind.root in ("CHAR", "VARCHAR")
    if value is None or (value == "" and not is_text):
        return "null"
    text = str(value).strip()
    try:
        if kind.root in _LARGEST:
            value = int(text.removesuffix(".0"))
            if not -_LARGEST[kind.root] <= value < _LARGEST[kind.root]:
                raise ValueError
        elif kind.root in _NUMBERS:
            float(text)
            value = text
        elif kind.root == "BOOLEAN":
            value = {"true": True, "false": False, "1": True, "0": False}[text.lower()]
        elif kind.root == "DATE":
            value = datetime.date.fromisoformat(text).isoformat()
        elif kind.root == "TIME_WITHOUT_TIME_ZONE":
            value = datetime.time.fromisoformat(text).isoformat("seconds")
        elif kind.children and not isinstance(value, list if kind.root == "ARRAY" else dict):
            raise ValueError
    except (ValueError, KeyError):
        raise InputError(f"the value is no {kind.root}; write it as JSON or ISO 8601 would", key=path) from None
    return json.dumps(value)
