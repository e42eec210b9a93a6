"""Hashes of plain values that are the same in every release. docs/stored-format.md defines them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path


def canonical_json(value: object) -> str:
    """One text for equal values. A field that is None is left out, so that a new field need change no hash."""
    return json.dumps(_plain(value), sort_keys=True, separators=(",", ":"), allow_nan=False)


def _plain(value: object) -> object:
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: _plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A {type(value).__name__} has no canonical form. Describe it by named fields.")


def digest(value: object) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def file_digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def digest_of(files: Iterable[Path], texts: Iterable[str] = ()) -> str:
    """Of the files' contents, wherever they lie, and of the texts."""
    return digest({"files": [file_digest(file) for file in files], "texts": list(texts)})
