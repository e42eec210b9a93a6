"""Lines on standard error, where there is no progress bar."""

import typer

from flink_config.errors import printable


def notice(text: str) -> None:
    typer.echo(printable(text), err=True)
