"""Works out which numbers or strings a table computes its event time from, and in what form it expects them."""

import re

from flink_config.errors import InputError
from objectives.workloads import feed
from objectives.workloads.sql.tables import Table

TIMESTAMP_ENDS = {"TIMESTAMP_WITHOUT_TIME_ZONE": "", "TIMESTAMP_WITH_LOCAL_TIME_ZONE": "Z"}
_PATH = r"((?:`[^`]+`\.?)+)"
_SQL_FORMAT = r"(?:,'yyyy-MM-ddHH:mm:ss(?:\.SSS)?')?"
_FORMS = {
    rf"TO_TIMESTAMP_LTZ\({_PATH}(?:,3)?\)": feed.epoch(),
    rf"FROM_UNIXTIME\({_PATH}/1000{_SQL_FORMAT}\)": feed.epoch(),
    rf"TO_TIMESTAMP_LTZ\({_PATH}(?:,0|\*1000,3)\)": feed.epoch(1000),
    rf"FROM_UNIXTIME\({_PATH}{_SQL_FORMAT}\)": feed.epoch(1000),
    rf"TO_TIMESTAMP\({_PATH}{_SQL_FORMAT}\)": f'"{feed.clock()}"',
    rf"CAST\({_PATH}ASTIMESTAMP\(\d\)\)": f'"{feed.clock()}"',
}


def time_slots(table: Table) -> dict[str, str]:
    """The template for each such column. One that is a timestamp already needs none."""
    if not table.event_time:
        return {}
    # No spaces outside names, no quotes around functions, and no casts to a whole number.
    expression = re.sub(
        r"`(\w+)`\(|(`[^`]*`)|\s", lambda m: f"{m[1].upper()}(" if m[1] else m[2] or "", table.event_time
    )
    expression = re.sub(rf"CAST\({_PATH}AS(?:BIGINT|INTEGER)\)", r"\1", expression)
    slots = {path.replace("`", ""): slot for form, slot in _FORMS.items() for path in re.findall(form, expression)}
    named = {path.split("`")[1] for path in re.findall(_PATH, expression)} & table.columns.keys()
    if not slots and not any(table.columns[name].root in (*TIMESTAMP_ENDS, "ROW") for name in named):
        raise InputError(f"a trial cannot make the event time {table.event_time}; use epoch numbers or SQL's format")
    return slots
