"""`flink-tuner trial`: measures one setting, outside any study."""

from json import dumps
from typing import Annotated

import typer

from tuner import api
from tuner.cli.arguments import ExperimentPath, Json, NoIsolation, RunnerToUse, Storage


def trial(
    path: ExperimentPath,
    runner: RunnerToUse = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A Flink option on top of today's settings.")
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, help="Measure this many times, each on a fresh TaskManager.")] = 1,
    storage: Storage = None,
    no_isolation: NoIsolation = False,
    json: Json = False,
) -> None:
    """Measure today's settings, with any Flink options on top."""
    from tuner.cli.progress import TrialProgress
    from tuner.cli.tables import console, figures_table, print_notes, print_operators, print_ran

    with TrialProgress() as progress:
        trials = api.trial(
            path,
            runner=runner,
            set=settings,
            repeat=repeat,
            storage=storage,
            no_isolation=no_isolation,
            progress=progress,
        )
    if json:
        typer.echo(dumps([each.model_dump(mode="json") for each in trials], indent=2))
    else:
        rows = [(str(number), each) for number, each in enumerate(trials, 1)]
        first = trials[0]
        rate = f" at {first.rate_eps:,.0f} events/s" if first.rate_eps else ""
        print_ran(trials.ran)
        name = f"A stand-in for {trials.name}" if trials.ran.stand_in else trials.name
        console().print(figures_table(f"{name}{rate} ({first.source})", rows, trials.container_limit_bytes))
        print_operators(trials.ran)
        print_notes(trials.notes)
    if not any(each.feasible for each in trials):
        raise typer.Exit(1)
