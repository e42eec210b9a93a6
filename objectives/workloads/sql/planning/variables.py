"""Fills the `${NAME}` placeholders of a script."""

import re
from collections.abc import Mapping
from dataclasses import replace

from flink_config.files.source import Source

PLACEHOLDER = re.compile(r"\$\{([A-Za-z_][\w.-]*)(?::-?([^{}\r\n]*))?\}")
_PLACES = re.compile(rf"(?s)--[^\r\n]*|/\*(?!\+).*?\*/|'[^']*'|`[^`]*`|{PLACEHOLDER.pattern}")


def filled(source: Source, values: Mapping[str, str]) -> Source:
    """A placeholder with no value and no default stays. Inside quotes, a value cannot end them."""

    def in_place(place: re.Match[str]) -> str:
        quote = place[0][0] if place[0][0] in "'`" else ""

        def value_of(found: re.Match[str]) -> str:
            value = values.get(found[1], found[2])
            if value is None:
                return found[0]
            if quote and found[1] in values:
                return value.replace(quote, 2 * quote)
            if not quote and re.search(r"[;'`]|--|/\*", re.sub(r"'[^']*'|`[^`]*`", "", value)):
                message = f"the value of ${{{found[1]}}} has a semicolon, a comment or an open quote; remove that"
                raise source.error(message, place.start())
            return value if quote else " ".join(value.splitlines())

        return place[0] if place[0].startswith(("--", "/*")) else PLACEHOLDER.sub(value_of, place[0])

    return replace(source, text=_PLACES.sub(in_place, source.text))


def unfilled_message(name: str) -> str:
    return f"${{{name}}} has no value; set it in the environment, or give it as workload.variables.{name}"
