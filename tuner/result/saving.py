"""What the advised TaskManager saves, and what other sizes would cost and give."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from flink_config import keys
from objectives.cost import Pricing
from objectives.measurement import ContainerSize
from objectives.requirements import Requirements
from search_spaces.presets import OVERHEAD
from search_spaces.size import NETWORK_MIN
from tuner.confirmation.screening import Screened, screened
from tuner.records.confirmation import WINNING, Confirmation, Contest, typical
from tuner.records.counters import COUNTERS
from tuner.records.figures import CAPACITY, CHECKPOINT, COST, LATENCY, Figure
from tuner.records.scale import origin
from tuner.records.trial import Entry
from tuner.result import figure_text
from tuner.result.verdict_text import fate

SIZE_TITLES = ("size", "cost", LATENCY.title, CHECKPOINT.title, CAPACITY.title, "uploaded", "figures", "result")
_LOSSES = {"failed_soak": "failed its soak", "climbing": "memory climbed", "gives_up": "may be slower than today"}
_UPLOADED = COUNTERS["uploaded_bytes"]


class SizePoint(BaseModel):
    container: ContainerSize
    cost_ratio: float
    latency_p99_ms: float | None
    checkpoint_s: float | None
    capacity_eps: float | None
    uploaded_bytes_per_event: float | None
    measured: bool
    basis: str
    misses: list[str]  # requirements, and timings that are worse than today's or too close to it to prove
    # Today's value of each of those timings, in the run that this one was compared with.
    compared_with: dict[str, float | None] = {}
    role: str | None = None  # today or advised

    def _timing(self, figure: Figure, value: float | None) -> str:
        todays = self.compared_with.get(figure.name)
        return figure.text(value) + (f" (today {figure.text(todays)})" if todays else "")

    @property
    def cells(self) -> tuple[str, ...]:
        uploaded = self.uploaded_bytes_per_event
        return (
            figure_text.size(self.container) + f" ({self.role})" * bool(self.role),
            COST.text(self.cost_ratio),
            self._timing(LATENCY, self.latency_p99_ms),
            self._timing(CHECKPOINT, self.checkpoint_s),
            CAPACITY.text(self.capacity_eps),
            "-" if uploaded is None else f"{uploaded:,.0f} B/event",
            self.basis,
            ", ".join(self.misses) or "ok",
        )


class Saving(BaseModel):
    """Money is for a month of all the job's TaskManagers, in the currency of the prices."""

    today: ContainerSize
    advised: ContainerSize
    taskmanagers: int
    monthly_today: float
    monthly_advised: float
    prices_assumed: bool
    curve: list[SizePoint]  # the cheapest first

    @property
    def sentence(self) -> str:
        count, saved = self.taskmanagers, self.monthly_today - self.monthly_advised
        prices = "assumed prices in dollars" if self.prices_assumed else "your prices"
        today = f"{self.monthly_today:,.0f} a month for {count} TaskManager{'s' * (count != 1)}, at {prices}"
        if self.advised == self.today:
            return f"Today's size of {figure_text.size(self.today)} costs {today}."
        effect = f"saves {saved:,.0f} of" if saved > 0 else f"adds {-saved:,.0f} to"
        return f"{figure_text.size(self.advised)} in place of {figure_text.size(self.today)} {effect} {today}."


def saving(
    require: Requirements,
    baseline: Entry,
    advised: Entry | None,
    tried: Sequence[Screened[Entry]],
    contests: Sequence[Contest],
) -> Saving:
    """`baseline` and `advised` may be medians of reruns."""
    pricing = require.pricing
    assert pricing
    size = (advised and advised.container) or pricing.today
    # For each size, a run that passed stands before one that did not, and a measurement before a prediction.
    others = [_screened_point(each, pricing) for each in tried]
    points = {p.container: p for p in sorted(others, key=lambda p: (p.measured, not p.misses, p.capacity_eps or 0))}
    for lost_size, contest in _lost(contests):
        reruns = typical(contest.finalist_runs, require)
        lost = Entry.model_validate(dict(reruns) | {"number": -1, "reruns": len(contest.finalist_runs)})
        points[lost_size] = _point(lost, pricing, [_LOSSES.get(contest.ruling or "", "lost its reruns")])
    for role, entry in (("advised", advised), ("today", baseline)):
        if entry:
            point = _point(entry, pricing, _misses(screened(entry, entry, require)))
            points[point.container] = point.model_copy(update={"role": role})
    return Saving(
        today=pricing.today,
        advised=size,
        taskmanagers=pricing.taskmanagers,
        monthly_today=pricing.monthly(pricing.today),
        monthly_advised=pricing.monthly(size),
        prices_assumed=pricing.assumed,
        curve=sorted(points.values(), key=lambda point: point.cost_ratio),
    )


