"""Placeholders that a tool would fill in before Flink sees the file."""

from __future__ import annotations

import re

UNRENDERED = (
    "this is an unrendered template; render it first (helm template, docker compose config, envsubst) "
    "and give the result"
)
LEFT_OUT = "the value is a placeholder, so it is left out of this check; render the file to include it"
PLACEHOLDER = re.compile(r"\{\{|\{%|<%|\$[{(A-Za-z_]")

_TEMPLATE_LINE = re.compile(r"(?m)^[^#\r\n]{0,400}?(\{\{|\{%|<%)")
_VARIABLE = re.compile(r"\$\$|\$\{\w+:?-([^${}]*)\}")


def first_template_offset(text: str) -> int | None:
    match = _TEMPLATE_LINE.search(text)
    return match.start(1) if match else None


def variable_names(text: str) -> list[str]:
    return re.findall(r"\$[{(]?([A-Za-z_][\w.]*)", text.replace("$$", ""))


def with_defaults(text: str) -> str:
    """Compose's interpolation when no variable is set. A variable with no default stays as it is."""
    return _VARIABLE.sub(lambda match: match[0] if match[1] is None else match[1], text)
