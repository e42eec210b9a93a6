"""`flink-tuner init`: writes an experiment file from a config file or a running job."""

import shlex
from dataclasses import replace
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from flink_config.errors import InputError, printable
from tuner.cli.arguments import Json, parsed_option


def init(
    source: Annotated[
        str, typer.Argument(metavar="FILE_OR_URL", help="A config file, or a JobManager's REST address.")
    ],
    sql: Annotated[Path | None, typer.Option(help="The job's SQL script.")] = None,
    jar: Annotated[Path | None, typer.Option(help="The job's jar.")] = None,
    pyflink: Annotated[Path | None, typer.Option(help="The job's PyFlink script.")] = None,
    rate: Annotated[str | None, typer.Option(metavar="N", help="Events a second, of the whole job.")] = None,
    state: Annotated[str | None, typer.Option(metavar="SIZE", help="State of the whole job, such as 40g.")] = None,
    parallelism: Annotated[int | None, typer.Option(min=1, help="The job's, if the file does not have it.")] = None,
    job: Annotated[str | None, typer.Option(help="The name or id of one of several running jobs.")] = None,
    name: Annotated[str | None, typer.Option(help="The experiment's name. Default: the job's.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: NAME.experiment.yaml")] = None,
    json: Json = False,
) -> None:
    """Write an experiment file from a config file or a running job. It only reads from either."""
    from tuner.experiment import units
    from tuner.init.fitting import fit, this_machine
    from tuner.init.live_job import from_url
    from tuner.init.production import from_file
    from tuner.init.template import experiment_text, safe_name

    if source.lower().endswith(".sql") and not sql:
        sql = Path(source)
    programs = [(kind, path) for kind, path in (("sql", sql), ("jar", jar), ("pyflink", pyflink)) if path]
    if len(programs) > 1:
        raise InputError("Give one of --sql, --jar and --pyflink.")
    for kind, path in programs:
        if not path.is_file():
            raise InputError(f"{path} is not a file; check the path", key=f"--{kind}")
    rate_eps, state_bytes = (
        parsed_option("--rate", rate, units.count),
        parsed_option("--state", state, units.state_size),
    )

    production = from_url(source, job) if source.startswith(("http://", "https://")) else from_file(Path(source))
    production = replace(
        production,
        parallelism=parallelism or production.parallelism,
        rate_eps=rate_eps or production.rate_eps,
        state_bytes=state_bytes or production.state_bytes,
    )
    fitted = fit(production.container, production.options, *this_machine())
    name = safe_name(name or production.name)
    output = output or Path(f"{name}.experiment.yaml")
    text = experiment_text(name, production, fitted, next(iter(programs), None), output.parent)
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except (FileExistsError, FileNotFoundError) as error:
        raise InputError(f"cannot be made ({error.strerror}); choose another path with --output", file=output) from None

    scaled = fitted.container != production.container
    if json:
        typer.echo(dumps({"file": str(output), "name": name, "scaled": scaled}))
        return
    typer.echo(printable(f"Wrote {output}."))
    if production.guessed:
        typer.echo(f"The file does not give the TaskManager's {' and '.join(production.guessed)}. Correct the guess.")
    if scaled:
        typer.echo("Production's TaskManager does not fit this machine, so trials use a smaller one.")
    typer.echo(printable(f"Read it, then run: flink-tuner run {shlex.quote(str(output))}"))
