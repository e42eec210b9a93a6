"""What the trials of a new experiment will run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flink_config.errors import InputError
from flink_config.files.source import Source
from flink_config.files.sql import statements
from objectives.workloads import IN_THE_IMAGE
from tuner.live.production import Production

STAND_IN = "interval-join"
_NAME = r"[A-Za-z_][\w.-]*"


@dataclass(frozen=True)
class Program:
    kind: str  # its key under `workload`
    path: Path | None = None  # None for a jar in the image, and for the stand-in
    placeholders: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)


def named_program(paths: Mapping[str, Path | None], assignments: Sequence[str]) -> Program | None:
    """The one that the flags name, if any. `assignments` are the values of --variable."""
    given = [(kind, path) for kind, path in paths.items() if path]
    if len(given) > 1:
        raise InputError("Give one of --sql, --jar and --pyflink.")
    if assignments and not paths["sql"]:
        raise InputError("only a SQL script has variables; name it with --sql", key="--variable")
    if not given:
        return None
    kind, path = given[0]
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path", key=f"--{kind}")
    return Program(kind, path, _placeholders(path) if kind == "sql" else (), _variables(assignments))


def program_of(production: Production) -> Program:
    """The deployment's jar if it is in the image, and else the stand-in."""
    in_the_image = production.job and (production.job.jar_uri or "").startswith(IN_THE_IMAGE)
    return Program("jar" if in_the_image else "builtin")


def _variables(assignments: Sequence[str]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (equals and re.fullmatch(_NAME, name)):
            # It is not repeated, because it may be a value with its name left out.
            raise InputError("write NAME=VALUE, such as REGION=north", key="--variable")
        if name in variables:
            raise InputError(f"{name} is given twice; keep one", key="--variable")
        variables[name] = value
    return variables


def _placeholders(script: Path) -> tuple[str, ...]:
    try:
        text = "\n".join(statement for _, statement in statements(Source.read(script), keep_hints=True))
    except InputError:
        return ()  # it is reported among the script's blockers
    return tuple(dict.fromkeys(re.findall(rf"\$\{{({_NAME})[:}}]", text)))
