"""Spelling a value so that YAML gives back the same text."""

from __future__ import annotations

import json
import re

_WORD = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_/][\w./;:+=@-]*(?<!:)", re.ASCII)
_WITH_UNIT = re.compile(r"[1-9][0-9]*(?:[kmgt]b?|b|ms|s|min|h|[KMGT]i)")
# Numbers and booleans that Flink turns back into the very same text.
_TYPED = re.compile(r"true|false|0|-?[1-9][0-9]{0,8}|(?:0|[1-9][0-9]{0,5})\.(?!000)[0-9]{0,5}[1-9]|[0-9]\.0")


def yaml_scalar(value: str, style: str = "", *, strings_only: bool = False) -> str:
    """The value in that quoting style, or in double quotes where it would otherwise change meaning."""
    if style == "'":
        return "'" + value.replace("'", "''") + "'"
    is_plain = _WORD.fullmatch(value) or _WITH_UNIT.fullmatch(value) or (not strings_only and _TYPED.fullmatch(value))
    return value if is_plain and style != '"' else json.dumps(value, ensure_ascii=False)
