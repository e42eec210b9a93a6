"""A study's verdict in sentences."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from flink_config.secrets import redact_options
from flink_config.sizes import human_size
from objectives.measurement import OUT_OF_MEMORY, Measurement
from objectives.requirements import Requirements
from tuner.confirmation import no_worse, repeats
from tuner.confirmation.evidence import Compared, comparison
from tuner.confirmation.feasibility import narrowly_met
from tuner.confirmation.ties import latency_is_tied
from tuner.experiment.schema import Preference
from tuner.records import machine_speed
from tuner.records.confirmation import Confirmation, Contest, failed_outright, typical
from tuner.records.context import Context
from tuner.records.failures import Failure
from tuner.records.figures import COST, FIGURES
from tuner.records.latency_floor import at_latency_floor
from tuner.records.scale import scale_text
from tuner.records.setting import Setting
from tuner.records.trial import Entry
from tuner.result import figure_text
from tuner.result.standing import Decision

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
_RIVALS = {"baseline": "today's settings", "standing": "the standing recommendation", "rescuer": "the other finalist"}


def search_headline(recommended: Entry | None, *, changed: bool) -> str:
    if recommended is None:
        return "No setting met the requirements."
    if not changed:
        return "No trial beat today's settings without giving something up, so there is nothing to change."
    if recommended.miniature:
        return (
            f"Trial {recommended.number} is predicted to do best, from a miniature at {scale_text(recommended.scale)}."
            " It has not run at full size."
        )
    if recommended.source == "predicted":
        return f"The model favours trial {recommended.number}. Nothing was measured."
    return f"Trial {recommended.number} did best, in a single run that noise may have favoured."


STAND_IN_NOTE = (
    "A stand-in's result is never confirmed, since no rerun of it could prove anything about your job."
    " For advice, replace workload.builtin with `sql:`, `jar:` or `pyflink:` and your job's file."
)


def stand_in_headline(workload: str, headline: str) -> str:
    return (
        f"A stand-in ran (the built-in {workload}), not your job, so this is no advice for your job."
        f" On the stand-in: {headline}"
    )


def gain(contest: Contest, prefer: Preference, limit_bytes: int) -> str:
    if contest.ruling == "rescues":
        worst = min((pair.rival for pair in contest.pairs), key=lambda m: (m.outcome == "ok", m.feasible))
        fixed = (", ".join(worst.missed) or "a lack of memory") if worst.outcome == "ok" else worst.outcome
        costs = (
            f"{FIGURES[row.figure].title} {row.change_text.partition(' (')[0]}" for row in _costs(contest, limit_bytes)
        )
        return ", ".join([f"fixes {fixed}", *costs])
    name = contest.basis.figure if contest.basis else prefer
    row = next(row for row in comparison(contest, limit_bytes) if row.figure == name)
    return f"{FIGURES[name].title} {row.change_text.partition(' (')[0]}"


def _costs(contest: Contest, limit_bytes: int) -> list[Compared]:
    """The figures in which the finalist is worse than its rival, by enough to matter."""
    rows = ((FIGURES[row.figure], row) for row in comparison(contest, limit_bytes))
    return [row for figure, row in rows if -figure.sign * (row.change or 0) >= figure.least_gain]


def _price(contest: Contest, limit_bytes: int) -> str:
    """A rescue wins whatever it costs, so the reader must be told."""
    costs = [f"{FIGURES[row.figure].title} {row.change_text}" for row in _costs(contest, limit_bytes)]
    unknown = [FIGURES[row.figure].title for row in comparison(contest, limit_bytes) if row.change is None]
    return (f" The cost: {', '.join(costs)}." if costs else "") + (
        f" Too few runs of today's settings got far enough to compare {', '.join(unknown)}." if unknown else ""
    )


def _allowed(contest: Contest, require: Requirements) -> str:
    """A timing that the user has bounded may get many times worse."""
    sentences = (
        f" As require.{row.figure} allows, {FIGURES[row.figure].title} went from"
        f" {FIGURES[row.figure].text(row.before.median)} to {FIGURES[row.figure].text(row.after.median)}."
        for row in _costs(contest, require.limit_bytes)
        if row.figure in require.may_worsen and row.before and row.after
    )
    return "".join(sentences)


def advice_text(setting: Setting) -> str:
    changes = [
        f"{figure_text.short_key(key)}: {figure_text.short_value(value)}"
        for key, value in redact_options(setting.changes).items()
    ]
    return "; ".join([*changes, *(f"remove {figure_text.short_key(key)}" for key in setting.removals)])


def withdrawal(confirmation: Confirmation, failure: Failure) -> str:
    seen = f"{failure.what} on {time.strftime('%Y-%m-%d', time.gmtime(failure.at_s))}"
    if confirmation.advised is None:
        return f"The advice to keep today's settings is withdrawn: they {seen}. Run again for new advice."
    return (
        f"The recommendation ({advice_text(confirmation.advised.finalist)}) is withdrawn: it {seen}."
        " Do not merge it. If it is merged, watch the job or revert it. Run again for new advice."
    )


def earlier_advice(decision: Decision) -> str:
    if decision.withdrawn:
        return f"From an earlier study: {withdrawal(decision.confirmation, decision.withdrawn)}"
    advice = advice_text(decision.winner.finalist) if decision.winner else "keep today's settings"
    return f"This study is not confirmed, so the advice of an earlier one stands, and `apply` uses it ({advice})."


def confirmed_headline(confirmation: Confirmation, require: Requirements) -> str:
    contest = confirmation.decisive
    if contest and contest is confirmation.advised:
        found = f"The new settings {fate(contest, confirmation.prefer, require)}."
        found += _price(contest, require.limit_bytes) if contest.ruling == "rescues" else _allowed(contest, require)
    elif confirmation.baseline_death:
        found = f"Today's settings ended in {confirmation.baseline_death}, and no other was shown to be safer."
        found += f" The best trial {fate(contest, confirmation.prefer, require)}." if contest else ""
    elif contest is None:
        found = (
            "No trial passed its reruns."
            if confirmation.contests
            else "No cheaper TaskManager passed."
            if confirmation.prefer == COST.name
            else "No trial promised a gain over today's settings."
        )
    elif confirmation.verdict == "infeasible":
        found = f"Today's settings are not feasible, and the best trial {fate(contest, confirmation.prefer, require)}."
    else:
        found = f"Keep today's settings: the best trial {fate(contest, confirmation.prefer, require)}."
    if confirmation.verdict == "unconfirmed" and not (contest and contest.ruling == "climbing"):
        found += f" But the trials did not have production's {confirmation.lacks or 'page cache'}."
    return found


def fate(contest: Contest, prefer: Preference, require: Requirements) -> str:
    pairs, soak = f"{len(contest.pairs)} pairs of reruns", contest.soak
    rows = {row.figure: row for row in comparison(contest, require.limit_bytes)}
    name = contest.basis.figure if contest.basis else prefer
    tie = "tied in p99 latency, at Flink's buffer timeout, and " if name != prefer else ""
    effect = f"{tie}changed {FIGURES[name].title} by {rows[name].change_text} in {pairs}"
    if name == COST.name and contest.ruling != "rescues":
        change = rows[name].change or 0
        effect = f"{'raised' if change > 0 else 'cut'} the cost by {abs(change):.0%}, met the requirements in {pairs}"
    passed = f", and passed a soak of {soak.soak.seconds / 60:.3g} min" if soak and soak.soak else ""
    if contest.ruling == "rescues":
        failures = sum(not pair.rival.feasible for pair in contest.pairs)
        rival = "today's" if contest.rival == "baseline" else "that one"
        theirs = (
            f"failed {failures} time{'s' * (failures > 1)}"
            if failures
            else "had run out of memory before and left less of it free"
        )
        return f"met the requirements in {pairs}, where {rival} {theirs}{passed}"
    if contest.ruling == "infeasible":
        runs = [pair.finalist for pair in contest.pairs]
        # The run that decided: one that failed outright, or else the medians, or else one of a pair that was set aside.
        candidates = [
            *filter(failed_outright, runs),
            *([typical(runs, require)] if runs else []),
            *contest.finalist_runs[::-1],
        ]
        own = next(m for m in candidates if not m.feasible)
        return f"failed when it was rerun ({'; '.join(figure_text.reasons(own, require))})"
    if contest.ruling == "failed_elsewhere":
        return "is ruled out, because it failed in another run"
    if soak and contest.ruling == "failed_soak":
        return f"won {pairs} but failed the soak ({'; '.join(figure_text.reasons(soak, require))})"
    if soak and soak.soak and contest.ruling == "climbing":
        growth = human_size(soak.soak.growth_bytes)
        return f"won {pairs}, but are unproven: memory was still climbing at the end of the soak, by {growth}"
    if contest.ruling == "gives_up":
        names = contest.basis.not_kept if contest.basis else FIGURES[prefer].keeps
        kept = " and ".join(f"{FIGURES[n].title} by {rows[n].change_text}" for n in names)
        return f"{effect}, but {kept}" + (", which is not shown to be no worse" if contest.basis else "")
    if contest.ruling == "borderline":
        missed = [pair.finalist.missed for pair in contest.pairs if pair.finalist.missed]
        names = sorted({each for one in missed for each in one})
        return f"{effect}, but is not shown to meet the required {' and '.join(names)}: it missed in {len(missed)}"
    return effect + (passed if contest.ruling == "better" else ", which is no clear gain")


def soak_summary(m: Measurement | None, limit_bytes: int) -> str | None:
    """Its figures can be worse than the reruns', as state ages and compaction settles."""
    if m is None or m.soak is None:
        return None
    restart = "" if m.soak.restart_s is None else f" It was running again {m.soak.restart_s:.0f} s after its failure."
    return f"In the soak (measured once): {figure_text.named_figures(m, limit_bytes)}.{restart}"


