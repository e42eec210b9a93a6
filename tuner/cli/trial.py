"""`flink-tuner trial`: measures one setting, outside any study."""

from contextlib import ExitStack
from json import dumps
from typing import TYPE_CHECKING, Annotated

import typer

from tuner.cli.arguments import ExperimentPath, Json, NoIsolation, RunnerToUse, Storage

if TYPE_CHECKING:
    from objectives.runner import Runner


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
    from objectives.request import TrialRequest
    from tuner import wording
    from tuner.cli.measuring import shown_runner, take_machine
    from tuner.cli.progress import TrialProgress
    from tuner.cli.tables import console, figures_table, print_notes, print_operators, print_ran
    from tuner.experiment import load_experiment
    from tuner.experiment.overrides import with_overrides
    from tuner.fingerprint import current_study
    from tuner.home import home_folder
    from tuner.notes import measurement_notes
    from tuner.ran import what_ran
    from tuner.runners import settle_pace
    from tuner.storage.catalogue import studies_of
    from tuner.storage.store import Store
    from tuner.subject import subject_of

    experiment = load_experiment(path)
    job, runner_name = experiment.job, runner or experiment.spec.runner
    options = with_overrides(job, settings or [])
    measurements = []
    progress = TrialProgress(repeat)

    def prepare() -> tuple["Runner", Store]:
        return shown_runner(runner_name, job, progress, unisolated=no_isolation), Store(home_folder(), storage)

    with ExitStack() as held:
        take_machine(held, runner_name, f"a trial of {experiment.spec.name}", prepare)
        held.enter_context(progress)
        if removed := sorted(job.baseline.keys() - options.keys()):
            progress.notice(f"Removed, since they would cancel what you set: {', '.join(removed)}")
        chosen, store = prepare()
        subject, studies = subject_of(experiment, runner_name), studies_of(store, experiment.spec.name)
        study = current_study(studies, experiment, runner_name, chosen.identity(job))
        # Measuring the study's rate again would give another, and figures that do not compare.
        context = next((each.context for each in studies if each.name == study), None)
        pace = context.pace if context else settle_pace(experiment, chosen)
        if pace.note:
            progress.notice(pace.note)
        progress.start(0)
        for number in range(1, repeat + 1):
            measurements.append(chosen.run(TrialRequest(job, options, pace.rate_eps)))
            progress.finished(f"trial {number}", measurements[-1])

    if json:
        told = ((m, what_ran(subject, runner_name, job.container, [m])) for m in measurements)
        documents = [m.model_dump(mode="json") | {"ran": ran.model_dump(mode="json")} for m, ran in told]
        typer.echo(dumps(documents, indent=2))
    else:
        rows = [(str(number), m) for number, m in enumerate(measurements, 1)]
        first = measurements[0]
        rate = f" at {first.rate_eps:,.0f} events/s" if first.rate_eps else ""
        ran = what_ran(subject, runner_name, job.container, measurements)
        print_ran(ran)
        name = f"A stand-in for {experiment.spec.name}" if ran.stand_in else experiment.spec.name
        console().print(figures_table(f"{name}{rate} ({first.source})", rows, job.container.memory_bytes))
        print_operators(ran)
        print_notes(f"Trial {label}: {reason}." for label, m in rows for reason in wording.reasons(m, job.require))
        print_notes(measurement_notes(measurements, runner_name))
    if not any(m.feasible for m in measurements):
        raise typer.Exit(1)
