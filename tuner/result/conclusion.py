"""The answer of a study."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from objectives.measurement import OUT_OF_MEMORY
from objectives.requirements import Requirements
from objectives.runner import RunnerName
from search_spaces.backends import backend_of
from search_spaces.container import Container
from tuner.confirmation.evidence import Compared, comparison
from tuner.confirmation.reasons import ranked_changes, reasons
from tuner.confirmation.screening import screened, screened_sizes
from tuner.experiment.schema import Preference
from tuner.records import machine_speed
from tuner.records.backend_rival import champion_of, rival_of
from tuner.records.confirmation import Confirmation, Contest, typical
from tuner.records.context import Context, Verdict
from tuner.records.failures import Failure
from tuner.records.latency_floor import at_latency_floor, buffer_timeout_ms
from tuner.records.scale import origins
from tuner.records.setting import Setting
from tuner.records.study_record import StudyRecord
from tuner.records.trial import Entry
from tuner.records.what_ran import Ran, what_ran
from tuner.result import figure_text, verdict_text
from tuner.result.backend_advice import BackendAdvice, backend_advice
from tuner.result.bottleneck import what_limits
from tuner.result.caveats import measurement_notes, not_tested, scaling_note
from tuner.result.checkpoint_bytes import CheckpointBytes, checkpoint_bytes
from tuner.result.saving import Saving, bound_notes, saving, size_reasons
from tuner.result.standing import Standing
from tuner.search.pareto import nearest_miss, pareto_set, recommend

_ON_HASHMAP = (
    "The job is on hashmap, and the search's trials ran on RocksDB. A confirmed study says which backend wins."
)


class Result(BaseModel):
    name: str
    runner: RunnerName
    verdict: Verdict
    headline: str
    ran: Ran
    prefer: Preference
    container: Container
    container_limit_bytes: int
    required_headroom_bytes: int
    rate_eps: float | None
    trials: list[Entry]
    # Where there are reruns, these two hold their medians, and nothing from the search.
    baseline: Entry
    recommended: Entry | None
    search_baseline: Entry
    pareto: list[Entry]
    changes: dict[str, str]
    removals: list[str]
    production_options: dict[str, str]
    withdrawn: Failure | None = None  # why what this study confirmed is no longer advised
    standing_study: str | None = None  # whose confirmed advice holds, while this one is unconfirmed
    reasons: dict[str, str] = {}
    comparison: list[Compared] = []
    checkpoint_bytes: CheckpointBytes | None = None
    cost_ratio: float | None = None  # the advised TaskManager's cost over today's
    saving: Saving | None = None
    backend: BackendAdvice | None = None
    confirmation: Confirmation | None = None
    limits: list[str] = []
    importance: dict[str, dict[str, float]] = {}
    nearest_miss: Entry | None
    why_infeasible: list[str]
    not_compared: list[int]  # trials that ran at another machine speed, or on other hardware
    not_tested: list[str] = []
    notes: list[str]
    mlflow_run_id: str | None
    report: str | None = None  # its file; `run` and `show` look for it
    report_is_current: bool = Field(False, exclude=True)

    @property
    def shown(self) -> list[Entry]:
        """Of the search: the baseline, then the Pareto set or the nearest miss."""
        others = [self.nearest_miss] if self.nearest_miss else self.pareto
        # Reruns may have confirmed a trial that ran at another machine speed than the Pareto set.
        others = [*others, *(entry for entry in self.trials if self.recommends(entry) and entry not in others)]
        return [self.search_baseline, *(entry for entry in others if entry.number != self.search_baseline.number)]

    @property
    def on_miniatures(self) -> bool:
        return bool(self.ran.miniatures)

    @property
    def search_origin(self) -> str:
        """Of the figures of the search's trials."""
        return origins(entry for entry in self.trials if not entry.is_baselines_miniature)

    @property
    def counted(self) -> list[Entry]:
        """Those shown that have counters, and the baseline's miniature to compare other miniatures with."""
        tie = [entry for entry in self.trials if entry.is_baselines_miniature][:1]
        return [entry for entry in (self.search_baseline, *tie, *self.shown[1:]) if entry.per_event]

    @property
    def contest(self) -> Contest | None:
        return self.confirmation.decisive if self.confirmation else None

    @property
    def soak_summary(self) -> str | None:
        return verdict_text.soak_summary(self.contest.soak, self.container_limit_bytes) if self.contest else None

    def recommends(self, entry: Entry) -> bool:
        """Whether this trial of the search is the recommendation, or the one that it was shortened from."""
        return self.recommended is not None and entry.number == self.recommended.number

    def role(self, entry: Entry) -> str | None:
        if self.recommended is None or not self.recommends(entry):
            return None
        return "recommended" if self.recommended.options == entry.options else "finalist"

    def label(self, entry: Entry) -> str:
        return " ".join(filter(None, [str(entry.number), "baseline" * entry.is_baseline, self.role(entry)]))

    @property
    def options_to_paste(self) -> str:
        size = self.recommended.container if self.recommended else None
        is_todays = size and (size.memory_bytes, size.cpus) == (self.container.memory_bytes, self.container.cpus)
        return figure_text.to_paste(self.changes, self.removals, None if is_todays else size)

    @property
    def gain(self) -> str | None:
        """In a few words. Only a confirmed change has one."""
        if self.verdict != "change" or self.contest is None:
            return None
        return verdict_text.gain(self.contest, self.prefer, self.container_limit_bytes)


