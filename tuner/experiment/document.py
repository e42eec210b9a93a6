"""An experiment file, checked against the schema, that can say on which line a key stands."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from flink_config.errors import InputError
from flink_config.files.source import Source
from flink_config.files.tree import Node, parse_documents
from tuner.experiment.schema import ExperimentFile


class Document:
    def __init__(self, path: Path) -> None:
        self.source = Source.read(path)
        documents = parse_documents(self.source)
        if len(documents) > 1:
            raise self.source.error("an experiment file holds one document; remove the `---`", documents[1].start)
        if not documents or documents[0].kind != "map":
            raise self.source.error("is not an experiment file; it needs the keys `name:` and `workload:`", 0)
        self.root = documents[0]
        # The files that have been asked for, as they are written, with their keys.
        self.named: dict[str, tuple[str, ...]] = {}
        try:
            self.spec = ExperimentFile.model_validate(self._plain(self.root))
        except ValidationError as invalid:
            # A misspelt key also shows as a missing one, and is the better message.
            first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise self.error(_message(first), *map(str, first["loc"])) from None

    def _plain(self, node: Node) -> Any:
        """Maps, lists, text, and None for a key with no value."""
        if not node:
            return None
        if node.kind != "map":
            return [self._plain(item) for item in node.items] if node.kind == "list" else node.text.strip()
        seen = set()
        for key, _ in node.pairs:
            if key.text in seen:
                raise self.source.error("this key is given twice; keep one", key.start, key.text)
            seen.add(key.text)
        return {key.text: self._plain(value) for key, value in node.merged_pairs()}

    def error(self, message: str, *keys: str) -> InputError:
        return self.source.error(message, self._offset_of(keys), ".".join(keys))

    def line_of(self, *keys: str) -> int:
        return self.source.line_at(self._offset_of(keys))

    def _offset_of(self, keys: Sequence[str]) -> int:
        """That of the last of the nested keys that the file has."""
        node, offset = self.root, self.root.start
        for name in keys:
            if pair := next((pair for pair in node.merged_pairs() if pair[0].text == name), None):
                node, offset = pair[1], pair[0].start
        return offset

    @contextmanager
    def blaming(self, *keys: str) -> Iterator[None]:
        """Places errors that name no file at `keys`, or at their own key under it."""
        try:
            yield
        except InputError as error:
            if error.file:
                raise
            raise self.error(error.message, *keys, *filter(None, [error.key])) from None

    def path(self, text: str, *keys: str) -> Path:
        """A file that the experiment names, relative to the experiment's own folder."""
        path = self.source.path.parent / Path(text).expanduser()
        if not path.exists():
            raise self.error(f"{path} does not exist; paths start at the experiment file's folder", *keys)
        self.named[text] = keys
        return path

    def file(self, text: str, *keys: str) -> Path:
        if not (path := self.path(text, *keys)).is_file():
            raise self.error(f"{path} is not a file; name one", *keys)
        return path


def _keys_at(location: Sequence[int | str]) -> list[str]:
    def section(annotation: Any) -> Any:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(section, get_args(annotation))), None)

    model: Any = ExperimentFile
    named_by_user = False
    for name in location:
        if not named_by_user:
            model = section(model.model_fields[name].annotation)
        named_by_user = not named_by_user and name in ("tables", "columns")
    return list(model.model_fields)


def _message(error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            known = _keys_at(error["loc"][:-1])
            typed = str(error["loc"][-1])
            if ":" in typed or "=" in typed:
                return "unknown key; write `key: value`, with a space after the colon"
            meant = difflib.get_close_matches(typed.lower(), known, 1)
            return (
                f"unknown key; did you mean {meant[0]}?" if meant else f"unknown key; write one of {', '.join(known)}"
            )
        case "missing":
            return "this key is required; add it"
        case "model_type" | "dict_type":
            return "write `key: value` pairs here, with a space after each colon"
        case "value_error":
            return str(error["ctx"]["error"])
    return error["msg"].replace("Input should be", "this must be")
