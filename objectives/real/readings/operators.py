"""The records and the state of each operator, from Flink's metrics."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from objectives.measurement import OperatorLoad
from objectives.real.readings.rocksdb_metrics import MARK, STORED

RECORDS = re.compile(r"\d+\.[^.]+\.numRecords(In|Out)$")
KEY_COUNT_OPTION = {"state.backend.rocksdb.metrics.estimate-num-keys": "true"}


@dataclass(frozen=True)
class OperatorCounts:
    name: str
    stateful: bool
    records_in: int
    records_out: int
    state_bytes: int = 0
    entries: int = 0  # RocksDB's estimate, where KEY_COUNT_OPTION is set


def _is_wanted(metric: str) -> bool:
    return MARK in metric or bool(RECORDS.match(metric))


def operator_counts(metrics: Mapping[str, float]) -> dict[tuple[str, str], OperatorCounts]:
    """By task and name, summed over subtasks. `metrics` has ids such as `task/0.Join[7].numRecordsIn`."""
    sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for metric, value in metrics.items():
        task, _, path = metric.partition("/")
        if _is_wanted(path):
            own = sums[task, path.split(".")[1]]
            own[path.rpartition(".")[2]] += int(value)
            own["stateful"] += MARK in path
    return {
        key: OperatorCounts(
            key[1],
            bool(each["stateful"]),
            each["numRecordsIn"],
            each["numRecordsOut"],
            each[f"rocksdb_{STORED}"],
            each["rocksdb_estimate-num-keys"],
        )
        for key, each in sums.items()
    }


def operator_loads(metrics: Mapping[str, float], earlier: Mapping[str, float]) -> list[OperatorLoad]:
    """Of the stateful operators, between two readings."""
    before, loads = operator_counts(earlier), []
    for key, now in operator_counts(metrics).items():
        then = before.get(key, OperatorCounts(now.name, True, 0, 0))
        # A restart sets the counters back.
        records_in, records_out = now.records_in - then.records_in, now.records_out - then.records_out
        if min(records_in, records_out) < 0:
            records_in, records_out = now.records_in, now.records_out
        if now.stateful:
            load = OperatorLoad(
                name=now.name, records_in=records_in, records_out=records_out, state_bytes=now.state_bytes
            )
            loads.append(load)
    return sorted(loads, key=lambda each: [int(n) for n in re.findall(r"\[(\d+)\]$", each.name)])
