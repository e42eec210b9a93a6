"""Confirms a study on this worker, unless another is doing it or it is done."""

import math
from collections.abc import Callable, Sequence

from objectives.measurement import Measurement
from objectives.request import TrialRequest
from search_spaces.backends import Backend, backend_of
from tuner.confirmation.contests import Terms
from tuner.experiment.schema import ConfirmSection
from tuner.records import machine_speed
from tuner.records.confirmation import Confirmation
from tuner.records.context import Context
from tuner.records.figures import COST
from tuner.records.setting import Setting
from tuner.records.trial import Entry
from tuner.search.finalists import standing_finalist
from tuner.study.answers import standing_of
from tuner.study.estimate import durations_s
from tuner.study.machine import host
from tuner.study.rerunning import Reruns, TooSlow
from tuner.study.retrying import unbroken
from tuner.study.shortlist import finalists_of, known_deaths, probe, to_probe
from tuner.study.sizing import find_size
from tuner.study.worker import Study


def is_due(study: Study, plan: ConfirmSection) -> bool:
    entries, last = study.handle.entries, next(reversed(study.handle.read().confirmations), None)
    may_grow = study.context.prefer == COST.name  # a larger TaskManager may pass where no trial did
    if not (may_grow or any(entry.feasible for entry in entries)) or all(entry.is_baseline for entry in entries):
        return False
    if not (last and last.finished_s and last.trials == len(entries) and last.follows(plan, study.context.prefer)):
        return True
    return standing_of(study.handle.store, study.context.name).withdrawal(study.handle.read(), last) is not None


def confirm(study: Study, plan: ConfirmSection) -> None:
    as_the_only_worker(study, lambda: _run(study, plan) if is_due(study, plan) else None)


def as_the_only_worker(study: Study, work: Callable[[], None]) -> None:
    study.claims.await_sign_of_life("confirmation")
    with study.claims.alone("confirmation", None) as alone:
        study.handle.refresh()
        if not alone:
            study.listener.notice("Another worker is confirming the result. `show` has it when that is done.")
        else:
            try:
                work()
            except TooSlow:
                study.listener.notice("Reruns keep failing while the machine is slow or busy. Run again to confirm.")


def _run(study: Study, plan: ConfirmSection) -> None:
    stored = study.handle.read().confirmations
    finished = [each for each in stored if each.finished_s]
    # Half a confirmation holds only where the other half runs alike.
    begun = (
        e for e in stored if not e.finished_s and e.hardware == study.hardware and e.follows(plan, study.context.prefer)
    )
    confirmation = next(begun, None) or _with_standing(study, plan, new_confirmation(study, plan, study.backend))
    carry_out(study, plan, confirmation, lambda latest: study.handle.write("confirmations", [*finished, latest]))


def todays_trial(study: Study) -> Entry:
    """One death of today's settings stands."""
    entries = study.handle.entries
    died = (each for each in entries if each.is_baseline and machine_speed.died(each))
    return next(died, machine_speed.comparable(entries)[0])


def carry_out(
    study: Study,
    plan: ConfirmSection,
    confirmation: Confirmation,
    save: Callable[[Confirmation], None],
    champion: Measurement | None = None,
) -> None:
    """Goes on with `confirmation` to its verdict. The finalists have to beat `champion`, or else today's settings."""
    job, rate_eps = study.experiment.job, study.context.pace.rate_eps
    confirmation.worker = host()
    timing = job.with_longest_interval(plan.interval).timing

    def reported(label: str, measurement: Measurement) -> Measurement:
        study.listener.finished(label, measurement)
        return measurement

    def pair(sides: Sequence[tuple[str, Setting]], lead_in: float) -> list[Measurement]:
        first, second = (TrialRequest(job, each.options, rate_eps, timing=timing, lead_in=lead_in) for _, each in sides)
        runs = unbroken(lambda: study.runner.run_pair(first, second), study.listener.notice)
        return [
            reported(label, study.recorded(setting, run, "a rerun"))
            for (label, setting), run in zip(sides, runs, strict=True)
        ]

    def soak(label: str, setting: Setting) -> Measurement:
        study.listener.notice(f"The finalist won its pairs. It now runs for {plan.soak / 60:.3g} min, with a restart.")
        request = TrialRequest(job, setting.options, rate_eps, kind="soak", soak_s=plan.soak, timing=timing)
        return reported(label, study.observe(setting, lambda: study.runner.run(request), "a soak"))

    if champion is None and (confirmation.finalists or confirmation.standing):
        study.listener.confirming(durations_s(study.experiment, plan, study.trial_s, confirmation.pairs_run)[0])
    today = todays_trial(study)
    probe(study, confirmation, save)
    find_size(study, confirmation, today, pair, save)
    if champion and champion.cost_ratio:
        # The cheaper backend wins, if it is no worse than today's settings. It need not be no worse than the champion.
        most = champion.cost_ratio * (1 - COST.least_gain) if champion.feasible else math.inf
        pricing, champion = job.require.pricing, None
        finalists = confirmation.finalists
        confirmation.finalists = [e for e in finalists if pricing and pricing.ratio(job.size_for(e.options)) <= most]
    terms = Terms(champion or today, job.require, study.usual_speed, known_deaths(study))
    Reruns(terms, pair, soak, save, study.listener.notice).finish(confirmation)


def _lacks(context: Context) -> str | None:
    if context.container != context.production:  # the JVM's fixed costs do not scale
        return "TaskManager size"
    # The local runner can only pin a TaskManager to whole cores.
    in_parts = context.container.cpus % 1 or context.prefer == "cost"
    return "CPU limit" if context.runner == "local" and in_parts else None


def _with_standing(study: Study, plan: ConfirmSection, confirmation: Confirmation) -> Confirmation:
    prefer = study.context.prefer
    change = standing_of(study.handle.store, study.context.name).change
    won = change.winner if change and change.confirmation.prefer == prefer else None
    # What this very study has proven need not be proven again.
    proven = change and change.study.name == study.handle.name and change.confirmation.follows(plan, prefer)
    if won and backend_of(won.finalist.options) == confirmation.backend:
        confirmation.contests = [won] if proven else []
        confirmation.standing = won.finalist if proven else standing_finalist(study.experiment, won.finalist)
    return confirmation


def new_confirmation(study: Study, plan: ConfirmSection, backend: Backend) -> Confirmation:
    entries, prefer = study.handle.entries, study.context.prefer
    finalists = finalists_of(study, entries, ()) if backend == "rocksdb" else []
    return Confirmation(
        trials=len(entries),
        prefer=prefer,
        pairs=plan.pairs,
        soak_s=plan.soak,
        interval_s=plan.interval,
        seed=study.seed + len(entries),
        worker=host(),
        hardware=study.runner.hardware(),
        lacks=_lacks(study.context),
        finalists=finalists,
        to_probe=to_probe(study, finalists),
        backend=backend,
        standing=None,
    )