def _lost(contests: Sequence[Contest]) -> Iterator[tuple[ContainerSize, Contest]]:
    for contest in contests:
        size = next((m.container for m in contest.finalist_runs), None)
        if size and contest.ruling not in (None, *WINNING):
            yield size, contest


def _misses(size: Screened[Entry]) -> list[str]:
    m = size.run
    if m.outcome != "ok":
        return [m.outcome]
    worse = [f"worse {each.name}" for each in size.worse if each.name not in m.missed]
    return [*(f"misses {name}" for name in m.missed), *worse] or [f"{each.name} too close" for each in size.too_close]


def _screened_point(size: Screened[Entry], pricing: Pricing) -> SizePoint:
    named = size.too_close if size.is_acceptable else size.worse
    compared_with = {figure.name: figure.of(size.today) for figure in named}
    return _point(size.run, pricing, _misses(size)).model_copy(update={"compared_with": compared_with})


def _point(entry: Entry, pricing: Pricing, misses: list[str]) -> SizePoint:
    size = entry.container or pricing.today
    return SizePoint(
        container=size,
        cost_ratio=pricing.ratio(size),
        latency_p99_ms=entry.latency_p99_ms,
        checkpoint_s=entry.checkpoint_s,
        capacity_eps=entry.capacity_eps,
        uploaded_bytes_per_event=_UPLOADED.of(entry),
        measured=entry.source == "measured",
        basis=f"{entry.reruns} reruns" if entry.reruns else "one run" if entry.source == "measured" else origin(entry),
        misses=misses,
    )


def size_reasons(
    confirmation: Confirmation, sizes: Sequence[Screened[Entry]], advised: Entry, require: Requirements
) -> dict[str, str]:
    """For each key of the size in the diff, what the nearest smaller TaskManager showed."""
    own = advised.container
    assert own
    missed = {
        each.run.container: f"{'; '.join(_why(each, require))} (measured once)"
        for each in sizes
        if each.run.container and not each.passed
    }
    missed |= {size: f"it {fate(each, 'cost', require)}" for size, each in _lost(confirmation.against_baseline)}
    less_memory = (each for each in missed if each.memory_bytes < own.memory_bytes)
    fewer_cpus = (each for each in missed if each.cpus < own.cpus)
    nearest = {
        keys.PROCESS_SIZE: max(less_memory, key=lambda each: (each.cpus >= own.cpus, each.memory_bytes), default=None),
        keys.CPU_AMOUNT: max(fewer_cpus, key=lambda each: (each.cpus, each.memory_bytes), default=None),
    }
    reasons = dict.fromkeys((keys.MANAGED_FRACTION, OVERHEAD + "fraction"), "the memory is divided anew for this size")
    reasons |= {
        key: f"with {figure_text.size(size)}, {missed[size]}" if size else "no smaller size was seen to miss"
        for key, size in nearest.items()
    }
    reasons[NETWORK_MIN] = "production's shuffles need more than a trial's; container.count says how wide they are"
    return {key: reason for key, reason in reasons.items() if key in advised.changes}


def _why(size: Screened[Entry], require: Requirements) -> Iterator[str]:
    yield from figure_text.reasons(size.run, require)
    for figure in (*size.worse, *size.too_close) if size.run.feasible else ():
        own, todays = (figure.text(figure.of(each)) for each in (size.run, size.today))
        unclear = ", too close for reruns to show that it is no worse" * (figure in size.too_close)
        yield f"{figure.title} is {own} against today's {todays}{unclear}"


def bound_notes(sizes: Sequence[Screened[Entry]], advised: ContainerSize, require: Requirements) -> Iterator[str]:
    """Tells of less memory or fewer CPUs that only the rule of "no worse" keeps out."""
    for each in sorted(sizes, key=lambda each: each.run.cost_ratio or 1):
        size = each.run.container or advised
        is_smaller = size.cpus < advised.cpus or size.memory_bytes < advised.memory_bytes
        if each.run.feasible and not each.passed and is_smaller:
            figures = (*each.worse, *each.too_close)
            yield (
                f"With {figure_text.size(size)} the job met the requirements in one run, but"
                f" {'; '.join(_why(each, require))}. To allow that, set"
                f" {' and '.join(f'require.{figure.name}' for figure in figures)}."
                + "".join(_todays_range(sizes, figure) for figure in figures)
            )
            return


def _todays_range(sizes: Sequence[Screened[Entry]], figure: Figure) -> str:
    """A sentence that helps to choose the bound. It is empty where all runs gave the same."""
    values = sorted(value for each in sizes if (value := figure.of(each.today)))
    least, most = figure.text(values[0]), figure.text(values[-1])
    return f" Today's {figure.title} ranged from {least} to {most} between runs." * (least != most)
