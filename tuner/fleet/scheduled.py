"""A scheduled run: the drift check, a study only if one is needed, and word to the webhook."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from flink_config.errors import InputError
from flink_config.secrets import redact_text
from objectives.errors import MachineError, OutOfTime
from objectives.runner import Runner
from objectives.workloads import ProgramWorkload
from tuner.answers import result_of
from tuner.experiment import Experiment, experiment_of
from tuner.experiment.baseline import load_baseline
from tuner.experiment.document import Document
from tuner.fingerprint import current_study, study_name
from tuner.fleet.check import changed_behaviour, changed_set_up, is_merged
from tuner.fleet.growth import UNREAD, follow_live_job, grown
from tuner.fleet.journal import Journal, read_journals, write_journal
from tuner.fleet.webhook import Webhook
from tuner.listener import Listener
from tuner.mirror import catch_up
from tuner.result import Result
from tuner.running import Request, run_study
from tuner.storage.catalogue import generation, standing_of, studies_of
from tuner.storage.ledger import Ledger
from tuner.storage.store import Store
from tuner.storage.stored import Stored

_STALLED = "It got no further. Raise budget.time, or lower confirm.soak or confirm.interval; its log has more."


@dataclass
class ScheduledRun:
    document: Document
    request: Request
    listener: Listener
    open_store: Callable[[], Store]
    new_runner: Callable[[Experiment], Runner]

    def run(self) -> Result:
        spec = self.document.spec
        self._webhook, self._journal = Webhook(spec.name, spec.schedule, self.listener.notice), Journal()
        with self._telling_failures():
            self._store = self.open_store()
            self._journal = journal = read_journals(self._store, spec.name).get(spec.name, Journal())
        if journal.under_way:
            self._failed("The run before this one was killed, or its machine went away. This one goes on from there.")
        journal.ran_s, journal.under_way = time.time(), True
        try:
            with self._telling_failures():
                write_journal(self._store, spec.name, journal)
                result, failure = self._check_and_study()
            self._tell(result, failure)
        finally:
            journal.under_way = False
            with suppress(MachineError):
                write_journal(self._store, spec.name, journal)
        return result

    def _check_and_study(self) -> tuple[Result, str | None]:
        document, journal, store, job = self.document, self._journal, self._store, self.document.spec.name
        live = follow_live_job(document, journal, self.listener.notice)
        document.spec = grown(document.spec, journal, load_baseline(document).container.memory_bytes)
        experiment = experiment_of(document)
        runner = self.new_runner(experiment)
        identity = runner.identity(experiment.job)
        studies = studies_of(store, job, self.request.runner_name)
        name, causes = current_study(studies, experiment, self.request.runner_name, identity), []

        # A run by hand in between does not hide the study that the schedule follows.
        last = next((each for each in studies if each.name == name == journal.study), next(reversed(studies), None))
        if last and last.context:
            ledger = Ledger(store, last.name)
            result = result_of(ledger) if ledger.entries else None
            journal.merged = result is not None and is_merged(experiment, last.context, result)
            changed = changed_set_up(experiment, identity, last.context, journal)
            # An edit that leads to the same study, such as 64mb for 64m, has changed no trial.
            causes = [] if last.name == name else changed
            if result and not causes and (journal.merged or last.name == name) and self._is_complete(last, result):
                causes = changed_behaviour(experiment, runner, result, ledger, self.listener)
                # Now, because a new study may take hours.
                self._tell_withdrawals()
                catch_up(store, job, self.request.deadline_s, self.listener.notice, even_last=True)
                if not causes:
                    journal.drift, journal.study = live, last.name
                    self.listener.notice(f"No drift.{' The recommendation has been merged.' * journal.merged}")
                    return result, self._bad_news(result)
        if causes:
            name = generation(studies, study_name(experiment, self.request.runner_name, identity), new=True)
            # What growth has changed is already named.
            own_source = isinstance(experiment.job.workload, ProgramWorkload)
            named = {"workload", *["experiment"] * own_source} if any(each != UNREAD for each in live) else set()
            journal.drift = [*live, *(cause for cause in causes if cause not in named)]
            self.listener.notice(f"Drift: {', '.join(journal.drift)}. That takes a new study.")
        journal.drift, journal.study, journal.merged = journal.drift or live, name, False
        # Now, or a killed run would forget why the study that it leaves behind has another workload.
        write_journal(store, job, journal)
        return self._study(experiment, runner, name)

    def _study(self, experiment: Experiment, runner: Runner, name: str) -> tuple[Result, str | None]:
        ledger = Ledger(self._store, name)
        before = len(ledger.entries), ledger.read().confirmations
        result = run_study(experiment, runner, self._store, name, self.request, self.listener)
        after = ledger.read()
        if after.summary and after.summary.finished:
            return result, self._bad_news(result)
        stalled = before == (len(result.trials), after.confirmations)
        return result, _STALLED if stalled else None

    def _is_complete(self, study: Stored, result: Result) -> bool:
        plan, prefer = self.request.confirm, self.document.spec.prefer
        if not (study.summary and study.summary.finished and result.prefer == prefer) or result.withdrawn:
            return False
        nothing_to_confirm = result.verdict in ("infeasible", "predicted") or len(result.trials) == 1
        confirmed = plan is None or (
            result.confirmation.follows(plan, prefer) if result.confirmation else nothing_to_confirm
        )
        return confirmed and len(result.trials) >= self.request.trials

    @staticmethod
    def _bad_news(result: Result) -> str | None:
        unproven = result.verdict == "unconfirmed" and result.confirmation and (result.changes or result.removals)
        if result.verdict == "infeasible" or unproven:
            return " ".join([result.headline, *result.why_infeasible, *result.limits, *result.ran.lines])
        return None

    def _tell(self, result: Result, failure: str | None) -> None:
        journal = self._journal
        if journal.growth.rate is None:
            journal.rate_eps = result.rate_eps
        self._tell_withdrawals()
        if failure:
            self._failed(failure)
            return
        journal.failure = None
        self._webhook.recovered()
        change = standing_of(self._store, result.name).change
        is_new = change and change.at_s > journal.told_recommendation_s and not journal.merged
        if change and is_new and result.verdict == "change" and self._webhook.recommendation(result):
            journal.told_recommendation_s = change.at_s

    def _tell_withdrawals(self) -> None:
        for decision in standing_of(self._store, self.document.spec.name).history:
            if decision.winner and decision.withdrawn and decision.at_s > self._journal.told_withdrawal_s:
                if not self._webhook.withdrawal(decision):
                    return
                self._journal.told_withdrawal_s = decision.at_s

    @contextmanager
    def _telling_failures(self) -> Iterator[None]:
        try:
            yield
        except OutOfTime:
            error = MachineError("The time budget ended during the drift check. Give it more time.")
            self._failed(str(error))
            raise error from None
        except (InputError, MachineError, OSError) as error:
            self._failed(str(error))
            raise
        except Exception as error:
            self._failed(f"An error in flink-tuner itself: {type(error).__name__}. The run's log has more.")
            raise

    def _failed(self, cause: str) -> None:
        self._journal.failure = redact_text(cause)
        self._webhook.failure(cause)
