"""`flink-tuner schedule`: prints what makes a scheduler run an experiment."""

from json import dumps
from pathlib import Path
from typing import Annotated, Literal

import typer

from flink_config.errors import InputError
from tuner.cli.arguments import Json, NoIsolation, Parallel, RunnerToUse, Storage
from tuner.cli.notices import notice


def schedule(
    path: Annotated[
        Path | None, typer.Argument(metavar="EXPERIMENT", help="An experiment file with a `schedule:`.", readable=False)
    ] = None,
    form: Annotated[
        Literal["cron", "kubernetes", "dockerfile"],
        typer.Option("--format", help="A crontab line, a CronJob with its Role, or the Dockerfile of its image."),
    ] = "cron",
    image: Annotated[str, typer.Option(help="The tuner's own image, for the CronJob.")] = "flink-tuner",
    runner: RunnerToUse = None,
    storage: Storage = None,
    no_isolation: NoIsolation = False,
    parallel: Parallel = 1,
    json: Json = False,
) -> None:
    """Print a crontab line or a Kubernetes CronJob that runs the experiment on its schedule."""
    if form == "dockerfile":
        text = (Path(__file__).parent.parent / "fleet/Dockerfile").read_text("utf-8")
    elif path is None:
        raise InputError("Name the experiment file: flink-tuner schedule EXPERIMENT")
    else:
        text = _scheduled(path, form, image, runner, storage, parallel, unisolated=no_isolation)
    typer.echo(dumps({"format": form, "text": text}) + "\n" if json else text, nl=False)


def _scheduled(
    path: Path, form: str, image: str, runner: str | None, storage: str | None, parallel: int, *, unisolated: bool
) -> str:
    from objectives.image import image_tag, is_built_here
    from tuner.actions.arguments import require_parallel_runner
    from tuner.experiment import experiment_of
    from tuner.experiment.document import Document
    from tuner.fleet.crontab import crontab_line
    from tuner.fleet.kubernetes import manifests
    from tuner.storage.home import home_folder
    from tuner.study.runners import require_isolation

    document = Document(path)
    spec = document.spec
    if spec.schedule is None:
        raise document.error('add this key, such as `schedule: "30 2 * * sun"`', "schedule")
    job, runs_on = experiment_of(document).job, runner or ("kubernetes" if form == "kubernetes" else spec.runner)
    flags = ["--no-isolation"] * unisolated + ["--parallel", str(parallel)] * (parallel > 1)
    require_parallel_runner(parallel, runs_on)
    if form == "kubernetes" and runs_on != "kubernetes":
        raise InputError("a CronJob always uses the kubernetes runner; leave this out", key="--runner")
    if form == "cron" and spec.schedule.time_zone:
        raise document.error("cron goes by this machine's time zone; remove this key", "schedule", "time_zone")
    if runs_on == "local" and not unisolated:
        require_isolation(job)
    if spec.confirm is None or runs_on not in ("docker", "kubernetes"):
        notice(
            "Only a confirmed recommendation is announced, which takes `confirm` and the docker or kubernetes runner."
        )
    if form == "cron":
        arguments = ["run", str(path.absolute()), "--scheduled", *(["--runner", runner] if runner else []), *flags]
        return crontab_line(spec.schedule.cron, spec.name, arguments, home_folder(), storage, notice)
    if storage:
        raise InputError("a pod takes FLINK_TUNER_STORAGE from the Secret flink-tuner; put it there", key="--storage")
    if is_built_here(job.container.image):
        notice(f"Trials run {image_tag(job)}, which is never pulled. Name production's image as container.image.")
    return manifests(document, spec.schedule, image, flags)
