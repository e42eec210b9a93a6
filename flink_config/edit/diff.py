"""A unified diff that shows the changed settings, and around them only lines that cannot hold a credential.

With so little context, the tools' own rules decide what is safe to print as a patch. `git apply` looks for a hunk
that has no context below it only at the end of the file. `patch` tries the end first if a hunk has less context below
than above. Neither can check the place of a hunk that holds no line of the old file.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from flink_config.edit.privacy import private_lines
from flink_config.secrets import HIDDEN

_CONTEXT_LINES = 3
# Both tools skip text above the file header.
_NOT_FOR_PLAIN_GIT = (
    "# A line below a change may hold a credential and is left out, so plain git apply refuses this diff.\n"
    "# Apply it with patch -p1 or git apply --unidiff-zero.\n"
)
_HIDDEN_NOTE = "# A changed line holds more than the advice and is hidden, so only --write can make this change.\n"
_NO_PLACE_NOTE = "# The lines around a change may hold credentials and are left out, so only --write can make it.\n"


class _Row(NamedTuple):
    sign: str
    text: str
    shown: bool
    # How many lines of each file come before it.
    old_index: int
    new_index: int


@dataclass(frozen=True)
class _Hunk:
    rows: list[_Row]
    ends_file: bool

    @property
    def old(self) -> list[str]:
        return [row.text for row in self.rows if row.sign != "+"]

    @property
    def suits_plain_git(self) -> bool:
        return self.ends_file or self.rows[-1].sign == " "

    def has_a_sure_place(self, file: Sequence[str]) -> bool:
        """Whether each tool puts it where it belongs, or refuses it."""
        mistaken_for_the_end = not self.suits_plain_git and "".join(file).rstrip().endswith("".join(self.old).rstrip())
        return any(map(str.isalnum, "".join(self.old))) and not mistaken_for_the_end

    @property
    def header(self) -> str:
        first, new_count = self.rows[0], sum(row.sign != "-" for row in self.rows)
        return f"@@ -{_span(first.old_index, len(self.old))} +{_span(first.new_index, new_count)} @@\n"


def unified_diff(
    name: str, before: str, after: str, own: Collection[str], secrets: Iterable[str], harmless: Collection[str]
) -> str:
    """`own` are the keys and values of the changed settings, and `harmless` the lines that may serve as context.

    A diff that a tool could get wrong is given without the headers that would make it a patch.
    """
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    hunks = list(_hunks(list(_rows(old, new, own, tuple(secrets), harmless))))
    if not hunks:
        return ""
    hides = not all(row.shown for hunk in hunks for row in hunk.rows)
    if hides or not all(hunk.has_a_sure_place(old) for hunk in hunks):
        places = (f"# At line {hunk.rows[0].old_index + 1}:\n{_body(hunk)}" for hunk in hunks)
        return "".join([_HIDDEN_NOTE if hides else _NO_PLACE_NOTE, *places])
    note = "" if all(hunk.suits_plain_git for hunk in hunks) else _NOT_FOR_PLAIN_GIT
    # A tab ends a name that has spaces in it.
    label = name + "\t" * (" " in name)
    return "".join([note, f"--- a/{label}\n+++ b/{label}\n", *(hunk.header + _body(hunk) for hunk in hunks)])


def _rows(
    old: Sequence[str], new: Sequence[str], own: Collection[str], secrets: Sequence[str], harmless: Collection[str]
) -> Iterator[_Row]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            for at, line in enumerate(old[start:end]):
                yield _Row(" ", line, line in harmless, start + at, new_start + at)
            continue
        for sign, lines in (("-", old[start:end]), ("+", new[new_start:new_end])):
            private = private_lines(lines, own, secrets)
            for at, line in enumerate(lines):
                place = (start + at, new_start) if sign == "-" else (end, new_start + at)
                yield _Row(sign, line, at not in private or line in harmless, *place)


def _hunks(rows: Sequence[_Row]) -> Iterator[_Hunk]:
    spans: list[tuple[int, int]] = []
    for at in (at for at, row in enumerate(rows) if row.sign != " "):
        between = rows[spans[-1][1] : at] if spans else None
        joins = between is not None and len(between) <= 2 * _CONTEXT_LINES and all(row.shown for row in between)
        spans.append((spans.pop()[0] if joins else at, at + 1))
    for start, end in spans:
        above = _context(rows[max(0, start - _CONTEXT_LINES) : start][::-1])
        below, changed = _context(rows[end : end + _CONTEXT_LINES]), list(rows[start:end])
        ends_file = end + len(below) == len(rows)
        if above and not (ends_file or below) and all(row.sign == "+" for row in changed):
            # Written as removed and added again, the line above gives the place without being context.
            changed = [above[0]._replace(sign="-"), above[0]._replace(sign="+"), *changed]
        yield _Hunk([*reversed(above if ends_file else above[: len(below)]), *changed, *below], ends_file)


def _context(rows: Sequence[_Row]) -> list[_Row]:
    return list(takewhile(lambda row: row.shown, rows))


def _span(index: int, count: int) -> str:
    return f"{index + 1 if count else index},{count}"


def _body(hunk: _Hunk) -> str:
    lines = []
    for sign, text, shown, *_ in hunk.rows:
        line = text if shown else f"{text[: len(text) - len(text.lstrip())]}{HIDDEN}\n"
        lines.append(sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n")
    return "".join(lines)