def confirmation_notes(confirmation: Confirmation, require: Requirements, trials: int) -> Iterator[str]:
    if confirmation.trials < trials:
        yield f"The verdict rests on the first {confirmation.trials} trials. Run again to weigh the later ones."
    if contest := confirmation.decisive:
        for outcome, count in Counter(
            pair.rival.outcome for pair in contest.pairs if pair.rival.outcome != "ok"
        ).items():
            yield f"{count} of {len(contest.pairs)} reruns of today's settings ended in {outcome}."
        yield from _basis_notes(contest, confirmation.prefer)
    if contest := confirmation.advised:
        yield from _margin_notes([pair.finalist for pair in contest.pairs])
    for contest in confirmation.contests:
        who = _who(contest, confirmation)
        against = _RIVALS[contest.rival]
        if count := len(contest.set_aside):
            failed = (
                sum(not getattr(pair, side).feasible for pair in contest.set_aside) for side in ("finalist", "rival")
            )
            crowded = sum(map(repeats.was_crowded, contest.set_aside))
            causes = ["the machine's speed"] * (crowded < count) + ["other programs on the machine"] * (crowded > 0)
            yield (
                f"{who}, against {against}: {' and '.join(causes)} spoilt {count} pair{'s' * (count > 1)}, whose"
                f" figures are not compared. There the finalist failed in {next(failed)}"
                f" and its rival in {next(failed)}."
            )
        if contest is not confirmation.decisive and contest.ruling:
            yield f"{who}, against {against}, {fate(contest, confirmation.prefer, require)}."
        elif contest.finalist.reverted:
            keys = ", ".join(map(figure_text.short_key, contest.finalist.reverted))
            yield f"{who} was rerun without the changes that seemed to make no difference: {keys}."


