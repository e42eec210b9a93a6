"""The fields of a pod's spec, as values of the types that Kubernetes wants."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from flink_config.errors import InputError
from flink_config.files.assemble import scalar
from flink_config.files.source import Source
from flink_config.files.templates import PLACEHOLDER
from flink_config.files.tree import Node

T = TypeVar("T")

_EXPECTED = {"scalar": "a single value", "list": "a list, with `- ` before each item", "map": "`key: value` lines"}


class PlaceholderError(InputError):
    """A template has yet to fill the field."""


@dataclass(frozen=True)
class Field:
    """A node with the name by which an error calls it. An absent one is false, and empty."""

    source: Source
    node: Node
    key: str

    def __bool__(self) -> bool:
        return bool(self.node)

    def get(self, *path: str) -> Field:
        found = self
        for name in path:
            found = Field(self.source, found._as("map").get(name), f"{found.key}.{name}".lstrip("."))
        return found

    def items(self) -> list[Field]:
        return [Field(self.source, item, self.key) for item in self._as("list").items if item]

    def pairs(self) -> dict[str, Field]:
        return {
            Field(self.source, name, self.key).text(): Field(self.source, value, f"{self.key}.{name.text}")
            for name, value in self._as("map").merged_pairs()
        }

    def text(self) -> str:
        return self._as("scalar").value or ""

    def required(self, name: str) -> Field:
        if not (found := self.get(name)):
            raise self.error(f"this has no `{name}`; add it")
        return found

    def one_of(self, *words: str) -> str:
        if self.text() not in words:
            raise self.error(f"Kubernetes does not take this value; write one of {', '.join(filter(None, words))}")
        return self.text()

    def parsed(self, parse: Callable[[str], T]) -> T | None:
        return scalar(self.source, self._as("scalar"), self.key, parse)

    def error(self, message: str) -> InputError:
        return self.source.error(message, self.node.start, self.key)

    def _as(self, kind: str) -> Node:
        if PLACEHOLDER.search(self.node.text):
            raise PlaceholderError("", line=self.source.line_at(self.node.start), key=self.key)
        if self.node and self.node.kind != kind:
            raise self.error(f"expected {_EXPECTED[kind]} here")
        return self.node
