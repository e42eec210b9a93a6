"""Files of recorded trials: one JSON object a line, appended as each trial ends, so that a run can resume."""

import json
from pathlib import Path
from typing import Any

from objectives.measurement import Measurement

EXPERIMENTS = Path(__file__).parent.parent
RECORDS = EXPERIMENTS / "records"


def read_records(name: str) -> list[dict[str, Any]]:
    path = RECORDS / f"{name}.jsonl"
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def append_record(name: str, measurement: Measurement | None = None, **labels: object) -> None:
    figures = measurement.model_dump(exclude={"memory_series", "constraints"}) if measurement else {}
    with (RECORDS / f"{name}.jsonl").open("a", encoding="utf-8") as records:
        records.write(json.dumps(labels | figures) + "\n")
