"""One thing that a study may vary."""

from collections.abc import Callable
from dataclasses import dataclass

Value = bool | int | float | str


@dataclass(frozen=True)
class Range:
    """Whole numbers if `low` is an int."""

    low: float
    high: float
    step: float | None = None
    log: bool = False


@dataclass(frozen=True)
class Choices:
    values: tuple[Value, ...]


Domain = Range | Choices


@dataclass(frozen=True)
class Knob:
    name: str
    key: str
    domain: Domain
    # A value as the Flink option's text, and a user's text as a value.
    spell: Callable[[Value], str]
    parse: Callable[[str], Value]

    @property
    def extremes(self) -> tuple[Value, ...]:
        return self.domain.values if isinstance(self.domain, Choices) else (self.domain.low, self.domain.high)

    @property
    def fixed(self) -> bool:
        return len(set(self.extremes)) == 1
