"""Sorts a user's SQL script into what a trial runs. Connector options are taken out here, and Flink never sees them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from flink_config.errors import InputError
from flink_config.files.source import Source
from flink_config.files.sql import statements
from objectives.workloads.sql.planning.variables import PLACEHOLDER, unfilled_message

Kind = Literal["catalog", "database", "use catalog", "use", "table", "view", "function", "drop", "insert", "query"]

_PART = r"(?:`(?:[^`]|``)+`|[\w$]+)"
_NAME = rf"(?P<name>{_PART}(?:\s*\.\s*{_PART})*)"
_CREATE = r"CREATE\s+(?:OR\s+REPLACE\s+)?(?:TEMPORARY\s+)?"
_IF_NEW = r"(?:\s+IF\s+NOT\s+EXISTS)?\s*"
_KINDS: dict[Kind, str] = {
    "catalog": rf"{_CREATE}CATALOG\b{_IF_NEW}{_NAME}",
    "database": rf"{_CREATE}DATABASE\b{_IF_NEW}{_NAME}",
    "use catalog": rf"USE\s+CATALOG\b\s*{_NAME}",
    "use": rf"USE\b\s*{_NAME}$",
    "table": rf"(?:{_CREATE}|REPLACE\s+)TABLE\b{_IF_NEW}{_NAME}",
    "view": rf"{_CREATE}VIEW\b{_IF_NEW}{_NAME}",
    "function": rf"{_CREATE}(?:SYSTEM\s+)?FUNCTION\b{_IF_NEW}{_NAME}\s+AS\s*'(?!.*\bLANGUAGE\s+PYTHON\b)",
    "drop": rf"DROP\s+(?:TEMPORARY\s+)?(?:TABLE|VIEW)\b(?:\s+IF\s+EXISTS)?\s*{_NAME}",
    "insert": rf"INSERT\s+INTO\b\s*{_NAME}",
    "query": r"(?:SELECT|WITH|\()(?P<name>)",
}
_WRAPPING = re.compile(
    r"(?i)(?:(?:EXECUTE\s+)?STATEMENT\s+SET\s+BEGIN|EXECUTE(?=\s+INSERT)"
    r"|COMPILE\s+AND\s+EXECUTE\s+PLAN\s*'[^']*'\s*FOR(?:\s+STATEMENT\s+SET\s+BEGIN)?)\s*"
)
_WITHOUT_EFFECT = re.compile(
    r"(?is)$|(?:SET|RESET|SHOW|DESC|DESCRIBE|EXPLAIN|BEGIN\s+STATEMENT\s+SET|END|QUIT|EXIT"
    r"|DROP\s+(?:CATALOG|DATABASE|(?:TEMPORARY\s+)?(?:SYSTEM\s+)?FUNCTION))\b"
)
# These act on the user's own systems, or on connectors that a trial replaces.
_LEFT_OUT = re.compile(
    rf"(?is)(?:(?:ADD|REMOVE)\s+JAR|(?:UN)?LOAD\s+MODULE|USE\s+MODULES|CALL|ANALYZE|TRUNCATE)\b"
    rf"|ALTER\s+(?:TABLE|DATABASE|CATALOG)\s*(?:IF\s+EXISTS\s*)?{_NAME}\s*(?:RE)?SET\b"
    r"|INSERT\s+(?:INTO|OVERWRITE)\b(?:(?!\bSELECT\b).)*?\bVALUES\b"
)
_STEPS = {
    "FUNCTION": "a Python function needs a `pyflink:` workload",
    "ALTER": "write the table's final form in its CREATE TABLE",
    "OVERWRITE": "that is a batch job, which keeps no RocksDB state",
}
# These set options of the connector that is replaced, and may hold its credentials.
_OPTIONS_HINT = re.compile(r"(?is)OPTIONS\s*\((?:'[^']*'|[^')])*\)\s*,?")
_HINTS = re.compile(r"(?s)'[^']*'|/\*\+(.*?)\*/")
_OPTION = re.compile(r"'([^']*)'\s*=\s*'([^']*)'")
_TOKEN = re.compile(r"'[^']*'|`[^`]*`|\w+|[()]")
# The options that say how a table behaves. No other is kept.
_BEHAVIOUR = re.compile(
    r"connector|connector\.type|type|default-database|(value\.)?format|changelog.*|lookup\.\S*cache.*"
)


@dataclass(frozen=True)
class Statement:
    kind: Kind
    text: str
    line: int
    name: tuple[str, ...] = ()  # of what it makes, uses or writes to, in parts
    options: Mapping[str, str] = field(default_factory=dict)
    query: str = ""  # of a CREATE TABLE AS


@dataclass
class Script:
    statements: list[Statement] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    blockers: list[InputError] = field(default_factory=list)
    unmade: set[str] = field(default_factory=set)  # the names of what a blocked statement would have made


def quoted(*parts: str) -> str:
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def read_script(source: Source) -> Script:
    script = Script()
    for start, written in statements(source, keep_hints=True):
        if wrapping := _WRAPPING.match(written):
            start, written = start + wrapping.end(), written[wrapping.end() :]
        opening = " ".join(re.findall(r"[A-Za-z]+", written[:40].partition("'")[0])[:2]).upper()
        if _LEFT_OUT.match(written):
            script.left_out.append(f"`{opening} ...` at line {source.line_at(start)}")
        elif not _WITHOUT_EFFECT.match(written):
            _add(script, source, start, _HINTS.sub(_without_options, written), opening)
    if any(each.kind == "insert" or each.query for each in script.statements):
        looks = [each for each in script.statements if each.kind == "query"]
        script.left_out += [f"the query at line {each.line}, which writes to no table" for each in looks]
        script.statements = [each for each in script.statements if each.kind != "query"]
    elif not (script.blockers or any(each.kind == "query" for each in script.statements)):
        script.blockers.append(source.error("the script has no query, so it is no job; add the job's INSERT INTO"))
    return script


def _add(script: Script, source: Source, start: int, text: str, opening: str) -> None:
    line = source.line_at(start)
    found = ((kind, match) for kind, form in _KINDS.items() if (match := re.match(f"(?is){form}", text)))
    kind, match = next(found, (None, None))
    parts = re.findall(_PART, match["name"]) if match else []
    name = tuple(part[1:-1].replace("``", "`") if part.startswith("`") else part for part in parts)
    options: dict[str, str] = {}
    query = ""
    if opening.startswith(("CREATE", "REPLACE")) and kind != "view":
        text, options = _without_with(text)
    if unfilled := list(PLACEHOLDER.finditer(text)):
        lines = {each[1]: line + text.count("\n", 0, each.start()) for each in reversed(unfilled)}
        script.blockers += [InputError(unfilled_message(n), file=source.path, line=at) for n, at in lines.items()]
        script.unmade.update(name[-1:] if kind != "insert" else ())
    elif kind is None:
        step = next((step for word, step in _STEPS.items() if word in text[:40].upper()), "remove it for the trials")
        script.blockers.append(source.error(f"a trial cannot run `{opening} ...`; {step}", start))
        script.unmade.update(re.findall(r"(?i)\bFUNCTION\s+(?:IF NOT EXISTS\s+)?`?(\w+)", text))
    else:
        if kind == "table":
            query = next((text[token.end() :] for token in _outermost(text) if token[0].upper() == "AS"), "")
        if kind in ("table", "view") and (replacing := re.match(r"(?i)(?:CREATE\s+OR\s+)?REPLACE", text)):
            text = "CREATE" + text[replacing.end() :]
        script.statements.append(Statement(kind, text, line, name, options, query))


def _outermost(text: str) -> Iterator[re.Match[str]]:
    """The words and brackets that are inside no bracket."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth -= token[0] == ")"
        if depth == 0:
            yield token
        depth += token[0] == "("


def _without_with(text: str) -> tuple[str, dict[str, str]]:
    """The statement with its WITH clause blanked, and those of the clause's options that a trial follows."""
    tokens = list(_outermost(text))
    for word, opening, closing in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if word[0].upper() == "AS":
            break
        if (word[0].upper(), opening[0]) == ("WITH", "("):
            clause = text[word.start() : closing.end()]
            options = {key.lower(): value for key, value in _OPTION.findall(clause)}
            kept = {k: v for k, v in options.items() if _BEHAVIOUR.fullmatch(k)}
            return text[: word.start()] + re.sub(r"[^\r\n]", " ", clause) + text[closing.end() :], kept
    return text, {}


def _without_options(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    others = _OPTIONS_HINT.sub("", found[1]).strip().rstrip(",")
    return (f"/*+ {others} */" if others else "") + "\n" * (found[0].count("\n") - others.count("\n"))
