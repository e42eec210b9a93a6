"""Sorts a user's SQL script into what a trial runs, and stops at what it could not run safely."""

import re
from dataclasses import dataclass
from typing import Literal

from flink_config.files.source import Source
from flink_config.files.sql import statements

Kind = Literal["table", "definition", "function", "insert"]

_CREATE = r"CREATE\s+(?:TEMPORARY\s+)?"
_KINDS: dict[Kind, str] = {
    "table": _CREATE + r"TABLE\b",
    "definition": rf"{_CREATE}(VIEW|DATABASE)\b|USE\s+(?!CATALOG\b|MODULES\b)|DROP\s+(TEMPORARY\s+)?(TABLE|VIEW)\b",
    "function": _CREATE + r"(?:SYSTEM\s+)?FUNCTION\b(?!.*\b(?:USING|LANGUAGE\s+PYTHON)\b)",
    "insert": r"INSERT\s+INTO\b",
}
_WRAPPING = re.compile(r"(?i)(?:EXECUTE\s+STATEMENT\s+SET\s+BEGIN|EXECUTE(?=\s+INSERT))\s*")
_WITHOUT_EFFECT = re.compile(r"(?is)$|(?:SET|RESET|SHOW|DESC|DESCRIBE|EXPLAIN|BEGIN\s+STATEMENT\s+SET|END)\b")
_STEPS = {
    "CATALOG": "declare the tables that the job uses with CREATE TABLE",
    "FUNCTION": "name its jar under workload.jars, without USING; a Python function needs a `pyflink:` workload",
    "JAR": "name the jar under workload.jars instead",
    "SELECT": "write it as INSERT INTO a table",
}
# These set options of the connector that is replaced, and may hold its credentials.
_OPTIONS_HINT = re.compile(r"(?is)OPTIONS\s*\((?:'[^']*'|[^')])*\)\s*,?")
_HINTS = re.compile(r"(?s)'[^']*'|/\*\+(.*?)\*/")


@dataclass(frozen=True)
class Statement:
    kind: Kind
    text: str
    line: int


def read_script(source: Source) -> list[Statement]:
    script: list[Statement] = []
    for start, written in statements(source, keep_hints=True):
        if wrapping := _WRAPPING.match(written):
            start, written = start + wrapping.end(), written[wrapping.end() :]
        if _WITHOUT_EFFECT.match(written):
            continue
        kind = next((kind for kind, opening in _KINDS.items() if re.match(f"(?is){opening}", written)), None)
        opening = " ".join(re.findall(r"[A-Za-z]+", written[:40].partition("'")[0])[:2]).upper()
        if kind is None:
            step = next(
                (step for word, step in _STEPS.items() if word in written[:40].upper()), "remove it for the trials"
            )
            raise source.error(f"a trial cannot replace `{opening} ...`; {step}", start)
        # All inserts start together, as one job, so the names that they use must still mean the same by then.
        if re.match(r"(?i)DROP|USE", written) and any(earlier.kind == "insert" for earlier in script):
            raise source.error(f"`{opening} ...` follows an INSERT; move it above the first one", start)
        script.append(Statement(kind, _HINTS.sub(_without_options, written), source.line_at(start)))
    if not any(statement.kind == "insert" for statement in script):
        raise source.error("the script has no INSERT INTO, so it is no job; add the job's queries")
    return script


def _without_options(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    others = _OPTIONS_HINT.sub("", found[1]).strip().rstrip(",")
    return f"/*+ {others} */" if others else ""


def as_one_job(inserts: list[str]) -> str:
    return "EXECUTE STATEMENT SET BEGIN\n" + "".join(f"{insert};\n" for insert in inserts) + "END"
