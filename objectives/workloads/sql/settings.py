"""What an experiment says about a script's input. All of it overrides what is derived from the query."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

DEFAULT_KEYS = 1_000_000
DEFAULT_DELETES = 0.05
_FEW_KEYS = 100  # so few stand for categories, which a miniature has all of


@dataclass(frozen=True)
class ColumnSettings:
    keys: int | None = None
    skew: float | None = None
    length: int | None = None
    values: tuple[str, ...] = ()
    unique: bool = False
    recent: int | None = None
    offset_ms: int | None = None
    time_format: str | None = None

    @property
    def chooses_values(self) -> bool:
        return bool(self.keys or self.values or self.unique or self.recent)


@dataclass(frozen=True)
class TableSettings:
    weight: float = 1.0
    sample: Path | None = None
    columns: Mapping[str, ColumnSettings] = field(default_factory=dict)
    updates: float | None = None
    deletes: float | None = None

    @property
    def change_shares(self) -> tuple[float, float]:
        """Of updates and of deletes. The rest are inserts, among them one for each deleted key."""
        deletes = min(DEFAULT_DELETES, (1 - (self.updates or 0)) / 2) if self.deletes is None else self.deletes
        return 1 - 2 * deletes if self.updates is None else self.updates, deletes


@dataclass(frozen=True)
class InputSettings:
    rate_eps: float = 1000.0  # at which event time runs
    keys: int | None = None
    skew: float = 0.5
    compressibility: float = 0.5
    state_bytes: int | None = None
    prefill_s: float | None = None
    tables: Mapping[str, TableSettings] = field(default_factory=dict)
    default_keys: int = DEFAULT_KEYS

    def shrunk(self, scale: int) -> "InputSettings":
        """For a miniature. Event time passes faster for each event, so that every window holds its share."""

        def fewer(count: int | None) -> int | None:
            return count and max(count // scale, min(count, _FEW_KEYS))

        def table(given: TableSettings) -> TableSettings:
            columns = {
                path: replace(each, keys=fewer(each.keys), recent=fewer(each.recent))
                for path, each in given.columns.items()
            }
            return replace(given, columns=columns)

        return replace(
            self,
            rate_eps=self.rate_eps / scale,
            keys=fewer(self.keys),
            state_bytes=self.state_bytes and self.state_bytes // scale,
            tables={name: table(given) for name, given in self.tables.items()},
            default_keys=self.default_keys // scale,
        )

    def of(self, table: str) -> TableSettings:
        return self.tables.get(table, TableSettings())
