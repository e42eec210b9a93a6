"""Lines on standard error, where there is no progress bar."""

import typer

from flink_config.errors import printable


def notice(text: str) -> None:
    typer.echo(printable(text), err=True)


def waiting_for_machine(holder: str | None) -> None:
    who = f": {holder}" if holder else ", and has not left its name"
    notice(f"Another run is measuring on this machine{who}. Waiting for it to end.")
