"""Places settings in the search space, and says how alike two of them are, knob by knob."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache

import numpy as np

from flink_config.errors import InputError
from flink_config.keys import COMPRESSION
from flink_config.options import effective
from objectives.job import Job
from objectives.surrogate.settings import Array, Settings
from search_spaces.knob import Choices, Knob
from search_spaces.space import SearchSpace

_LENGTH = 0.5  # of a knob's range, over which its effect is expected to turn
_CHOICES_A_PART = 2
_INTERPLAY = 0.3
_LEVELS = 3
_LIKE_CHOICES = 0.6  # two compression layouts are alike if two of their three levels are


@dataclass(frozen=True)
class Placed:
    """A row for each setting."""

    positions: Array  # a column for each knob: from 0 to 1 in a range, else the number of the choice
    # It has a key that cancels a knob, or a value that no knob has, so its position tells little.
    outside: Array
    settings: Settings

    def __len__(self) -> int:
        return len(self.outside)

    def __getitem__(self, rows: Array | slice) -> "Placed":
        settings = Settings(*(getattr(self.settings, field.name)[rows] for field in fields(Settings)))
        return Placed(self.positions[rows], self.outside[rows], settings)

    def __add__(self, other: "Placed") -> "Placed":
        def joined(a: object, b: object, name: str) -> Array:
            return np.concatenate([getattr(a, name), getattr(b, name)])

        settings = Settings(*(joined(self.settings, other.settings, field.name) for field in fields(Settings)))
        return Placed(joined(self, other, "positions"), joined(self, other, "outside"), settings)


class Geometry:
    def __init__(self, job: Job, space: SearchSpace) -> None:
        self._job, self._cancelling = job, space.removals
        self.knobs = [knob for knob in space.knobs if not knob.fixed]
        self._choices = [len(knob.extremes) if isinstance(knob.domain, Choices) else 0 for knob in self.knobs]
        # Of a figure's variance, before any trial. One choice says nothing of another, so many choices get more.
        parts = np.array([count / _CHOICES_A_PART or 1.0 for count in self._choices])
        self.shares = np.array([*(parts / parts.sum()), _INTERPLAY])

    def place(self, batch: Sequence[Mapping[str, str]]) -> Placed:
        rows = [[_position(knob, effective(options, knob.key)) for knob in self.knobs] for options in batch]
        positions = np.array(rows, dtype=float).reshape(len(batch), len(self.knobs))
        cancelled = [any(key in options for key in self._cancelling) for options in batch]
        return Placed(np.nan_to_num(positions), np.isnan(positions).any(1) | cancelled, Settings.of(self._job, batch))

    def kernels(self, a: Placed, b: Placed) -> Array:
        """One for each knob's own effect, then one for how they act together."""
        kernels = np.ones((len(self.knobs) + 1, len(a), len(b)))
        for column, choices in enumerate(self._choices):
            x, y = a.positions[:, column, None], b.positions[:, column]
            kernels[column] = self._likeness(column, x, y) if choices else np.exp(-0.5 * ((x - y) / _LENGTH) ** 2)
            kernels[-1] *= 0.6 + 0.4 * kernels[column]
        return kernels

    def has_new_choice(self, placed: Placed, known: Placed) -> Array:
        """Whether each setting has a choice, such as a codec, that is like that of no known one."""
        new = np.zeros(len(placed), dtype=bool)
        for column in map(int, np.flatnonzero(self._choices)):
            likeness = self._likeness(column, placed.positions[:, column, None], known.positions[:, column])
            new |= likeness.max(1) < _LIKE_CHOICES
        return new

    def _likeness(self, column: int, x: Array, y: Array) -> Array:
        return np.asarray(_choice_likeness(self.knobs[column])[x.astype(int), y.astype(int)])


@cache
def _choice_likeness(knob: Knob) -> Array:
    """Two compression layouts are alike in the levels that have the same codec. Other choices share nothing."""
    if knob.key != COMPRESSION:
        return np.eye(len(knob.extremes))
    layouts = [knob.spell(value).split(";") for value in knob.extremes]
    codecs = np.array([[layout[: level + 1][-1] for level in range(_LEVELS)] for layout in layouts])
    return np.asarray((codecs[:, None] == codecs).mean(2))


@cache
def _position(knob: Knob, text: str | None) -> float:
    domain = knob.domain
    try:
        value = knob.parse(text or "")
        if isinstance(domain, Choices):
            return domain.values.index(value)
        scale = math.log if domain.log else float
        share = (scale(float(value)) - scale(domain.low)) / (scale(domain.high) - scale(domain.low))
    except (InputError, ValueError):
        return math.nan
    return min(1.5, max(-0.5, share))
