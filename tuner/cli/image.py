"""`flink-tuner image`: builds a Flink image with no registry."""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from tuner.cli.arguments import Json


def image(
    tag: Annotated[
        str | None, typer.Option(help="Default: flink-tuner/flink:VERSION, which trials use unless told otherwise.")
    ] = None,
    flink_home: Annotated[
        Path | None, typer.Option(help="An unpacked Flink to use in place of the installed PyFlink's.")
    ] = None,
    python: Annotated[
        bool, typer.Option("--python", help="Add Python and the installed PyFlink, for PyFlink jobs.")
    ] = False,
    json: Json = False,
) -> None:
    """Build a Flink image from Debian's packages and the installed PyFlink. It needs mmdebstrap."""
    from objectives.image import build_image, default_tag

    default = default_tag(flink_home, python=python)
    typer.echo(f"Building {tag or default}. This takes a minute or two.", err=True)
    build_image(tag or default, flink_home, python=python)
    typer.echo(dumps({"image": tag or default}) if json else tag or default)
