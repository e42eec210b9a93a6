"""What checkpoints upload and keep in the storage, today and with the advice."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from flink_config.sizes import human_size
from objectives.measurement import Measurement
from tuner.records.confirmation import median_of_ok
from tuner.records.counters import COUNTERS
from tuner.records.scale import scale_text

BYTES_TITLES = ("checkpoint bytes", "today", "changed", "change")
_UPLOADED = COUNTERS["uploaded_bytes"]
_ROWS: dict[str, Callable[[Measurement], float | None]] = {
    "uploaded for each event": _UPLOADED.of,
    "uploaded for each checkpoint": lambda m: m.checkpoint_bytes if m.scale == 1 else None,
    "stored": lambda m: m.checkpoint_stored_bytes if m.scale == 1 else None,
}


class CheckpointBytes(BaseModel):
    basis: str
    medians: dict[str, tuple[float, float]]  # today's, and with the change

    @property
    def rows(self) -> list[tuple[str, str, str, str]]:
        def size(value: float) -> str:
            return f"{value:,.0f} B" if value < 10_000 else human_size(round(value))

        return [
            (title, size(before), size(after), f"{after / before - 1:+z.0%}" if before else "-")
            for title, (before, after) in self.medians.items()
        ]


def checkpoint_bytes(today: Sequence[Measurement], changed: Sequence[Measurement]) -> CheckpointBytes | None:
    """All runs are of one scale and one source. Of a miniature, only the bytes for each event carry over."""
    medians = {}
    for title, read in _ROWS.items():
        before, after = median_of_ok(today, read), median_of_ok(changed, read)
        if before is not None and after is not None:
            medians[title] = before, after
    if not medians:
        return None
    first = changed[0]
    basis = f"measured at {scale_text(first.scale)}" if first.source == "measured" else "predicted"
    return CheckpointBytes(basis=basis + ", medians of the reruns" * (len(changed) > 1), medians=medians)
