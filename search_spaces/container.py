"""The box that one TaskManager runs in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Container:
    memory_bytes: int
    cpus: float
    slots: int
    image: str | None = None
