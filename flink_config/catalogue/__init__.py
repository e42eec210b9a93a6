"""The options that Flink's jars declare, as generate.py recorded them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DATA_FILE = Path(__file__).with_name("options.jsonl")
VERSIONS = ("1.20", "2.x")


@dataclass(frozen=True)
class Option:
    """One declaration of an option. Aliases are in the order in which Flink falls back to them."""

    key: str
    versions: tuple[str, ...]
    type: str
    is_list: bool
    values: tuple[str, ...]
    aliases: tuple[str, ...]
    default: str | None
    deprecated: bool


@cache
def declarations() -> Mapping[str, tuple[Option, ...]]:
    """Each key's declarations, the newest first. There are two where the versions differ."""
    found: dict[str, tuple[Option, ...]] = {}
    for row in map(json.loads, DATA_FILE.read_text(encoding="utf-8").splitlines()):
        option = Option(
            key=row["key"],
            versions=tuple(row["versions"]),
            type=row["type"],
            is_list=row.get("list", False),
            values=tuple(row.get("values", ())),
            aliases=tuple(row.get("aliases", ())),
            default=row.get("default"),
            deprecated=row.get("deprecated", False),
        )
        found[option.key] = (option, *found.get(option.key, ()))
    return found


@cache
def renames() -> Mapping[str, tuple[str, int]]:
    """Each old name's current key, and its rank among that key's names (the lowest wins)."""
    live = {key for key, options in declarations().items() if not all(o.deprecated for o in options)}
    found: dict[str, tuple[str, int]] = {}
    # Where two options share an old name, it is the first fallback of the one that took its place.
    fallbacks = sorted(
        (rank, key, alias)
        for key in live
        for option in declarations()[key]
        for rank, alias in enumerate(option.aliases, 1)
    )
    for rank, key, alias in fallbacks:
        # An option that falls back to another live one, as rest.bind-port does, renames nothing.
        if alias not in live:
            found.setdefault(alias, (key, rank))
    return found


@cache
def names_by_version() -> Mapping[str, frozenset[str]]:
    """Every key and alias that each version reads."""
    options = [option for variants in declarations().values() for option in variants]
    return {
        version: frozenset(name for o in options if version in o.versions for name in (o.key, *o.aliases))
        for version in VERSIONS
    }
