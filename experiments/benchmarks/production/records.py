"""One case's records: a line for each finished measurement, under the step and the labels that identify it."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments.benchmarks.recording import EXPERIMENTS
from objectives.measurement import Measurement, known_fields
from tuner.study.machine import host

CASES = EXPERIMENTS / "production"
Row = dict[str, Any]
_PATH = re.compile(r"(?<![\w/])(?:/+[\w.@+-]+){2,}")


def cases() -> list[str]:
    return sorted(path.stem for path in CASES.glob("*.yaml"))


def stored(m: Measurement) -> Row:
    """Without the fields of an entry, which name its worker."""
    row = m.model_dump(mode="json", include=Measurement.model_fields.keys() - {"memory_series"})
    return row | {"detail": _anonymous(m.detail)}


def measurement(row: Mapping[str, Any]) -> Measurement:
    return Measurement.model_validate(known_fields(row))


def _anonymous(text: str) -> str:
    return re.sub(rf"\b{re.escape(host())}\b", "HOST", _PATH.sub("PATH", text))


@dataclass(frozen=True)
class Records:
    folder: Path
    case: str

    @property
    def file(self) -> Path:
        return self.folder / f"production-{self.case}.jsonl"

    def rows(self, step: str | None = None, **labels: object) -> list[Row]:
        rows = map(json.loads, self._whole_lines().splitlines())
        return [row for row in rows if step in (None, row["step"]) and labels.items() <= row.items()]

    def first(self, step: str, **labels: object) -> Row | None:
        return next(iter(self.rows(step, **labels)), None)

    def add(self, step: str, **fields: object) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        whole = len(self._whole_lines())
        with self.file.open("ab") as file:
            file.truncate(whole)
            file.write(json.dumps({"step": step, **fields}).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def once(self, step: str, take: Callable[[], Mapping[str, object]], **labels: object) -> Row:
        """The row with these labels. `take` gives its other fields, if there is none yet."""
        if not self.rows(step, **labels):
            self.add(step, **labels, **take())
        return self.rows(step, **labels)[0]

    def _whole_lines(self) -> bytes:
        """A machine that was cut off may have left half a line."""
        content = self.file.read_bytes() if self.file.exists() else b""
        return content[: content.rfind(b"\n") + 1]
