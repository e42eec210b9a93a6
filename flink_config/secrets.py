"""Finding credentials in options, logs and DDL, and hiding them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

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

_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,200})"
_QUOTED = r"""'(?P<single>(?:[^']|''){0,8192})'|"(?P<double>(?:[^"\\]|\\.){0,8192})\""""
# The lookahead lets a pair be found inside the value of another, as in url=jdbc:x?password=y.
_PAIRS = (
    re.compile(rf"""{_NAME}(?=\\?['"`]?\s{{0,80}}[=:,]\s{{0,80}}(?:{_QUOTED}))"""),
    re.compile(rf"""{_NAME}(?=\s?=\s?\\?['"]?(?P<bare>[^\s&;'"]{{1,8192}}))"""),
    re.compile(rf"""{_NAME}(?=['"]?:[ \t]{{0,80}}(?P<bare>[^\s'"][^\r\n]{{0,8192}}))"""),
    re.compile(rf"""{_NAME}(?=(?<=[a-z]), (?P<logged>[^\s'"][^\r\n]{{0,8192}}))"""),
    re.compile(r"""(?<![\w.-])(?P<name>--[\w.-]{1,200})(?=[ ;](?P<bare>[^\s;'"-][^\s;]{0,8192}))"""),
)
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
    return found - {"", HIDDEN}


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
    if not re.search(r"(?i)pass|pwd|secret|credential|token|jaas|auth|key|sig|info|headers|string", text):
        return
    for pattern in _PAIRS:
        for match in pattern.finditer(text):
            group = match.lastgroup or "name"
            # "key, value" is how Flink logs its options; in prose the word has no dot.
            if group == "logged" and "." not in match["name"]:
                continue
            # A class named in a stack trace is followed by its message, which must stay readable.
            if (
                match[group]
                and is_secret(match["name"])
                and not match["name"].endswith(("Exception", "Error"))
            ):
                yield match.span(group)
