"""Single values as JSON: from a sample or a list, within a range, or as a time."""

import datetime
import json
import math
from decimal import Decimal, InvalidOperation
from typing import Any

from flink_config.errors import InputError
from objectives.workloads import feed
from objectives.workloads.sql.data.conditions import Wish
from objectives.workloads.sql.data.event_time import Form
from objectives.workloads.sql.tables import FRACTIONAL, TEXT, WHOLE, DataType

TIME_FORMS = {
    "TIMESTAMP_WITHOUT_TIME_ZONE": feed.SQL_TIME,
    "TIMESTAMP_WITH_LOCAL_TIME_ZONE": feed.SQL_TIME + "'Z'",
    "DATE": "yyyy-MM-dd",
    "TIME_WITHOUT_TIME_ZONE": "HH:mm:ss",
}
_USUAL_WIDTH = Decimal(1000)  # of a range that has one end
_MOST_DECIMALS = 9


def escaped(template: str) -> str:
    """As the inside of a JSON string. The slots stay."""
    return "\t".join(part if n % 2 else json.dumps(part)[1:-1] for n, part in enumerate(template.split("\t")))


def time_slot(form: Form, offset_ms: int) -> str:
    if isinstance(form, str):
        return feed.clock(form, offset_ms)
    zeros = max(0, math.ceil(math.log10(form / 1000)))  # finer than the log's milliseconds
    return feed.epoch(max(1, round(1000 / form)), offset_ms) + "0" * zeros


def within(wish: Wish, kind: DataType) -> str:
    """A number between the wish's bounds."""
    low, high = wish.low, wish.high
    if low is not None and low == high:
        return str(int(low)) if kind.root in WHOLE or low == int(low) else f"{low:f}"
    if low is None:
        high = high or Decimal(0)
        low = min(Decimal(1), high / 2) if high > 0 else high - max(_USUAL_WIDTH, -9 * high)
    if high is None:
        high = low + max(_USUAL_WIDTH, 9 * abs(low))
    low, high = max(low, Decimal(-kind.largest)), min(high, Decimal(kind.largest))
    most = 0 if kind.root in WHOLE else min(kind.decimals, _MOST_DECIMALS) if kind.root == "DECIMAL" else _MOST_DECIMALS
    decimals = 0 if kind.root in TEXT else min(most, 2)
    while decimals < most and math.ceil(low.scaleb(decimals)) > math.floor(high.scaleb(decimals)):
        decimals += 1
    first, last = math.ceil(low.scaleb(decimals)), math.floor(high.scaleb(decimals))
    return feed.between(first, max(first, last), decimals)


def literal(kind: DataType, path: str, value: Any) -> str:
    """A value from a sample or a list. The message does not repeat it: it may be personal."""
    if value is None or (value == "" and kind.root not in TEXT):
        return "null"
    text = str(value).strip()
    try:
        if kind.root in WHOLE:
            value = int(text.removesuffix(".0"))
            if not -WHOLE[kind.root] <= value < WHOLE[kind.root]:
                raise ValueError
        elif kind.root in FRACTIONAL:
            if not Decimal(text).is_finite() and kind.root == "DECIMAL":
                raise ValueError
            value = text
        elif kind.root == "BOOLEAN":
            value = {"true": True, "false": False, "1": True, "0": False}[text.lower()]
        elif kind.root == "DATE":
            value = datetime.date.fromisoformat(text).isoformat()
        elif kind.root == "TIME_WITHOUT_TIME_ZONE":
            value = datetime.time.fromisoformat(text).isoformat("seconds")
        elif kind.children and not isinstance(value, list if kind.root == "ARRAY" else dict):
            raise ValueError
    except (ValueError, KeyError, InvalidOperation):
        raise InputError(f"the value is no {kind.root}; write it as JSON or ISO 8601 would", key=path) from None
    return json.dumps(value)
