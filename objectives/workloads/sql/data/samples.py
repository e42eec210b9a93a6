"""Reads a sample of a table's rows from JSON Lines or CSV, and matches its names to the table's columns."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flink_config.errors import InputError
from flink_config.files.source import Source
from flink_config.sizes import MIB
from objectives.workloads.sql.tables import DataType, column_paths

MAX_SAMPLE_BYTES = 8 * MIB
Row = tuple[int, dict[str, Any]]


@dataclass
class Sample:
    path: Path
    rows: list[Row] = field(default_factory=list)  # each with its line, under the table's own names
    unused: dict[str, None] = field(default_factory=dict)  # its names that match no column
    matched: set[str] = field(default_factory=set)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def read_sample(path: Path, columns: Mapping[str, DataType]) -> Sample:
    """Case and separators do not count in a name: `Order Id`, `orderId` and `order_id` are the same."""
    source, sample = Source.read(path, MAX_SAMPLE_BYTES, "keep its first rows only"), Sample(path)
    is_json = source.text.lstrip().startswith(("{", "["))
    matcher = _Matcher(sample, DataType("ROW", children=columns))
    for line, row in _json_rows(source) if is_json else _csv_rows(source, columns):
        try:
            sample.rows.append((line, matcher.row(row)))
        except InputError as error:
            raise error.at(file=path, line=line) from None
    if not sample.matched:
        raise InputError(f"has no row with any of the table's columns ({', '.join(columns)})", file=path)
    return sample


class _Matcher:
    def __init__(self, sample: Sample, table: DataType) -> None:
        self._sample, self._table = sample, table
        self._known: dict[tuple[str, str], tuple[str, ...]] = {}

    def row(self, written: dict[str, Any]) -> dict[str, Any]:
        # Debezium wraps a row in an envelope.
        if "op" in written and not {"before", "after"} & self._table.children.keys():
            written = next((each for key in ("after", "before") if isinstance(each := written.get(key), dict)), written)
        return dict(self._value(written, self._table, ""))

    def _value(self, written: Any, kind: DataType, path: str) -> Any:
        if kind.children and isinstance(written, str):
            written = parsed_json(written) or written  # a cell of a CSV file may hold JSON
        if kind.root == "ARRAY" and isinstance(written, list):
            return [self._value(each, kind.children["0"], path + "[].") for each in written]
        if kind.root != "ROW" or not isinstance(written, dict):
            return written
        row: dict[str, Any] = {}
        taken: dict[tuple[str, ...], str] = {}
        for name in sorted(written, key=lambda name: name not in kind.children):
            if (path, name) not in self._known:
                self._known[path, name] = _column_named(name, kind, path)
            steps = self._known[path, name]
            if steps in taken and taken[steps] not in kind.children:
                raise InputError(
                    f"both {taken[steps]} and {name} could be this column; keep one", key=path + ".".join(steps)
                )
            if not steps or steps in taken:
                self._sample.unused[path + name] = None
                continue
            taken[steps], owner, inner = name, row, kind
            for step in steps[:-1]:
                owner[step] = owner[step] if isinstance(owner.get(step), dict) else {}
                owner, inner = owner[step], inner.children[step]
            self._sample.matched.add(path + ".".join(steps))
            owner[steps[-1]] = self._value(written[name], inner.children[steps[-1]], f"{path}{'.'.join(steps)}.")
        return row


def _paths(kind: DataType) -> Iterator[tuple[str, ...]]:
    for name, child in kind.children.items():
        yield (name,)
        yield from ((name, *inner) for inner in (_paths(child) if child.root == "ROW" else ()))


def _column_named(name: str, row: DataType, path: str) -> tuple[str, ...]:
    """The steps to it, which are several for a name like `customer.id`. None for a name that the row lacks."""
    for spelt in (str.strip, lambda text: text.strip().casefold(), _letters):
        found = [steps for steps in _paths(row) if spelt(".".join(steps)) == spelt(name)]
        if len(found) > 1:
            meanings = " or ".join(path + ".".join(steps) for steps in found)
            raise InputError(f"this could be {meanings}; write it as the table does", key=path + name)
        if found:
            return found[0]
    return ()


def parsed_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _json_rows(source: Source) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(source.text, newline=None), 1):
        if line.strip():
            if not isinstance(row := parsed_json(line), dict):
                raise InputError("is not a JSON object; write one whole object a line", file=source.path, line=number)
            yield number, row


def _csv_rows(source: Source, columns: Mapping[str, DataType]) -> Iterator[Row]:
    known = set(map(_letters, column_paths(columns)))

    def records(delimiter: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(
            io.StringIO(source.text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            yield from ((reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells))
        except csv.Error as error:
            raise InputError(
                f"is not valid CSV ({error}); check its quotes", file=source.path, line=reader.line_num
            ) from None

    def known_names(delimiter: str) -> int:
        first_line = source.text.lstrip().partition("\n")[0]
        return sum(_letters(name) in known for name in first_line.split(delimiter))

    # The table's own column names show which delimiter the header has.
    delimiter = max(",;\t|", key=known_names)
    if not known_names(delimiter):
        raise InputError(f"the first row must name the columns ({', '.join(columns)})", file=source.path, line=1)
    (first, header), *body = records(delimiter)
    if twice := next((name for name in header if _letters(name) in known and header.count(name) > 1), None):
        raise InputError("the header has this name twice; keep one", file=source.path, line=first, key=twice)
    for line, cells in body:
        if len(cells) != len(header):
            message = f"has {len(cells)} values and the header has {len(header)}; quote values that hold {delimiter!r}"
            raise InputError(message, file=source.path, line=line)
        yield line, {name: cell for name, cell in zip(header, cells, strict=True) if name.strip()}
