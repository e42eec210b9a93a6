"""A unified diff that prints no secret."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from flink_config.edit.privacy import private_lines
from flink_config.secrets import HIDDEN

CONTEXT_LINES = 3

# Both tools skip text above the file header.
_NO_CONTEXT_NOTE = "# The line after a change holds a secret and is left out: use patch, or git apply --unidiff-zero.\n"
_HIDDEN_NOTE = "# A changed line holds a secret and is hidden, so this diff cannot be applied as a patch.\n"


# (old start, old end, new start, new end)
Change = tuple[int, int, int, int]


def unified_diff(name: str, before: str, after: str, secrets: Iterable[str]) -> str:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    known = tuple(secrets)
    private_old, private_new = private_lines(old, known), private_lines(new, known)
    body: list[str] = []
    notes: set[str] = set()
    for hunk in _hunks(old, new, private_old):
        (first, _, new_first, _), (_, last, _, new_last) = hunk[0], hunk[-1]
        trailing = _context(old, range(last, len(old)), private_old)
        leading = _context(old, range(first - 1, -1, -1), private_old)
        if last + trailing < len(old):
            # patch takes a hunk with less context below than above to stand at the end of the file.
            leading = min(leading, trailing)
            if trailing == 0:
                notes.add(_NO_CONTEXT_NOTE)
        spans = _span(first - leading, last + trailing), _span(new_first - leading, new_last + trailing)
        body.append("@@ -{} +{} @@\n".format(*spans))
        done = first - leading
        for start, end, new_start, new_end in hunk:
            body += _marked(" ", old, range(done, start), private_old)
            body += _marked("-", old, range(start, end), private_old)
            body += _marked("+", new, range(new_start, new_end), private_new)
            if private_old.intersection(range(start, end)) or private_new.intersection(range(new_start, new_end)):
                notes.add(_HIDDEN_NOTE)
            done = end
        body += _marked(" ", old, range(done, last + trailing), private_old)
    # A tab ends a name that has spaces in it.
    label = name + "\t" * (" " in name)
    return "".join([*sorted(notes)[:1], f"--- a/{label}\n+++ b/{label}\n", *body]) if body else ""


def _hunks(old: list[str], new: list[str], private: set[int]) -> list[list[Change]]:
    """The changes, in groups that are close enough to share their context."""
    hunks: list[list[Change]] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        between = range(hunks[-1][-1][1], start) if hunks else None
        if between is None or len(between) > 2 * CONTEXT_LINES or private.intersection(between):
            hunks.append([])
        hunks[-1].append((start, end, new_start, new_end))
    return hunks


def _context(lines: list[str], outward: range, private: set[int]) -> int:
    """How many lines may be shown, going outward from a change. The next document could be a Secret."""
    count = 0
    for index in outward[:CONTEXT_LINES]:
        if index in private:
            break
        count += 1
        if lines[index].startswith("---"):
            break
    return count


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _marked(sign: str, lines: Sequence[str], indexes: range, private: set[int]) -> Iterator[str]:
    for index in indexes:
        line = lines[index]
        if index in private:
            line = f"{line[: len(line) - len(line.lstrip())]}{HIDDEN}\n"
        yield sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n"
