"""Changes a job's state TTL, in its options and in the hints of its SQL."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from flink_config.sizes import parse_duration
from objectives.workloads import SqlWorkload, Workload

TTL = "table.exec.state.ttl"
_HINT = re.compile(r"(?i)\bSTATE_TTL\s*\([^)]*\)")
_HINTED_TIME = re.compile(r"(=\s*')([^']*)'")

Change = Callable[[float], float]  # of the seconds


def _changed(ttl: str, change: Change) -> str:
    seconds = parse_duration(ttl)
    return f"{round(1000 * change(seconds))} ms" if seconds else ttl  # zero is for ever


def options_with_ttl(options: Mapping[str, str], change: Change) -> dict[str, str]:
    return {key: _changed(value, change) if key == TTL else value for key, value in options.items()}


def workload_with_ttl(workload: Workload, change: Change) -> Workload:
    """A TTL in a jar's or a script's code is out of reach."""
    if not isinstance(workload, SqlWorkload):
        return workload

    def hinted(hint: re.Match[str]) -> str:
        return _HINTED_TIME.sub(lambda time: f"{time[1]}{_changed(time[2], change)}'", hint[0])

    return replace(workload, statements=tuple(_HINT.sub(hinted, each) for each in workload.statements))
