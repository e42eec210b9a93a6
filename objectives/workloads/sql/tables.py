"""A user's table as Flink's planner resolved it."""

from pydantic import BaseModel


class DataType(BaseModel):
    root: str  # Flink's LogicalTypeRoot
    size: int = 0  # a string's length, or a decimal's digits before the point
    children: dict[str, "DataType"] = {}


class Table(BaseModel):
    name: str
    line: int
    feed: str
    ddl: str  # with the trial's connector and none of the user's options
    columns: dict[str, DataType]  # physical and metadata ones
    primary_key: list[str]
    change_log: bool
    event_time: str | None  # the expression of a computed column that has the watermark
    is_read: bool = False


class Plan(BaseModel):
    statements: list[str] = []
    tables: list[Table] = []
    error: str | None = None
    error_line: int | None = None
