"""Checks of a caller's arguments. An error names the command's flag, whose name the keyword argument shares."""

from collections.abc import Callable
from typing import TypeVar, get_args

from flink_config.errors import InputError

T = TypeVar("T")


def parsed_option(flag: str, text: str | None, parse: Callable[[str], T]) -> T | None:
    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise InputError(str(error), key=flag) from None


def require_runner(name: str | None) -> None:
    from objectives.runner import RunnerName  # late, because it brings pydantic, and `check` must start at once

    if name not in (None, *get_args(RunnerName)):
        raise InputError(f"there is no runner {name!r}; write one of {', '.join(get_args(RunnerName))}", key="--runner")


def require_parallel_runner(parallel: int, runner: str) -> None:
    if parallel > 1 and runner != "kubernetes":
        message = "only trials on different nodes can run at once; add --runner kubernetes, or leave this out"
        raise InputError(message, key="--parallel")


def require_whole(flag: str, number: int | None, least: int, most: int | None = None) -> None:
    if number is not None and (not isinstance(number, int) or number < least or (most is not None and number > most)):
        wanted = f"of {least} or more" if most is None else f"from {least} to {most}"
        raise InputError(f"write a whole number {wanted}, not {number!r}", key=flag)
