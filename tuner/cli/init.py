"""`flink-tuner init`: writes an experiment file from a config file or a running job."""

import shlex
from dataclasses import replace
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from flink_config.errors import InputError, printable
from flink_config.secrets import redact_text
from objectives.errors import MachineError
from tuner.actions.arguments import parsed_option
from tuner.cli.arguments import Json


def init(
    source: Annotated[
        str, typer.Argument(metavar="FILE_OR_URL", help="A config file, or a JobManager's REST address.")
    ],
    sql: Annotated[Path | None, typer.Option(help="The job's SQL script.")] = None,
    jar: Annotated[Path | None, typer.Option(help="The job's jar.")] = None,
    pyflink: Annotated[Path | None, typer.Option(help="The job's PyFlink script.")] = None,
    variable: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="The value of a script's ${NAME}. Repeatable.")
    ] = None,
    rate: Annotated[str | None, typer.Option(metavar="N", help="Events a second, of the whole job.")] = None,
    state: Annotated[str | None, typer.Option(metavar="SIZE", help="State of the whole job, such as 40g.")] = None,
    parallelism: Annotated[int | None, typer.Option(min=1, help="That of the job's stateful operators.")] = None,
    job: Annotated[str | None, typer.Option(help="The name or id of one of several running jobs.")] = None,
    resource: Annotated[str | None, typer.Option(metavar="NAME", help="One of several resources in the file.")] = None,
    name: Annotated[str | None, typer.Option(help="The experiment's name. Default: the job's.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: NAME.experiment.yaml")] = None,
    json: Json = False,
) -> None:
    """Write an experiment file from a config file or a running job. It only reads from either."""
    from tuner.experiment import units
    from tuner.live.advice import blockers_of, how_to_run, notes_on, stand_in_for
    from tuner.live.fitting import fits_here
    from tuner.live.live_job import from_url
    from tuner.live.naming import safe_name
    from tuner.live.production import from_file
    from tuner.live.program import named_program, program_of
    from tuner.live.template import experiment_text

    if source.lower().endswith(".sql") and not sql:
        sql = Path(source)
    named = named_program({"sql": sql, "jar": jar, "pyflink": pyflink}, variable or [])
    rate_eps, state_bytes = (
        parsed_option("--rate", rate, units.count),
        parsed_option("--state", state, units.state_size),
    )

    if source.startswith(("http://", "https://")):
        production = from_url(source, job)
        production = production.with_parallelism(parallelism) if parallelism else production
    else:
        load_given = bool(rate_eps or state_bytes)
        production = from_file(Path(source), resource, sql or jar or pyflink, parallelism, load_given=load_given)
    production = replace(
        production, rate_eps=rate_eps or production.rate_eps, state_bytes=state_bytes or production.state_bytes
    )
    program = named or program_of(production)
    fits = fits_here(production.container)
    name = safe_name(name or production.name)
    output = output or Path(f"{name}.experiment.yaml")
    text = experiment_text(name, production, program, output.parent)
    _create(output, text)

    stand_in = stand_in_for(production) if program.kind == "builtin" else None
    notes, blockers = list(notes_on(production)), []
    try:
        blockers = blockers_of(output) if program.kind == "sql" else []
    except MachineError as error:
        notes.append(f"The script was not checked. {redact_text(str(error))}")
    if json:
        answer = {"file": str(output), "name": name, "scaled": False, "fits": fits}
        typer.echo(
            dumps(answer | {"workload": program.kind, "stand_in": stand_in, "notes": notes, "blockers": blockers})
        )
        return
    lines = [f"Wrote {output}.", *filter(None, [stand_in]), *notes]
    if blockers:
        lines += ["The script cannot be tuned yet:", *(f"  {blocker}" for blocker in blockers)]
    quoted = shlex.quote(str(output))
    lines += [
        f"{'Mend that' if blockers else 'Read it'}, then see what a study will do: flink-tuner plan {quoted}",
        *how_to_run(output, production.container, fits=fits),
    ]
    for line in lines:
        typer.echo(printable(line))


def _create(path: Path, text: str) -> None:
    """Writes the whole file or leaves none, because a part of it would be in the way of the next try."""
    try:
        file = path.open("x", encoding="utf-8")
    except (FileExistsError, FileNotFoundError) as error:
        raise InputError(f"cannot be made ({error.strerror}); choose another path with --output", file=path) from None
    try:
        with file:
            file.write(text)
    except BaseException as error:
        path.unlink()
        if isinstance(error, OSError):
            error.filename = str(path)
        raise
