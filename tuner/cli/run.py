"""`flink-tuner run`: runs or resumes a study."""

import math
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flink_config.errors import InputError
from tuner.cli.arguments import ExperimentPath, Json, NoIsolation, RunnerToUse, Storage, parsed_option
from tuner.cli.notices import notice

if TYPE_CHECKING:
    from tuner.experiment.document import Document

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

    from tuner.cli.progress import TrialProgress
    from tuner.cli.tables import print_result
    from tuner.cli.work import Work
    from tuner.experiment import units
    from tuner.experiment.schema import ConfirmSection
    from tuner.experiment.stand_in import stands_in
    from tuner.fleet.webhook import Webhook
    from tuner.storage.home import home_folder, only_scheduled_run, scheduled_run_started_s
    from tuner.study.running import Request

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
        progress = TrialProgress(trials or spec.budget.trials)
        work = Work(document, runner_name, storage, progress, scheduled=scheduled, unisolated=no_isolation)
        # The budget is the job's own time on the machine. Else, of 40 jobs due at once, most would never run.
        started_s += work.take_machine(held)
        progress.deadline_s = started_s + budget_s - min(_ENDING_S, _ENDING_SHARE * budget_s)
        plan = spec.confirm if confirm is None else (spec.confirm or ConfirmSection()) if confirm else None
        request = Request(
            runner_name,
            trials or spec.budget.trials,
            spec.seed if seed is None else seed,
            None if stands_in(spec, document.source.text) else plan,
            budget_s,
            progress.deadline_s,
        )
        with progress:
            result = work.run(request)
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
