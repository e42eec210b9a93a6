"""Settings written one to a line: Flink 1.x's flink-conf.yaml and the image's FLINK_PROPERTIES."""

from __future__ import annotations

import re
from collections.abc import Iterator

from flink_config.files.model import Entry, Section
from flink_config.files.source import NO_BREAK_SPACE, NO_BREAK_SPACE_FIX, Source
from flink_config.files.templates import UNRENDERED, with_defaults
from flink_config.findings import Finding

# What Java's trim() removes. A no-break space is not among them, and stays in the key.
_BLANKS = "".join(map(chr, range(33)))
_KEY = re.compile(r"[A-Za-z][\w-]*(\.[\w-]+)+(?=\s*[:=]|\s)|[A-Za-z][\w-]*(?=:$)")
PROPERTIES_PREFIX = "FLINK_PROPERTIES="


def flink_conf_section(source: Source, text: str, offset: int) -> Section:
    """Flink 1.x cuts each line at the first `#`, splits it at the first `: `, and keeps any quotes."""
    section = Section("lines", span=(offset, offset + len(text)))
    for start, line in _lines(source, text, offset):
        setting = line.partition("#")[0].rstrip(_BLANKS)
        key, _, rest = setting.partition(": ")
        value = rest.lstrip(_BLANKS)
        if key and value:
            end = start + len(setting)
            section.entries.append(Entry(key.rstrip(_BLANKS), value, start, (end - len(value), end)))
        elif setting not in ("", "---", "..."):
            cause = "has no value (this file cannot nest)" if setting.endswith(":") else "has no space after a colon"
            section.findings.append(_skipped(source, start, setting, f"Flink 1.x skips this line, which {cause}"))
    return section


def properties_section(source: Source, text: str, offset: int, *, interpolate: bool) -> Section:
    """The image's entrypoint removes all whitespace from each line and splits it at the first colon."""
    section = Section("properties", span=(offset, offset + len(text)))
    for start, line in _lines(source, text, offset):
        if line.startswith(PROPERTIES_PREFIX):
            start, line = start + len(PROPERTIES_PREFIX), line.removeprefix(PROPERTIES_PREFIX)
        if not line or line.startswith("#"):
            continue
        key, _, rest = line.partition(":")
        written = rest.lstrip(_BLANKS)
        if line.startswith("$"):
            raise source.error(UNRENDERED, start)
        if not written:
            section.findings.append(_skipped(source, start, line, "this line is not a key and a value"))
            continue
        key, filled = _squeezed(key), with_defaults(written) if interpolate else written
        end = start + len(line)
        section.entries.append(Entry(key, _squeezed(filled), start, (end - len(written), end)))
        if filled != written:
            message = "the variable's default is used here; if it is set, check `docker compose config` instead"
            section.findings.append(Finding("info", "variable-default", key, source.line_at(start), message))
        if re.search(r"\s[-#]", filled):
            message = (
                "the image removes every space from this value, which joins its words and any comment; "
                "put comments on their own line, and several JVM options in a mounted config.yaml"
            )
            section.findings.append(Finding("warning", "spaces-removed", key, source.line_at(start), message))
    return section


def _squeezed(text: str) -> str:
    return re.sub(r"\s+", "", text, flags=re.ASCII)


def _lines(source: Source, text: str, offset: int) -> Iterator[tuple[int, str]]:
    for match in re.finditer(r"[^\r\n]+", text):
        line = match[0].lstrip(_BLANKS)
        start = offset + match.end() - len(line)
        if line.startswith(("{{", "{%", "<%")):
            raise source.error(UNRENDERED, start)
        yield start, line.rstrip(_BLANKS)


def _skipped(source: Source, start: int, line: str, cause: str) -> Finding:
    # Only what is plainly a key is repeated: the rest of the line may be a secret.
    key = _KEY.match(line[:300])
    message = f"{cause}; {NO_BREAK_SPACE_FIX if NO_BREAK_SPACE in line else 'write it as `key: value`'}"
    return Finding("warning", "skipped-line", key[0] if key else None, source.line_at(start), message)
