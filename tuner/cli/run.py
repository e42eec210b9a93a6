"""`flink-tuner run`: runs or resumes a study."""

import math
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flink_config.errors import InputError
from tuner.cli.arguments import ExperimentPath, Json, NoIsolation, RunnerToUse, Storage, parsed_option
from tuner.cli.notices import notice, waiting_for_machine

if TYPE_CHECKING:
    from objectives.runner import Runner
    from tuner.experiment import Experiment
    from tuner.experiment.document import Document
    from tuner.result import Result
    from tuner.running import Request

# Of the budget, for removing the last trial and writing the report.
_ENDING_S, _ENDING_SHARE = 15.0, 0.1
_HUNG_S = 2 * 86400


def run(
    path: ExperimentPath,
    runner: RunnerToUse = None,
    trials: Annotated[
        int | None, typer.Option(min=1, help="Trials in all: the baseline, earlier ones and other workers' count.")
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="End within this time, confirmation included, such as 2h.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**31, help="The sampler's seed.")] = None,
    confirm: Annotated[
        bool | None, typer.Option("--confirm/--no-confirm", help="Prove the result by reruns. Default: as in the file.")
    ] = None,
    scheduled: Annotated[
        bool, typer.Option("--scheduled", help="Check for drift first, study only if there is some, tell the webhook.")
    ] = False,
    storage: Storage = None,
    no_isolation: NoIsolation = False,
    json: Json = False,
) -> None:
    """Run or resume a study, confirm it, and print its verdict and recommendation."""
    started_s = time.monotonic()

    from tuner.cli.tables import print_result
    from tuner.experiment import units
    from tuner.experiment.schema import ConfirmSection
    from tuner.fleet.webhook import Webhook
    from tuner.home import home_folder, only_scheduled_run, scheduled_run_started_s
    from tuner.machine import machine_to_itself

    budget_s = parsed_option("--budget", budget, units.duration)
    document = _document(path, scheduled=scheduled)
    spec = document.spec
    runner_name, budget_s = runner or spec.runner, budget_s or spec.budget.time or math.inf
    with ExitStack() as held:
        if scheduled and not held.enter_context(only_scheduled_run(spec.name, home_folder())):
            notice(f"Another scheduled run of {spec.name} is under way, so this one is skipped.")
            if time.time() - scheduled_run_started_s(spec.name, home_folder()) > _HUNG_S:
                Webhook(spec.name, spec.schedule, notice).failure("An earlier run has not ended in two days. Stop it.")
            typer.echo("null\n" * json, nl=False)
            return
        if runner_name != "surrogate":
            # The budget is the job's own time on the machine. Else, of 40 jobs due at once, most would never run.
            started_s -= time.monotonic()
            held.enter_context(machine_to_itself(waiting_for_machine))
            started_s += time.monotonic()

        from tuner.running import Request

        request = Request(
            runner_name,
            trials or spec.budget.trials,
            spec.seed if seed is None else seed,
            spec.confirm if confirm is None else (spec.confirm or ConfirmSection()) if confirm else None,
            budget_s,
            started_s + budget_s - min(_ENDING_S, _ENDING_SHARE * budget_s),
        )
        result = _run(document, request, storage, scheduled=scheduled, unisolated=no_isolation)
    print_result(result, json=json)


def _document(path: Path, *, scheduled: bool) -> "Document":
    from tuner.experiment.document import Document
    from tuner.fleet.webhook import Webhook

    try:
        return Document(path)
    except InputError as error:
        if scheduled:  # the environment may name a webhook, even if the file cannot
            Webhook(path.name, None, notice).failure(str(error))
        raise


def _run(document: "Document", request: "Request", url: str | None, *, scheduled: bool, unisolated: bool) -> "Result":
    from tuner import runners
    from tuner.cli.progress import TrialProgress
    from tuner.experiment import experiment_of
    from tuner.fingerprint import current_study
    from tuner.fleet.scheduled import ScheduledRun
    from tuner.home import home_folder
    from tuner.running import run_study
    from tuner.storage.catalogue import studies_of
    from tuner.storage.store import Store

    home, progress = home_folder(), TrialProgress(request.trials, request.deadline_s)

    def open_store() -> Store:
        return Store(home, url, progress.notice, request.deadline_s)

    def new_runner(experiment: "Experiment") -> "Runner":
        progress.limit_bytes = experiment.job.container.memory_bytes
        return runners.make_runner(
            request.runner_name,
            experiment.job,
            home,
            progress.phase,
            unisolated=unisolated,
            deadline_s=request.deadline_s,
        )

    with progress:
        if scheduled:
            progress.notice(f"Scheduled run of {document.spec.name}, {time.strftime('%Y-%m-%d %H:%M')}.")
            return ScheduledRun(document, request, progress, open_store, new_runner).run()
        experiment = experiment_of(document)
        runner, store = new_runner(experiment), open_store()
        name = current_study(studies_of(store, document.spec.name), experiment, request.runner_name, runner.identity())
        return run_study(experiment, runner, store, name, request, progress)
