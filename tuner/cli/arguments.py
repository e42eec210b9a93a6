"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ExperimentPath = Annotated[Path, typer.Argument(metavar="EXPERIMENT", help="An experiment file.", readable=False)]
ExperimentName = Annotated[str, typer.Argument(metavar="NAME", help="The `name:` in the experiment file.")]
_Runner = Literal["docker", "kubernetes", "local", "surrogate"] | None
RunnerToUse = Annotated[_Runner, typer.Option(help="Where trials run. Default: the file's `runner:`, else docker.")]
RunnerToShow = Annotated[_Runner, typer.Option(help="Take the latest study of this runner.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Storage = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Optuna's storage. Default: FLINK_TUNER_STORAGE, else SQLite in the home folder."),
]
Parallel = Annotated[int, typer.Option(min=1, help="Trials at once, each on a node of its own (kubernetes).")]
NoIsolation = Annotated[
    bool,
    typer.Option("--no-isolation", help="Run a jar or PyFlink script even where it cannot be cut off."),
]
