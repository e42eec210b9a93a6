"""The built-in workloads. Each keeps `keys` entries of about `payload_bytes` in RocksDB."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from objectives.workloads import Profile, SqlWorkload, feed
from objectives.workloads.feed import Feed

ENTRY_OVERHEAD_BYTES = 70
_EVENT_TIME = "ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND"


@dataclass(frozen=True)
class Shape:
    keys: int
    skew: float = 0.5
    payload_bytes: int = 1000
    compressibility: float = 0.5

    def profile(self, kind: str) -> Profile:
        entry_bytes = self.payload_bytes + ENTRY_OVERHEAD_BYTES
        return Profile(kind, self.keys * entry_bytes, entry_bytes, self.compressibility, self.skew)

    def payload(self, *, of_key: bool = False) -> str:
        return f'"payload":"{feed.text(self.payload_bytes, self.compressibility, of_key=of_key)}"'


def _table(name: str, columns: str) -> str:
    return f"CREATE TABLE {name} ({columns}) WITH ('connector' = 'flink-tuner', 'feed' = '{name}')"


def _interval(seconds: int) -> str:
    minutes, hours, days = seconds // 60, seconds // 3600, seconds // 86400
    return f"INTERVAL '{days} {hours % 24:02}:{minutes % 60:02}:{seconds % 60:02}' DAY TO SECOND"


def _join(shape: Shape, profile: Profile, condition: str, lateness: str = "") -> SqlWorkload:
    """Orders, and payments that each name one of the orders still held. Only orders make up the built state."""
    built = 2 * shape.keys
    order = f'{{"id":{feed.row()},"ms":{feed.epoch()},{shape.payload()}}}'
    paid_order = feed.recent(int(0.9 * shape.keys), shape.skew)
    payment = f'{{"order_id":{paid_order},"amount":{feed.key(10_000, 0)},"ms":{lateness}{feed.epoch()}}}'
    statements = (
        _table("orders", f"id BIGINT, payload STRING, {_EVENT_TIME}"),
        _table("payments", f"order_id BIGINT, amount INT, {_EVENT_TIME}"),
        _table("paid", "id BIGINT, payload STRING, amount INT"),
        "INSERT INTO paid SELECT o.id, o.payload, p.amount FROM orders o JOIN payments p"
        f" ON o.id = p.order_id{condition}",
    )
    feeds = {"orders": Feed(0.5, (order,)), "payments": Feed(0.5, (payment,), first_position=built)}
    return SqlWorkload(statements, feeds, built, profile)


def interval_join(shape: Shape) -> SqlWorkload:
    held_ms = 2 * shape.keys
    profile = replace(
        shape.profile("interval-join"), gets=1.0, absent_gets=1.5, seeks=2.0, writes=0.6, column_families=6
    )
    condition = f" AND p.ts BETWEEN o.ts AND o.ts + {_interval(-(-held_ms // 1000))}"
    # A late payment is behind the watermark, but its order is still held: the output does not depend on timing.
    return _join(shape, profile, condition, feed.late(0.02, held_ms // 20))


def regular_join(shape: Shape) -> SqlWorkload:
    profile = replace(
        shape.profile("regular-join"), gets=0.0, absent_gets=1.0, seeks=1.0, writes=0.55, column_families=2
    )
    return replace(_join(shape, profile, ""), options={"table.exec.state.ttl": "1 h"})


def window_aggregate(shape: Shape) -> SqlWorkload:
    event = f'{{"id":{feed.key(shape.keys, shape.skew, shape.keys)},"ms":{feed.epoch()},{shape.payload()}}}'
    # A group window writes its accumulator for every event; a window function would buffer on the heap.
    # The window outlasts the trial, because closing it would empty the state in one go.
    statements = (
        _table("events", f"id BIGINT, payload STRING, {_EVENT_TIME}"),
        _table("totals", "id BIGINT, events BIGINT, latest STRING"),
        "INSERT INTO totals SELECT id, COUNT(*), LAST_VALUE(payload) FROM events"
        " GROUP BY id, TUMBLE(ts, INTERVAL '30' DAY)",
    )
    profile = replace(shape.profile("window-aggregate"), gets=1.0, absent_gets=0.0, writes=1.0, column_families=3)
    return SqlWorkload(statements, {"events": Feed(1.0, (event,))}, shape.keys, profile)


def deduplication(shape: Shape) -> SqlWorkload:
    # A fifth more keys are drawn than were built, so some events are new.
    drawn = feed.key(int(1.2 * shape.keys), shape.skew, shape.keys)
    event = f'{{"id":{drawn},{shape.payload(of_key=True)}}}'
    statements = (
        _table("events", "id BIGINT, payload STRING, seen AS PROCTIME()"),
        _table("firsts", "id BIGINT, payload STRING"),
        "INSERT INTO firsts SELECT id, payload FROM (SELECT id, payload,"
        " ROW_NUMBER() OVER (PARTITION BY id, payload ORDER BY seen) AS n FROM events) WHERE n = 1",
    )
    new = 1 - (1 / 1.2) ** (1 - shape.skew)
    profile = replace(shape.profile("deduplication"), gets=1 - new, absent_gets=new, writes=new, column_families=1)
    return SqlWorkload(statements, {"events": Feed(1.0, (event,))}, shape.keys, profile)


BUILTINS: dict[str, Callable[[Shape], SqlWorkload]] = {
    "interval-join": interval_join,
    "regular-join": regular_join,
    "window-aggregate": window_aggregate,
    "deduplication": deduplication,
}
