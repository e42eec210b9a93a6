"""`flink-tuner run`: runs or resumes a study."""

from typing import Annotated

import typer

from tuner import api
from tuner.cli.arguments import ExperimentPath, Json, NoIsolation, Parallel, RunnerToUse, Storage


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
    parallel: Parallel = 1,
    json: Json = False,
) -> None:
    """Run or resume a study, confirm it, and print its verdict and recommendation."""
    from tuner.cli.progress import TrialProgress

    with TrialProgress() as progress:
        result = api.run(
            path,
            runner=runner,
            trials=trials,
            budget=budget,
            seed=seed,
            confirm=confirm,
            scheduled=scheduled,
            storage=storage,
            no_isolation=no_isolation,
            parallel=parallel,
            progress=progress,
        )
    if result is None:
        typer.echo("null\n" * json, nl=False)
        return
    from tuner.cli.tables import print_result  # only now, so that the budget counts the heavy imports

    print_result(result, json=json)
