"""How fast the state tables fill their write buffers. RocksDB counts writes only for a whole database."""

from collections.abc import Mapping

from objectives.real.readings.rocksdb_metrics import BUFFERED, MARK, STORED

_WRITTEN = MARK + "bytes_written"
_NOTABLE = 0.2  # of the busiest database's writes, or of the size of a database's largest table


def written_to_a_table(metrics: Mapping[str, float], earlier: Mapping[str, float]) -> float | None:
    """The bytes that a large table got in a slice, in the busy database where that is least.

    Each subtask of an operator has a database. It is None where RocksDB's counters are not turned on.
    """
    written = {
        metric.removesuffix(_WRITTEN): value - earlier.get(metric, 0)
        for metric, value in metrics.items()
        if metric.endswith(_WRITTEN)
    }
    least = _NOTABLE * max(written.values(), default=0)
    return min((_share(metrics, name, each) for name, each in written.items() if each >= least), default=None)


def _share(metrics: Mapping[str, float], database: str, written: float) -> float:
    """What the small tables got since the checkpoint is still in their buffers. The large ones share the rest."""
    sizes = {
        metric.removesuffix(STORED): size
        for metric, size in metrics.items()
        if metric.startswith(f"{database}.") and metric.endswith(MARK + STORED)
    }
    small = [table for table, size in sizes.items() if size < _NOTABLE * max(sizes.values())]
    rest = written - sum(metrics.get(table + BUFFERED, 0) for table in small)
    return max(0, rest) / max(1, len(sizes) - len(small))