def conclude(stored: StudyRecord, entries: Sequence[Entry], standing: Standing) -> Result:
    context = stored.context
    assert context
    result = _of_the_search(context, entries, stored, standing.deaths(stored))
    if (confirmation := stored.confirmed) and confirmation.prefer == context.prefer:
        result = _confirmed(result, confirmation, context)
        if failure := standing.withdrawal(stored, confirmation):
            result = _withdrawn(result, failure, stored)
    _add_cost(result, context.require)
    champion, its_figures = champion_of(stored, result.search_baseline, context.require)
    if (rival := rival_of(stored, champion)) and rival.confirmation.finished_s:
        failure = standing.withdrawal(stored, rival.confirmation) if rival.confirmation.winner else None
        result.backend = backend_advice(rival, its_figures, result.search_baseline, context.require, failure)
    elif backend_of(context.production_options) == "hashmap":
        result.notes.append(_ON_HASHMAP)
    if result.verdict == "unconfirmed" and not result.withdrawn and (earlier := standing.instead_of(stored)):
        result.standing_study = None if earlier.withdrawn else earlier.study.name
        result.notes.insert(0, verdict_text.earlier_advice(earlier))
    if context.subject and context.stand_in:
        result = _of_a_stand_in(result, context.subject.name)
    elif pending := [each for each in stored.confirmations if not each.finished_s]:
        pairs = pending[0].pairs_run
        result.notes.insert(0, f"A confirmation is unfinished after {pairs} pairs of reruns. Run again to finish it.")
    if result.contest is None:  # the reruns have a note of their own
        result.notes[:0] = _floor_note(result)
    soak = result.contest.soak if result.contest else None
    if (
        context.runner != "surrogate"
        and not result.withdrawn
        and (not (result.changes or result.removals) or (soak and soak.soak and soak.soak.climbing))
    ):
        # A miniature's waits and CPU share are not those of the full size.
        limited = next(m for m in (result.nearest_miss, result.recommended, result.baseline) if m and not m.miniature)
        result.limits = list(what_limits(limited, context.container, soak))
    result.notes[:0] = [
        *measurement_notes(entries, context.runner),
        *scaling_note(context.container, context.production),
    ]
    result.not_tested = list(not_tested(context, result.contest if result.changes or result.removals else None))
    return result


def _add_cost(result: Result, require: Requirements) -> None:
    if require.pricing is None:
        return
    confirmation, today, advised = result.confirmation, result.search_baseline, result.recommended
    sizes = screened_sizes(confirmation, today, require) if confirmation else []
    others = confirmation.larger if confirmation and sizes else result.pareto
    tried = [*sizes, *(screened(each, today, require) for each in others)]
    contests = confirmation.against_baseline if confirmation else []
    result.saving = saving(require, result.baseline, advised, tried, contests)
    if advised:
        result.cost_ratio = advised.cost_ratio
        if confirmation:
            result.reasons |= size_reasons(confirmation, sizes, advised, require)
            result.notes[:0] = bound_notes(sizes, result.saving.advised, require)


