"""Turns an error of Flink's planner into one line with its place in the script and the next step."""

import re

from py4j.protocol import Py4JJavaError

from flink_config.errors import InputError
from objectives.workloads.sql.planning.script import Statement

_DECLARE = "no catalog is contacted, so declare it in the script with CREATE TABLE"
_STEPS = {
    r"No match found for function signature": "if it is your own, declare it with CREATE FUNCTION and name its jar"
    " under workload.jars",
    r"Object '.*' not found|Cannot find table|Source table .* not found": _DECLARE,
    r"upsert key that differs": "production's Flink needs a clause such as ON CONFLICT DO DEDUPLICATE here",
}
_MOST_CHARS = 300


def refusal(error: Py4JJavaError | InputError, statement: Statement) -> InputError:
    if isinstance(error, InputError):
        return error.at(line=statement.line)
    messages: list[str] = []
    cause = error.java_exception
    while cause is not None and len(messages) < 20:
        messages.append(cause.getMessage() or "")
        cause = cause.getCause()
    place = re.search(r"(?:at|From) line (\d+), column", " ".join(messages))
    innermost = next((each for each in reversed(messages) if each.strip()), error.java_exception.toString())
    # What follows is the plan, the schemas, or the tokens that the parser would have taken.
    message = " ".join(re.split(r"\n\s*\n|\nWas expecting", innermost.strip())[0].split())
    message = re.sub(r"(?: at|From) line \d+, column \d+(?: to line \d+, column \d+: )?", "", message)
    # A parser error quotes the token that it met, and a literal may be a secret.
    message = re.sub(r'"[^"]*\\\'.*"', "a quoted value", message)
    if detail := re.search(r"Cause: .*", innermost):
        message += f" {detail[0]}"
    if called := re.search(r"Invalid function call:\s*(.*)", "\n".join(messages)):
        message = f"{called[1]}: {message}"
    step = next((f"; {step}" for form, step in _STEPS.items() if re.search(form, message)), "")
    line = statement.line + min(int(place[1]) - 1 if place else 0, statement.text.count("\n"))
    return InputError(message[:_MOST_CHARS].rstrip(".") + step, line=line)
