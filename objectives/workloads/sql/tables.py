"""A user's table as Flink's planner resolved it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

Changelog = Literal["", "upsert", "all"]
TEXT = ("CHAR", "VARCHAR")
WHOLE = {"TINYINT": 2**7, "SMALLINT": 2**15, "INTEGER": 2**31, "BIGINT": 2**63}  # each with its first number too large
FRACTIONAL = ("DECIMAL", "FLOAT", "DOUBLE")
TIMES = ("TIMESTAMP_WITHOUT_TIME_ZONE", "TIMESTAMP_WITH_LOCAL_TIME_ZONE", "DATE", "TIME_WITHOUT_TIME_ZONE")


@dataclass(frozen=True)
class DataType:
    root: str  # Flink's LogicalTypeRoot
    size: int = 0  # a string's length, or a decimal's digits before the point
    children: Mapping[str, "DataType"] = field(default_factory=dict)
    decimals: int = 0

    @property
    def is_number(self) -> bool:
        return self.root in WHOLE or self.root in FRACTIONAL

    @property
    def largest(self) -> int:
        """The largest whole number that it holds exactly."""
        if self.root in ("DECIMAL", *TEXT):
            return int(10 ** min(self.size, 15)) - 1
        return min(10**15, WHOLE.get(self.root, 2**24 if self.root == "FLOAT" else 10**15) - 1)


STRING = DataType("VARCHAR", 2**31 - 1)


@dataclass(frozen=True)
class Table:
    name: str
    line: int
    feed: str
    columns: Mapping[str, DataType]  # physical and metadata ones
    identifier: str = ""  # with its catalog and database, quoted
    ddl: str = ""  # with the trial's connector and none of the user's options
    connector: str = ""  # the user's
    primary_key: tuple[str, ...] = ()
    changelog: Changelog = ""
    cache: str = ""  # the kind of its lookup cache


def column_paths(columns: Mapping[str, DataType], prefix: str = "") -> Iterator[str]:
    """The columns and their nested fields, as an experiment file names them."""
    for name, kind in columns.items():
        yield prefix + name
        if kind.root == "ROW":
            yield from column_paths(kind.children, f"{prefix}{name}.")
