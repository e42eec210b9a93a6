"""A unified diff that shows the changed settings and nothing else of the user's file.

It has no context lines, because no list of patterns can tell which of them holds a credential.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from flink_config.edit.privacy import private_lines
from flink_config.secrets import HIDDEN

# Both tools skip text above the file header.
_HOW_TO_APPLY = "# This diff has no context lines. Apply it with patch -p1 or git apply --unidiff-zero.\n"
_HIDDEN_NOTE = "# A changed line holds more than the advice and is hidden, so only --write can make this change.\n"


def unified_diff(name: str, before: str, after: str, own: Collection[str], secrets: Iterable[str]) -> str:
    """`own` are the keys and values of the changed settings. A line that holds anything else is hidden."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    known = tuple(secrets)
    body: list[str] = []
    note = _HOW_TO_APPLY
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        body.append(f"@@ -{_span(start, end)} +{_span(new_start, new_end)} @@\n")
        for sign, lines in (("-", old[start:end]), ("+", new[new_start:new_end])):
            private = private_lines(lines, own, known)
            body += _marked(sign, lines, private)
            note = _HIDDEN_NOTE if private else note
    # A tab ends a name that has spaces in it.
    label = name + "\t" * (" " in name)
    return "".join([note, f"--- a/{label}\n+++ b/{label}\n", *body]) if body else ""


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _marked(sign: str, lines: Sequence[str], private: set[int]) -> Iterator[str]:
    for index, line in enumerate(lines):
        if index in private:
            line = f"{line[: len(line) - len(line.lstrip())]}{HIDDEN}\n"
        yield sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n"