def _floor_note(result: Result) -> Iterator[str]:
    changed = result.recommended if result.changes or result.removals else None
    sides = {"today's settings": result.baseline, "the changed settings": changed}
    at_floor = {name: m for name, m in sides.items() if m and m.source == "measured" and at_latency_floor(m)}
    if at_floor:
        timeout_ms = buffer_timeout_ms(next(iter(at_floor.values())).options)
        yield (
            f"With {' and with '.join(at_floor)}, p99 latency is at Flink's buffer timeout ({timeout_ms:,.0f} ms)."
            " Latencies there are a tie, which capacity and checkpoint time decide."
        )


def _searched_bytes(baseline: Entry, changed: Entry, trials: Sequence[Entry]) -> CheckpointBytes | None:
    if changed.miniature is None:
        return checkpoint_bytes([baseline], [changed])
    today = [e.miniature for e in trials if e.miniature and e.is_baselines_miniature and e.scale == changed.scale]
    return checkpoint_bytes(today[:1], [changed.miniature])


def _with_deaths(entry: Entry, deaths: Sequence[Failure]) -> Entry:
    """A trial that passed is no candidate if the same setting died in another run."""
    if entry.feasible and not entry.is_baseline:
        for death in deaths:
            if death.setting.same_options(Setting.of(entry)):
                detail = f"the same setting {death.what}"
                return entry.model_copy(update={"feasible": False, "outcome": death.outcome, "detail": detail})
    return entry


def _of_the_search(context: Context, trials: Sequence[Entry], stored: StudyRecord, deaths: Sequence[Failure]) -> Result:
    entries = [_with_deaths(entry, deaths) for entry in trials if not entry.is_baselines_miniature]
    baseline, compared = machine_speed.comparable(entries)
    pareto = pareto_set(compared, context.container.memory_bytes)
    if not pareto or baseline.outcome in OUT_OF_MEMORY:
        # With no feasible baseline there is nothing to compare with, and a setting that works is news at any speed.
        compared = machine_speed.largest_group([entry for entry in entries if entry.feasible]) or compared
        pareto = pareto_set(compared, context.container.memory_bytes)
    # A change of backend is never part of the diff.
    own = [entry for entry in entries if backend_of(entry.options) == backend_of(baseline.options)]
    if len(own) < len(entries):
        pareto = [baseline] if baseline.feasible else []
    recommended = recommend(pareto, baseline, context.prefer, context.require.may_worsen)
    miss = None if recommended else nearest_miss(own)
    kept = {entry.number for entry in (baseline, *compared)}
    strays = [e.number for e in entries if (e.feasible or e.slowed) and e.number not in kept and not e.is_baseline]
    changes = credited_changes(recommended, entries) if recommended else {}
    removals = recommended.removals if recommended else []
    changed = bool(changes or removals)
    return Result(
        name=context.name,
        runner=context.runner,
        verdict="infeasible" if miss else "predicted" if context.runner == "surrogate" else "unconfirmed",
        headline=verdict_text.search_headline(recommended, changed=changed),
        ran=what_ran(context.subject, context.runner, context.container, [baseline, *trials]),
        prefer=context.prefer,
        container=context.container,
        container_limit_bytes=context.container.memory_bytes,
        required_headroom_bytes=context.require.headroom_bytes,
        rate_eps=baseline.rate_eps or context.pace.rate_eps,
        trials=list(trials),
        baseline=baseline,
        search_baseline=baseline,
        pareto=pareto,
        recommended=recommended,
        changes=changes,
        removals=removals,
        production_options=context.production_options,
        checkpoint_bytes=_searched_bytes(baseline, recommended, trials) if recommended and changed else None,
        importance=stored.importance,
        nearest_miss=miss,
        why_infeasible=list(verdict_text.why_infeasible(own, miss, context.require)) if miss else [],
        not_compared=strays,
        notes=[
            *verdict_text.single_run_notes(context, baseline, recommended),
            *verdict_text.study_notes(context, entries, strays),
        ],
        mlflow_run_id=stored.mlflow_run_id,
        report_is_current=bool(stored.summary and stored.attributes.get("mirrored_s", 0) >= stored.summary.ran_s),
    )


