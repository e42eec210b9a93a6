"""The work behind `run`: its checks, its wait for the machine, and a study or a scheduled run."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from objectives.runner import Runner, RunnerName
from tuner.cli.measuring import shown_runner, take_machine
from tuner.cli.progress import TrialProgress
from tuner.experiment import Experiment, experiment_of
from tuner.experiment.document import Document
from tuner.fingerprint import current_study
from tuner.fleet.scheduled import ScheduledRun
from tuner.home import home_folder
from tuner.result import Result
from tuner.running import Request, record_subject, run_study
from tuner.storage.catalogue import studies_of
from tuner.storage.store import Store


@dataclass
class Work:
    document: Document
    runner_name: RunnerName
    storage_url: str | None
    progress: TrialProgress
    scheduled: bool
    unisolated: bool
    _failed_check: Exception | None = None

    def take_machine(self, held: ExitStack) -> float:
        """Gives the seconds that it took."""
        purpose = f"{'a scheduled run' if self.scheduled else 'a study'} of {self.document.spec.name}"
        try:
            return take_machine(held, self.runner_name, purpose, self._check)
        except Exception as error:
            if not self.scheduled:
                raise
            # The scheduled run meets it again without the machine, and tells its journal and the webhook.
            self._failed_check = error
            return 0

    def run(self, request: Request) -> Result:
        result = self._run(request)
        self._store.take_snapshot(result.name)
        return result

    def _run(self, request: Request) -> Result:
        job = self.document.spec.name
        if self.scheduled:
            self.progress.notice(f"Scheduled run of {job}, {time.strftime('%Y-%m-%d %H:%M')}.")
            run = ScheduledRun(self.document, request, self.progress, lambda: self._store, self._scheduled_runner)
            return run.run()
        runner = self._new_runner(self._experiment)
        identity = runner.identity(self._experiment.job)
        name = current_study(studies_of(self._store, job), self._experiment, self.runner_name, identity)
        return run_study(self._experiment, runner, self._store, name, request, self.progress)

    def _check(self) -> None:
        """The runner and the store are made again after the wait, when the deadline is known."""
        self._new_runner(self._experiment)
        Store(home_folder(), self.storage_url)

    @cached_property
    def _experiment(self) -> Experiment:
        return experiment_of(self.document)

    @cached_property
    def _store(self) -> Store:
        return Store(home_folder(), self.storage_url, self.progress.notice, self.progress.deadline_s)

    def _new_runner(self, experiment: Experiment) -> Runner:
        return shown_runner(self.runner_name, experiment.job, self.progress, unisolated=self.unisolated)

    def _scheduled_runner(self, experiment: Experiment) -> Runner:
        if self._failed_check:
            raise self._failed_check
        runner = self._new_runner(experiment)
        # Without drift the study is not resumed, and would keep what it had stored.
        record_subject(experiment, self.runner_name, runner.identity(experiment.job), self._store)
        return runner
