"""Which lines of a file must not be printed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from flink_config.secrets import is_secret, redact_text

# Lines that give no hint by themselves: a variable's value, an XML value, a run of base64.
_OPAQUE = re.compile(r"\bvalue:|<value>|[A-Za-z0-9+=]{40}|PRIVATE KEY")
_LEADING_KEY = re.compile(r"""[\s#'"-]*([\w.-]{1,200})""")


def private_lines(lines: Sequence[str], secrets: Iterable[str] = ()) -> set[int]:
    """The indexes of the lines that hold a secret or might, including the rest of one that spans lines."""
    known = tuple(secrets)
    private = set()
    inside: int | None = None
    for index, line in enumerate(lines):
        indent = len(line) - len(line.lstrip())
        if inside is not None and (indent > inside or not line.strip()):
            if line.strip():
                private.add(index)
            continue
        key = _LEADING_KEY.match(line)
        named = key is not None and is_secret(key[1]) and ("." in key[1] or line[key.end() :].startswith(":"))
        hidden = named or bool(_OPAQUE.search(line)) or redact_text(line, known) != line
        inside = indent if hidden and "FLINK_PROPERTIES" not in line else None
        if hidden:
            private.add(index)
    return private