def _confirmed(search: Result, confirmation: Confirmation, context: Context) -> Result:
    contest, require, baseline = confirmation.decisive, context.require, search.baseline
    advised = uploads = None
    if contest:
        finalist, count = contest.finalist, len(contest.pairs)
        before = typical([pair.rival for pair in contest.pairs], require)
        after = typical([pair.finalist for pair in contest.pairs], require)
        uploads = checkpoint_bytes([pair.rival for pair in contest.pairs], [pair.finalist for pair in contest.pairs])
        of_reruns = {"reruns": count, "worker": confirmation.worker, "hardware": confirmation.hardware}
        baseline = Entry.model_validate(dict(before) | of_reruns | {"number": baseline.number, "is_baseline": True})
        if contest is confirmation.advised:
            setting = finalist.model_dump(include={"params", "removals"}) | {"changes": ranked_changes(finalist)}
            number = -1 if finalist.trial is None else finalist.trial
            advised = Entry.model_validate(dict(after) | of_reruns | setting | {"number": number})
    infeasible = confirmation.verdict == "infeasible"
    rivals = (pair.rival for each in confirmation.against_baseline for pair in each.pairs)
    failed = next((m for m in (baseline, *rivals, *search.trials) if not m.feasible), None)
    if confirmation.baseline_death:
        failed = search.baseline.model_copy(update={"outcome": confirmation.baseline_death})
    notes = [*verdict_text.confirmation_notes(confirmation, require, len(search.trials))]
    if not baseline.feasible and baseline.outcome == "ok":
        notes.append(f"Today's settings miss a requirement: {'; '.join(figure_text.reasons(baseline, require))}.")
    return search.model_copy(
        update={
            "verdict": confirmation.verdict,
            "headline": verdict_text.confirmed_headline(confirmation, require),
            "baseline": baseline,
            "recommended": None if infeasible else advised or baseline,
            "changes": advised.changes if advised else {},
            "removals": advised.removals if advised else [],
            "reasons": dict(reasons(contest, confirmation.prefer)) if contest and advised else {},
            "comparison": comparison(contest, require.limit_bytes) if contest else [],
            "checkpoint_bytes": uploads,
            "confirmation": confirmation,
            "why_infeasible": [verdict_text.next_step(failed)] if infeasible and failed else [],
            "notes": [*notes, *verdict_text.study_notes(context, search.trials, search.not_compared)],
        }
    )


def _withdrawn(result: Result, failure: Failure, stored: StudyRecord) -> Result:
    assert result.confirmation
    return result.model_copy(
        update={
            "verdict": "unconfirmed",
            "headline": verdict_text.withdrawal(result.confirmation, failure),
            "withdrawn": failure,
            "confirmation": result.confirmation.model_copy(update={"verdict": "unconfirmed"}),
            "recommended": None,
            "changes": {},
            "removals": [],
            "reasons": {},
            "report_is_current": result.report_is_current and stored.attributes["mirrored_s"] >= failure.at_s,
        }
    )


def _of_a_stand_in(result: Result, workload: str) -> Result:
    """A study has a confirmation here only if that ran before its workload was known to stand in."""
    verdict = "unconfirmed" if result.verdict in ("change", "keep") else result.verdict
    confirmation = result.confirmation and result.confirmation.model_copy(update={"verdict": verdict})
    return result.model_copy(
        update={
            "verdict": verdict,
            "headline": verdict_text.stand_in_headline(workload, result.headline),
            "confirmation": confirmation,
            "notes": [verdict_text.STAND_IN_NOTE, *result.notes],
        }
    )


def credited_changes(entry: Entry, entries: Sequence[Entry]) -> dict[str, str]:
    """Its changes, without those that any trial showed the job to override."""
    overridden = {key for each in entries for key in each.overridden}
    return {key: value for key, value in entry.changes.items() if key not in overridden}
