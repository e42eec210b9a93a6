"""Confirms a study on this worker, unless another is doing it or it is done."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import cast

from objectives.measurement import Measurement
from objectives.runner import MeasuringRunner
from tuner import drift
from tuner.confirmation.contests import Contests, TooSlow
from tuner.confirmation.finalists import choose_finalists, each_undone, standing_finalist
from tuner.confirmation.records import Confirmation, Finalist
from tuner.estimate import MOST_PROBES, durations_s
from tuner.experiment.schema import ConfirmSection
from tuner.machine import hardware, host
from tuner.record import Context, Entry
from tuner.storage.catalogue import decisions, studies_of
from tuner.study import Study


def is_due(study: Study, plan: ConfirmSection) -> bool:
    entries, last = study.ledger.entries, next(reversed(study.ledger.read().confirmations), None)
    if not any(entry.feasible for entry in entries) or all(entry.is_baseline for entry in entries):
        return False
    return not (last and last.finished_s and last.trials == len(entries) and last.follows(plan, study.context.prefer))


def confirm(study: Study, plan: ConfirmSection) -> None:
    study.claims.await_sign_of_life("confirmation")
    with study.claims.alone("confirmation", None) as alone:
        study.ledger.refresh()
        if not alone:
            study.listener.notice("Another worker is confirming the result. `show` has it when that is done.")
        elif is_due(study, plan):
            try:
                _contests(study, plan).run()
            except TooSlow:
                study.listener.notice("Reruns keep failing while the machine is slow. Run again to confirm.")


def _contests(study: Study, plan: ConfirmSection) -> Contests:
    job, entries, rate_eps = study.experiment.job, study.ledger.entries, study.context.pace.rate_eps
    stored = study.ledger.read().confirmations
    finished = [each for each in stored if each.finished_s]
    # Half a confirmation holds only where the other half runs alike.
    begun = (
        e for e in stored if not e.finished_s and e.hardware == hardware() and e.follows(plan, study.context.prefer)
    )
    confirmation = next(begun, None) or _new_confirmation(study, plan)
    confirmation.worker = host()
    runner = cast(MeasuringRunner, study.runner).retimed(job.at_production_interval(plan.interval).timing)

    def reported(label: str, measurement: Measurement) -> Measurement:
        study.listener.finished(label, measurement)
        return measurement

    def rerun(label: str, options: Mapping[str, str]) -> Measurement:
        return reported(label, study.unbroken(lambda: runner.measure(options, rate_eps)))

    def soak(label: str, options: Mapping[str, str]) -> Measurement:
        study.listener.notice(f"The finalist won its pairs. It now runs for {plan.soak / 60:.3g} min, with a restart.")
        return reported(label, study.unbroken(lambda: runner.soak(options, rate_eps, plan.soak)))

    if confirmation.finalists or confirmation.standing:
        study.listener.confirming(durations_s(study.experiment, plan, study.trial_s, confirmation.pairs_run)[0])

    def save() -> None:
        study.ledger.write("confirmations", [*finished, confirmation])

    _probe(study, confirmation, save)
    return Contests(
        confirmation,
        next((each for each in entries if each.is_baseline and drift.died(each)), drift.comparable(entries)[0]),
        job.require,
        drift.usual_speed(entries, study.context.pace.machine_speed, hardware()),
        rerun,
        soak,
        save,
        random.Random(),
    )


def _probe(study: Study, confirmation: Confirmation, save: Callable[[], None]) -> None:
    while confirmation.to_probe:
        confirmation.probes.append(study.measure(confirmation.to_probe[0]).model_copy(update={"memory_series": []}))
        study.listener.finished("the favourite with one change undone", confirmation.probes[-1])
        del confirmation.to_probe[0]
        if not confirmation.to_probe:
            entries = study.ledger.entries[: confirmation.trials]
            confirmation.finalists = _finalists(study, entries, confirmation.probes)
        save()


def _finalists(study: Study, entries: Sequence[Entry], probes: Sequence[Entry]) -> list[Finalist]:
    """Not one that has failed a rerun or a soak before: tried often enough, it would pass by luck."""
    earlier = (contest for each in study.ledger.read().confirmations if each.finished_s for contest in each.contests)
    failed = [contest.finalist for contest in earlier if contest.ruling in ("infeasible", "failed_soak")]
    return choose_finalists(study.guide, entries, study.context.prefer, probes, failed)


def _lacks(context: Context) -> str | None:
    if context.container != context.production:  # the JVM's fixed costs do not scale
        return "TaskManager size"
    # The local runner can only pin a TaskManager to whole cores.
    return "CPU limit" if context.runner == "local" and context.container.cpus % 1 else None


def _new_confirmation(study: Study, plan: ConfirmSection) -> Confirmation:
    entries, prefer = study.ledger.entries, study.context.prefer
    history = decisions(studies_of(study.ledger.store, study.context.name))
    won = history[-1].winner if history and history[-1].confirmation.prefer == prefer else None
    # What this very study has proven need not be proven again.
    proven = won and history[-1].study.name == study.ledger.name and history[-1].confirmation.follows(plan, prefer)
    carried = [won] if won and proven else []
    finalists = _finalists(study, entries, ())
    undone = each_undone(study.experiment, finalists[0]).values() if finalists else ()
    return Confirmation(
        trials=len(entries),
        prefer=prefer,
        pairs=plan.pairs,
        soak_s=plan.soak,
        interval_s=plan.interval,
        worker=host(),
        hardware=hardware(),
        lacks=_lacks(study.context),
        finalists=finalists,
        to_probe=[each for each in undone if each.changes or each.removals][:MOST_PROBES],
        standing=won and (won.finalist if carried else standing_finalist(study.experiment, won.finalist)),
        contests=carried,
    )
