"""State TTL follows the wall clock. Adding a savepoint's age to it leaves every entry the time that it had."""

import re
from collections.abc import Mapping
from dataclasses import replace

from flink_config.sizes import parse_duration
from objectives.workloads import SqlWorkload, Workload

TTL = "table.exec.state.ttl"
_HINT = re.compile(r"(?i)\bSTATE_TTL\s*\([^)]*\)")
_HINTED_TIME = re.compile(r"(=\s*')([^']*)'")


def _longer(ttl: str, age_s: float) -> str:
    seconds = parse_duration(ttl)
    return f"{round(1000 * (seconds + age_s))} ms" if seconds else ttl  # zero is for ever


def options_without_ageing(options: Mapping[str, str], age_s: float) -> dict[str, str]:
    return {key: _longer(value, age_s) if key == TTL else value for key, value in options.items()}


def workload_without_ageing(workload: Workload, age_s: float) -> Workload:
    """A TTL in a jar's or a script's code is out of reach."""
    if not isinstance(workload, SqlWorkload):
        return workload

    def lengthened(hint: re.Match[str]) -> str:
        return _HINTED_TIME.sub(lambda time: f"{time[1]}{_longer(time[2], age_s)}'", hint[0])

    return replace(workload, statements=tuple(_HINT.sub(lengthened, each) for each in workload.statements))
