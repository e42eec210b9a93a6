"""Option values, parsed as Flink parses them. A value that Flink cannot parse is a RefusedError."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from flink_config.catalogue import Option, declarations
from flink_config.errors import InputError, RefusedError
from flink_config.secrets import is_secret, quoted
from flink_config.sizes import parse_duration, parse_size

T = TypeVar("T")

_JAVA_FLOAT = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[fFdD]?")


def parsed(key: str, text: str, parse: Callable[[str], T]) -> T:
    """`parse(text)`, with a failure reported as Flink's refusal of that key."""
    try:
        return parse(text)
    except InputError as error:
        message = "the value is not of the type that Flink expects" if is_secret(key) else error.message
        raise RefusedError(message, key=key) from None


def parse_bool(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise InputError(f"{quoted(text)} is not a boolean; write true or false")
    return text.lower() == "true"


def parse_int(text: str, bits: int = 32) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,30}", text):
        raise InputError(f"{quoted(text)} is not a whole number; write digits only")
    if not -(2 ** (bits - 1)) <= int(text) < 2 ** (bits - 1):
        raise InputError(f"{text} does not fit in {bits} bits; write a smaller number")
    return int(text)


def parse_float(text: str) -> float:
    match = _JAVA_FLOAT.fullmatch(text.strip()) if len(text) < 100 else None
    if not match:
        raise InputError(f"{quoted(text)} is not a number; write it with a decimal point, such as 0.4")
    return float(match[1])


def parse_list(text: str) -> list[str]:
    """Items separated by semicolons, or a YAML list in brackets."""
    text = text.strip()
    items = text[1:-1].split(",") if text.startswith("[") and text.endswith("]") else text.split(";")
    return [item.strip().strip("'\"") for item in items if item.strip()]


def parse_map(text: str) -> dict[str, str]:
    """`a:1,b:2`, or a YAML map in braces."""
    pairs = [item.split(":") for item in text.strip().strip("{}").split(",") if item.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{quoted(text)} is not a map; write it like A:1,B:2")
    return {name.strip(): value.strip().strip("'\"") for name, value in pairs}


def check_value(key: str, text: str) -> None:
    """Refuses a value that no supported version can parse as the key's declared type."""
    refusals = []
    for option in declarations().get(key, ()):
        try:
            parsed(key, text, lambda text, option=option: _check(option, text))  # type: ignore[misc]
        except RefusedError as refusal:
            refusals.append(refusal)
        else:
            return
    if refusals:
        raise refusals[0]


def _check(option: Option, text: str) -> None:
    if option.type == "enum":
        for item in parse_list(text) if option.is_list else [text]:
            _check_enum(option, item)
    elif option.type in _PARSERS:
        for item in parse_list(text) if option.is_list else [text]:
            _PARSERS[option.type](item)


def _check_enum(option: Option, text: str) -> None:
    if text.upper() not in (value.upper() for value in option.values):
        meant = [v for v in option.values if v.upper().startswith(text.upper() + "_")]
        fix = meant[0] if len(meant) == 1 else "one of " + ", ".join(option.values)
        if option.is_list and "," in text:
            fix = "a semicolon between the items"
        raise InputError(f"{quoted(text)} is not a value of this option; write {fix}")


_PARSERS: dict[str, Callable[[str], object]] = {
    "boolean": parse_bool,
    "integer": parse_int,
    "long": lambda text: parse_int(text, 64),
    "float": parse_float,
    "double": parse_float,
    "memorysize": parse_size,
    "duration": parse_duration,
}


def same_value(key: str, left: str | None, right: str | None) -> bool:
    """Whether Flink reads the two as one value, as it does `64m` and `64 mb`."""
    if left == right or left is None or right is None or key not in declarations():
        return left == right
    option = declarations()[key][0]
    parse = str.upper if option.type == "enum" else _PARSERS.get(option.type, str)
    items = parse_list if option.is_list else lambda text: [text]
    try:
        return [*map(parse, items(left))] == [*map(parse, items(right))]
    except InputError:
        return False