def _who(contest: Contest, confirmation: Confirmation) -> str:
    size = next((m.container for m in contest.finalist_runs), None)
    if confirmation.prefer == COST.name and size:
        return f"The finalist with {figure_text.size(size)}"
    if confirmation.backend == "hashmap":
        return "The finalist"
    return "The earlier recommendation" if contest.finalist.trial is None else f"Trial {contest.finalist.trial}"


def _margin_notes(reruns: Sequence[Measurement]) -> Iterator[str]:
    for figure in narrowly_met(reruns):
        values = [value for m in reruns if (value := figure.of(m)) is not None]
        yield (
            f"The new settings meet require.{figure.name} so narrowly that they may miss it at times:"
            f" {figure.title} ranged from {figure.text(min(values))} to {figure.text(max(values))} in the reruns."
            " For more margin, make that requirement stricter and run again."
        )


def _basis_notes(contest: Contest, prefer: Preference) -> Iterator[str]:
    if latency_is_tied(contest.pairs):
        decided = " Capacity and checkpoint time decide." if contest.basis and contest.basis.figure != prefer else ""
        yield f"On both sides, p99 latency is at Flink's buffer timeout, which no RocksDB setting lowers.{decided}"
    elif sum(at_latency_floor(pair.finalist) for pair in contest.pairs) > len(contest.pairs) / 2:
        yield "The finalist's p99 latency is down to Flink's buffer timeout (execution.buffer-timeout.interval)."
    if contest.basis and contest.basis.kept and contest.ruling == "better":
        titles = " and ".join(FIGURES[name].title for name in contest.basis.kept)
        yield (
            f"A loss of {contest.basis.margin:.0%} or more in {titles} is ruled out, with"
            f" {1 - no_worse.ERROR_RATE:.0%} confidence. A smaller one is not."
        )


