"""Finding credentials in options, logs and DDL, and hiding them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from urllib.parse import unquote

HIDDEN = "******"

# Replacing a very short secret everywhere would garble a log, and so reveal it.
_SHORTEST_REPLACED = 4

_SECRET_WORD = re.compile(
    r"passw(or)?d|passphrase|secret|credential|token|jaas|authorization|(^|[._-])(pwd|pass|sig|auth)$"
    r"|(api|access|account|private|license|licence|encryption|session|signing|shared|sas|app)[._-]?key"
    r"|(keystore|ssl|sse|encryption)[._-]key$|auth[._-]params|user[._-]info|http[._-]headers"
    r"|connection[._-]?string|signature$"
)
# Options that are about a credential but do not hold one.
_ABOUT_A_SECRET = re.compile(
    r"(^|[._-])(enabled|providers?|class|backoff|time-ratio|interval|timeout|mechanism|token-?izer)$"
    r"|^kubernetes\.(secrets|env\.secretkeyref|container\.image\.pull-secrets)$"
)

_FLAG = re.compile(r"--[a-z][A-Za-z._-]*(?==|$)")
_NAME = re.compile(r"[\w.-]+")
# What can follow a secret's name, in the order tried. The one group that matches is the secret.
_QUOTED_VALUE = r"""\\?['"`]?\s*[=:,]\s*(?:'((?:[^']|'')*+)'|"((?:[^"\\]|\\.)*+)")"""
_ASSIGNED_VALUE = r"""\s?=\s?\\?['"]?([^\s&;'"]+)"""
_REST_OF_LINE = r"""['"]?:[ \t]*(\S[^\r\n]*)"""
_VALUE = re.compile("|".join((_QUOTED_VALUE, _ASSIGNED_VALUE, _REST_OF_LINE)))
_LOGGED_VALUE = re.compile(r", (\S[^\r\n]*)")
_ARGUMENT_VALUE = re.compile(r"[ ;]([^\s;-][^\s;]*)")
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,256}:([^\s/]{1,1024})@|\b(?:Bearer|Basic) ([\w.~+/=-]{12,8192})")


def is_secret(key: str) -> bool:
    """Whether the whole value of this option is a credential."""
    name = key.lower()
    return bool(_SECRET_WORD.search(name)) and not _ABOUT_A_SECRET.search(name)


def redact_options(options: Mapping[str, str]) -> dict[str, str]:
    """The options with every credential hidden, also those inside a longer value."""
    return {key: HIDDEN if is_secret(key) else redact_text(value) for key, value in options.items()}


def secret_values(options: Mapping[str, str]) -> set[str]:
    """The credentials in these options, to pass to `redact_text`."""
    found = {value for key, value in options.items() if is_secret(key)}
    for value in options.values():
        found.update(value[start:end] for start, end in _secret_spans(value))
    return found - {"", "true", "false", HIDDEN}


def secret_arguments(arguments: Sequence[str]) -> set[str]:
    """All of a command line but the names of its flags, to pass to `redact_text`.

    Any argument may be a credential, and an error may quote only a part of one, so each of their words counts too.
    """
    found = set()
    for before, argument in pairwise(["", *arguments]):
        flag = None if _FLAG.fullmatch(before) and is_secret(before) else _FLAG.match(argument)
        value = argument[flag.end() :].removeprefix("=") if flag else argument
        for text in (value, unquote(value)):
            found |= {text, *re.findall(r"[^\W_]+", text), *re.split(r"[\s:/@?&=,;]+", text)}
    return found - {""}


def redact_text(text: str, known: Iterable[str] = ()) -> str:
    """A log, an error or DDL with the known credentials hidden, and all that look like one."""
    spans = list(_secret_spans(text))
    for secret in known:
        if len(secret) >= _SHORTEST_REPLACED:
            spans.extend(match.span() for match in re.finditer(re.escape(secret), text))
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def quoted(value: str) -> str:
    """A user's value as an error message may show it: short, and with no credential."""
    shown = redact_text(value[:2000])
    return repr(shown if len(shown) <= 60 else shown[:57] + "...")


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    for match in _URL_PASSWORD.finditer(text):
        yield match.span(match.lastindex or 0)
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if value := _value_after(text, name):
            position = value.end()
            start, end = value.span(value.lastindex or 0)
            if end > start:
                yield start, end


def _value_after(text: str, name: re.Match[str]) -> re.Match[str] | None:
    word = name[0][-200:]
    # A class named in a stack trace is followed by its message, which must stay readable.
    if not is_secret(word) or word.endswith(("Exception", "Error")):
        return None
    if value := _VALUE.match(text, name.end()):
        return value
    if word.startswith("--"):
        return _ARGUMENT_VALUE.match(text, name.end())
    # "key, value" is how Flink logs its options; in prose the word has no dot.
    return _LOGGED_VALUE.match(text, name.end()) if "." in word.strip(".") else None
