"""`flink-tuner plan`: what a study of an experiment would do, with no container."""

from json import dumps
from typing import TYPE_CHECKING

import typer

from flink_config.errors import printable
from tuner import api
from tuner.cli.arguments import ExperimentPath, Json

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tuner.api import StudyPlan

_WIDEST_ROW = 400


def plan(path: ExperimentPath, json: Json = False) -> None:
    """Show what is replaced, the stateful operators, generated rows, blockers, and a study's time and disk."""
    planned = api.plan(path)
    if json:
        typer.echo(planned.model_dump_json(indent=2))
    else:
        for line in _lines(planned):
            typer.echo(printable(line))
    if planned.blockers:
        raise typer.Exit(2)


def _lines(planned: "StudyPlan") -> "Iterator[str]":
    def row(written: object) -> str:
        text = dumps(written, ensure_ascii=False)
        return text if len(text) <= _WIDEST_ROW else text[: _WIDEST_ROW - 3] + "..."

    sections = {
        "What runs": planned.what_runs,
        "Replaced": planned.replaced,
        "Stateful operators": [each.in_words for each in planned.operators if each.stateful],
        **{
            f"Generated rows of {table}": [f"{each.kind} {row(each.row)}" for each in rows]
            for table, rows in planned.rows.items()
        },
        "Assumed": planned.assumed,
        "Blockers": planned.blockers,
    }
    for title, lines in sections.items():
        if lines:
            yield from (f"{title}:", *(f"  {line}" for line in lines), "")
    yield from planned.estimate.lines if planned.estimate else ["No study can start until these are mended."]
