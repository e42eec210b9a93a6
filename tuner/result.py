"""The answer of a study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from flink_config.edit import ConfigChanges, snippet
from objectives.runner import RunnerName
from tuner import drift, wording
from tuner.notes import measurement_notes, scaling_note
from tuner.pareto import nearest_miss, pareto_set, recommend
from tuner.record import Context, Entry

Verdict = Literal["change", "keep", "infeasible", "unconfirmed", "predicted"]
_NEXT_STEPS = {
    "oom_killed": "Give the container more memory, or the JVM more overhead.",
    "thrashing": "Give the container more memory, or the JVM more overhead.",
    "jvm_out_of_memory": "Lower the range of managed_fraction, or give the container more memory.",
    "headroom": "Give the container more memory, or lower require.headroom.",
    "heap": "Lower the range of managed_fraction, or give the container more memory.",
    "gc": "Lower the range of managed_fraction, or give the container more memory.",
    "checkpoint": "Turn on incremental checkpoints, or raise require.checkpoint.",
    "checkpoints_failed": "Turn on incremental checkpoints, or raise require.checkpoint.",
    "latency": "Lower the rate, or raise require.latency.",
    "capacity": "Lower the rate for one TaskManager, or run more trials.",
    "fell_behind": "Lower the rate for one TaskManager, or run more trials.",
}


class Result(BaseModel):
    name: str
    runner: RunnerName
    verdict: Verdict
    container_limit_bytes: int
    rate_eps: float | None
    trials: list[Entry]
    baseline: Entry
    pareto: list[Entry]
    recommended: Entry | None
    changes: dict[str, str]
    removals: list[str]
    nearest_miss: Entry | None
    why_infeasible: list[str]
    not_compared: list[int]  # trials that ran at another machine speed
    notes: list[str]
    mlflow_run_id: str | None

    @property
    def shown(self) -> list[Entry]:
        """The baseline, then the Pareto set or the nearest miss."""
        others = [self.nearest_miss] if self.nearest_miss else self.pareto
        return [self.baseline, *(entry for entry in others if entry != self.baseline)]

    def label(self, entry: Entry) -> str:
        roles = {"baseline": entry.is_baseline, "recommended": entry == self.recommended}
        return " ".join([str(entry.number), *(role for role, has in roles.items() if has)])

    @property
    def options_to_paste(self) -> str:
        return snippet("yaml", ConfigChanges(self.changes, self.removals))

    @property
    def headline(self) -> str:
        if self.recommended is None:
            return "No setting met the requirements."
        if not (self.changes or self.removals):
            return "No trial beat today's settings without giving something up, so there is nothing to change."
        if self.verdict == "predicted":
            return f"The model favours trial {self.recommended.number}. Nothing was measured."
        return f"Trial {self.recommended.number} did best, in a single run that noise may have favoured."


def conclude(context: Context, entries: Sequence[Entry]) -> Result:
    baseline, compared = drift.comparable(entries)
    pareto = pareto_set(compared, context.container.memory_bytes)
    if not pareto or baseline.outcome in drift.OUT_OF_MEMORY:
        # With no feasible baseline there is nothing to compare with, and a setting that works is news at any speed.
        compared = drift.largest_group([entry for entry in entries if entry.feasible]) or compared
        pareto = pareto_set(compared, context.container.memory_bytes)
    recommended = recommend(pareto, baseline, context.prefer)
    miss = None if recommended else nearest_miss(entries)
    notes = [*measurement_notes(entries, context.runner), *scaling_note(context.container, context.production)]
    kept = {entry.number for entry in (baseline, *compared)}
    strays = [e.number for e in entries if (e.feasible or e.slowed) and e.number not in kept and not e.is_baseline]
    return Result(
        name=context.name,
        runner=context.runner,
        verdict="infeasible" if miss else "predicted" if context.runner == "surrogate" else "unconfirmed",
        container_limit_bytes=context.container.memory_bytes,
        rate_eps=baseline.rate_eps or context.rate_eps,
        trials=list(entries),
        baseline=baseline,
        pareto=pareto,
        recommended=recommended,
        changes=credited_changes(recommended, entries) if recommended else {},
        removals=recommended.removals if recommended else [],
        nearest_miss=miss,
        why_infeasible=list(_why_infeasible(entries, miss, context)) if miss else [],
        not_compared=strays,
        notes=[*notes, *_study_notes(context, entries, strays, baseline, recommended)],
        mlflow_run_id=context.mlflow_run_id,
    )


def credited_changes(entry: Entry, entries: Sequence[Entry]) -> dict[str, str]:
    """Its changes, without those that any trial showed the job to override."""
    overridden = {key for each in entries for key in each.overridden}
    return {key: value for key, value in entry.changes.items() if key not in overridden}


def _why_infeasible(entries: Sequence[Entry], miss: Entry, context: Context) -> Iterator[str]:
    def causes(entry: Entry) -> list[str]:
        return entry.missed if entry.outcome == "ok" else [entry.outcome]

    counts = Counter(cause for entry in entries for cause in causes(entry))
    tally = ", ".join(f"{cause} in {count}" for cause, count in counts.most_common())
    yield f"None of the {len(entries)} trials is feasible: {tally}."
    yield f"The nearest miss is trial {miss.number}: {'; '.join(wording.reasons(miss, context.require))}."
    yield _NEXT_STEPS[causes(miss)[0]]


def _study_notes(
    context: Context, entries: Sequence[Entry], strays: Sequence[int], baseline: Entry, recommended: Entry | None
) -> Iterator[str]:
    if strays:
        yield f"The machine's speed changed, so these trials are not compared: {', '.join(map(str, strays))}."
    if recommended and baseline.outcome not in drift.OUT_OF_MEMORY and not drift.like_speed(recommended, baseline):
        yield "The baseline ran at another machine speed than the recommendation. Do not compare their figures."
    if recommended and not baseline.feasible:
        yield f"Today's settings are not feasible: {'; '.join(wording.reasons(baseline, context.require))}."
    ran = next((entry.flink_version for entry in entries if entry.flink_version), None)
    if ran and context.production_version and not f"{ran}.".startswith(f"{context.production_version}."):
        yield f"Trials ran on Flink {ran} and production is on {context.production_version}. Set container.image."
    if context.rate_note:
        yield context.rate_note
    yield from context.baseline_notes
