"""Runs or resumes a study: the checks, the wait for the machine, and a study or a scheduled run."""

import math
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from flink_config.errors import InputError
from objectives.runner import Runner, RunnerName
from tuner.actions.arguments import parsed_option, require_parallel_runner, require_runner, require_whole
from tuner.actions.events import Progress
from tuner.actions.measuring import reporting_runner, take_machine
from tuner.actions.reporter import Reporter
from tuner.actions.show import with_report
from tuner.experiment import Experiment, experiment_of, stand_in, units
from tuner.experiment.document import Document
from tuner.experiment.schema import ConfirmSection
from tuner.fleet.scheduled import ScheduledRun
from tuner.fleet.webhook import Webhook
from tuner.records.fingerprint import current_study
from tuner.result.conclusion import Result
from tuner.storage.catalogue import studies_of
from tuner.storage.client import StorageClient
from tuner.storage.home import home_folder, only_scheduled_run, scheduled_run_started_s
from tuner.study.running import Request, record_subject, run_study

# Of the budget, for removing the last trial and writing the report.
_ENDING_S, _ENDING_SHARE = 15.0, 0.1
_HUNG_S = 2 * 86400
_MOST_PARALLEL = 32


@dataclass(frozen=True)
class RunOptions:
    """The flags of `run`. None stands for the experiment file's value."""

    runner: RunnerName | None
    trials: int | None
    budget: str | None
    seed: int | None
    confirm: bool | None
    scheduled: bool
    storage: str | None
    no_isolation: bool
    parallel: int


def run_experiment(path: Path, options: RunOptions, progress: Progress | None, started_s: float) -> Result | None:
    """`started_s` is when the budget began, on the monotonic clock. A scheduled run that is skipped gives None."""
    require_runner(options.runner)
    require_whole("--trials", options.trials, 1)
    require_whole("--seed", options.seed, 0, 2**31)
    require_whole("--parallel", options.parallel, 1, _MOST_PARALLEL)
    budget_s = parsed_option("--budget", options.budget, units.duration)
    reporter = Reporter(progress, trials=0)
    document = _document(path, reporter, scheduled=options.scheduled)
    spec = document.spec
    runner_name, budget_s = options.runner or spec.runner, budget_s or spec.budget.time or math.inf
    require_parallel_runner(options.parallel, runner_name)
    reporter.trials = options.trials or spec.budget.trials
    with ExitStack() as held:
        if options.scheduled and not held.enter_context(only_scheduled_run(spec.name, home_folder())):
            reporter.notice(f"Another scheduled run of {spec.name} is under way, so this one is skipped.")
            if time.time() - scheduled_run_started_s(spec.name, home_folder()) > _HUNG_S:
                webhook = Webhook(spec.name, spec.schedule, reporter.notice)
                webhook.failure("An earlier run has not ended in two days. Stop it.")
            return None
        work = _Work(held, document, runner_name, options.storage, reporter, options.scheduled, options.no_isolation)
        # The budget is the job's own time on the machine. Else, of 40 jobs due at once, most would never run.
        started_s += work.take_machine()
        reporter.deadline_s = started_s + budget_s - min(_ENDING_S, _ENDING_SHARE * budget_s)
        seed = spec.seed if options.seed is None else options.seed
        plan = _confirmation_plan(document, options.confirm)
        request = Request(runner_name, reporter.trials, seed, plan, budget_s, reporter.deadline_s, options.parallel)
        return with_report(work.run(request))


def _document(path: Path, reporter: Reporter, *, scheduled: bool) -> Document:
    try:
        return Document(path)
    except InputError as error:
        if scheduled:  # the environment may name a webhook, even if the file cannot
            Webhook(path.name, None, reporter.notice).failure(str(error))
        raise


def _confirmation_plan(document: Document, asked: bool | None) -> ConfirmSection | None:
    spec = document.spec
    if stand_in.stands_in(spec, document.source.text):
        return None
    if asked is None:
        return spec.confirm
    return (spec.confirm or ConfirmSection()) if asked else None


@dataclass
class _Work:
    held: ExitStack
    document: Document
    runner_name: RunnerName
    storage_url: str | None
    reporter: Reporter
    scheduled: bool
    unisolated: bool
    _failed_check: Exception | None = None

    def take_machine(self) -> float:
        """Gives the seconds that it took."""
        purpose = f"{'a scheduled run' if self.scheduled else 'a study'} of {self.document.spec.name}"
        try:
            return take_machine(self.held, self.runner_name, purpose, self._check, self.reporter)
        except Exception as error:
            if not self.scheduled:
                raise
            # The scheduled run meets it again without the machine, and records it and tells the webhook.
            self._failed_check = error
            return 0

    def run(self, request: Request) -> Result:
        result = self._run(request)
        self._store.take_snapshot(result.name)
        return result

    def _run(self, request: Request) -> Result:
        job = self.document.spec.name
        if self.scheduled:
            self.reporter.notice(f"Scheduled run of {job}, {time.strftime('%Y-%m-%d %H:%M')}.")
            run = ScheduledRun(self.document, request, self.reporter, lambda: self._store, self._scheduled_runner)
            return run.run()
        runner = self._new_runner(self._experiment)
        identity = runner.identity(self._experiment.job)
        name = current_study(studies_of(self._store, job), self._experiment, self.runner_name, identity)
        return run_study(self._experiment, runner, self._store, name, request, self.reporter)

    def _check(self) -> None:
        """The runner and the store are made again after the wait, when the deadline is known."""
        self._new_runner(self._experiment)
        StorageClient(home_folder(), self.storage_url)

    @cached_property
    def _experiment(self) -> Experiment:
        return experiment_of(self.document)

    @cached_property
    def _store(self) -> StorageClient:
        return StorageClient(home_folder(), self.storage_url, self.reporter.notice, self.reporter.deadline_s)

    def _new_runner(self, experiment: Experiment) -> Runner:
        return reporting_runner(self.held, self.runner_name, experiment, self.reporter, unisolated=self.unisolated)

    def _scheduled_runner(self, experiment: Experiment) -> Runner:
        if self._failed_check:
            raise self._failed_check
        runner = self._new_runner(experiment)
        # Without drift the study is not resumed, and would keep what it had stored.
        record_subject(experiment, self.runner_name, runner.identity(experiment.job), self._store)
        return runner
