"""`flink-tuner run`: runs or resumes a study."""

import math
import time
from typing import Annotated

import typer

from tuner.cli.arguments import ExperimentPath, Json, NoIsolation, RunnerToUse, Storage, parsed_option


def run(
    path: ExperimentPath,
    runner: RunnerToUse = None,
    trials: Annotated[
        int | None, typer.Option(min=1, help="Trials in all: the baseline and earlier ones count.")
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="TIME", help="Start no trial that would end later, such as 2h.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**31, help="The sampler's seed.")] = None,
    storage: Storage = None,
    no_isolation: NoIsolation = False,
    json: Json = False,
) -> None:
    """Run or resume a study, and print its Pareto set and recommendation."""
    from tuner.experiment import load_experiment, units

    started_s = time.monotonic()
    budget_s = parsed_option("--budget", budget, units.duration)
    experiment = load_experiment(path)

    from tuner.cli.progress import TrialProgress
    from tuner.cli.tables import print_result
    from tuner.home import home_folder, only_run_of
    from tuner.runners import make_runner
    from tuner.store import open_storage
    from tuner.study import Study
    from tuner.tracked import run_tracked

    spec, home = experiment.spec, home_folder()
    runner_name, total = runner or spec.runner, trials or spec.budget.trials
    deadline_s = started_s + (budget_s or spec.budget.time or math.inf)
    with (
        only_run_of(spec.name, home),
        TrialProgress(total, experiment.job.container.memory_bytes, deadline_s) as progress,
    ):
        chosen = make_runner(runner_name, experiment.job, home, progress.phase, unisolated=no_isolation)
        study = Study(
            experiment,
            runner_name,
            chosen,
            open_storage(home, storage),
            spec.seed if seed is None else seed,
            progress.notice,
        )
        if study.entries:
            progress.notice(f"Resuming the study, which has {len(study.entries)} trials.")
        progress.start(len(study.entries))
        result = run_tracked(
            study,
            study.run(total, deadline_s),
            home,
            lambda entry: progress.finished(f"trial {entry.number}{' (baseline)' * entry.is_baseline}", entry),
            progress.notice,
        )
        if len(study.entries) < total:
            progress.notice(
                f"The time budget ran out after {len(study.entries)} of {total} trials. Run again to go on."
            )
    print_result(result, json=json)