def _causes(m: Measurement) -> list[str]:
    return m.missed if m.outcome == "ok" else [m.outcome]


def next_step(failed: Measurement) -> str:
    return _NEXT_STEPS[_causes(failed)[0]]


def why_infeasible(entries: Sequence[Entry], miss: Entry, require: Requirements) -> Iterator[str]:
    counts = Counter(cause for entry in entries for cause in _causes(entry))
    tally = ", ".join(f"{cause} in {count}" for cause, count in counts.most_common())
    yield f"None of the {len(entries)} trials is feasible: {tally}."
    yield f"The nearest miss is trial {miss.number}: {'; '.join(figure_text.reasons(miss, require))}."
    yield next_step(miss)


def single_run_notes(context: Context, baseline: Entry, recommended: Entry | None) -> Iterator[str]:
    if recommended and baseline.outcome not in OUT_OF_MEMORY and not machine_speed.like_speed(recommended, baseline):
        yield "The baseline ran at another machine speed than the recommendation. Do not compare their figures."
    if recommended and not baseline.feasible:
        yield f"Today's settings are not feasible: {'; '.join(figure_text.reasons(baseline, context.require))}."


def study_notes(context: Context, entries: Sequence[Entry], strays: Sequence[int]) -> Iterator[str]:
    machines = Counter(entry.hardware for entry in entries if entry.hardware)
    if len(machines) > 1:
        tally = "; ".join(f"{count} on {name}" for name, count in machines.items())
        yield f"Trials ran on unlike hardware ({tally}). The Pareto set holds those of one kind."
    crowded = [entry.number for entry in entries if machine_speed.is_crowded(entry)]
    if strays := [number for number in strays if number not in crowded]:
        cause = "speed or hardware" if len(machines) > 1 else "speed"
        yield f"The machine's {cause} changed, so these trials are not compared: {', '.join(map(str, strays))}."
    ran = next((entry.flink_version for entry in entries if entry.flink_version), None)
    if ran and context.production_version and not f"{ran}.".startswith(f"{context.production_version}."):
        step = "Use --runner docker with production's image" if context.runner == "local" else "Set container.image"
        yield f"Trials ran on Flink {ran} and production is on {context.production_version}. {step}."
    if context.pace.note:
        yield context.pace.note
    yield from context.baseline_notes
