"""The counters for each event, which are quiet enough for one trial to show whether a change matters."""

from dataclasses import dataclass

from pydantic import BaseModel

from objectives.measurement import Measurement


@dataclass(frozen=True)
class Counter:
    name: str  # of its field in PerEvent
    title: str
    template: str
    # A rise counts if it is over both: this share of the counter, and this amount.
    least_share: float
    least_amount: float
    is_time: bool = False  # so it falls as the machine's speed rises

    def of(self, m: Measurement) -> float | None:
        value: float | None = getattr(m.per_event, self.name, None)
        return value

    def text(self, value: float) -> str:
        return self.template.format(value)

    def rise(self, before: float, after: float) -> float:
        """In multiples of the least rise that counts."""
        return (after - before) / max(self.least_share * before, self.least_amount)


COUNTERS = {
    each.name: each
    for each in (
        Counter("block_misses", "block misses for each event", "{:.2f}", 0.04, 0.02),
        Counter("compaction_bytes", "compaction bytes for each event", "{:,.0f}", 0.05, 20),
        Counter("uploaded_bytes", "bytes uploaded for each event", "{:,.0f}", 0.05, 5),
        Counter("disk_read_bytes", "bytes read from disk for each event", "{:,.0f}", 0.1, 100),
        Counter("stall_us", "write stalls for each event", "{:,.1f} µs", 0.25, 2),
        Counter("cpu_us", "CPU time for each event", "{:,.1f} µs", 0.1, 0.1, is_time=True),
        Counter("task_cpu_us", "the tasks' CPU time for each event", "{:,.1f} µs", 0.1, 0.1, is_time=True),
    )
}


class Effect(BaseModel):
    """What got worse in a trial that had one change undone."""

    scale: int
    # A counter or a figure, by its name. A time is as it would have been at the machine speed of `with_it`.
    name: str | None = None
    with_it: float = 0
    without: float = 0
    failure: str | None = None  # instead: the outcome of that trial, or the requirements that it missed
