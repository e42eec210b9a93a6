"""Reads a sample of a table's rows from JSON Lines or CSV."""

import csv
import io
import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from flink_config.errors import InputError
from flink_config.files.source import Source
from flink_config.sizes import MIB

# A sample is held on the heap of the TaskManager under test.
MAX_SAMPLE_BYTES = 8 * MIB
Row = tuple[int, dict[str, Any]]


def read_sample(path: Path, columns: Collection[str]) -> list[Row]:
    """Each row with its line. Names are matched to `columns` in any case."""
    source = Source.read(path, MAX_SAMPLE_BYTES, "keep its first rows only")
    spelt = {name.lower(): name for name in columns}
    rows = _json_rows(source) if source.text.lstrip().startswith(("{", "[")) else _csv_rows(source, spelt)
    sample = [
        (line, {key if key in columns else spelt.get(key.strip().lower(), key): value for key, value in row.items()})
        for line, row in rows
    ]
    if not any(row.keys() & set(columns) for _, row in sample):
        raise InputError(f"has no row with any of the table's columns ({', '.join(columns)})", file=path)
    return sample


def _json_rows(source: Source) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(source.text, newline=None), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise InputError("is not a JSON object; write one whole object a line", file=source.path, line=number)
            yield number, row


def _csv_rows(source: Source, spelt: Collection[str]) -> Iterator[Row]:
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
        return sum(name.strip('"\r \t').lower() in spelt for name in first_line.split(delimiter))

    # The table's own column names show which delimiter the header has.
    delimiter = max(",;\t|", key=known_names)
    if not known_names(delimiter):
        raise InputError(f"the first row must name the columns ({', '.join(spelt)})", file=source.path, line=1)
    (_, header), *body = records(delimiter)
    for line, cells in body:
        if len(cells) != len(header):
            message = f"has {len(cells)} values and the header has {len(header)}; quote values that hold {delimiter!r}"
            raise InputError(message, file=source.path, line=line)
        yield line, dict(zip(header, cells, strict=True))
