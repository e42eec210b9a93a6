"""One thing worth telling the user about a configuration."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    """`code` is stable, for scripts. The message gives the cause and the fix."""

    severity: Severity
    code: str
    key: str | None
    line: int | None
    message: str
