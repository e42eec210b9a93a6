"""The operators of a script's job, as its plan has them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Operator:
    """Columns are written `table.column`, as the experiment file has them under `tables`."""

    name: str  # as Flink's web UI shows it, such as Join[7]
    stateful: bool
    keys: tuple[str, ...] = ()  # the columns that its state is keyed by
    filters: tuple[str, ...] = ()  # the columns that decide which rows reach it
    times: tuple[str, ...] = ()  # the columns that its event time comes from
    inputs: tuple[str, ...] = ()  # the operators just before it
    after: tuple[str, ...] = ()  # the nearest stateful operators before it
    # How long it holds a row. None where that is for ever, or until the state's TTL.
    window_ms: int | None = None
    # The event time after which it must have emitted rows. None where the clock or the data decides that.
    due_ms: int | None = 0
    on_processing_time: bool = False
    emits_late: bool = False  # only once its window has ended
    must_match: bool = False  # a join that emits nothing but matches

    @property
    def kind(self) -> str:
        return self.name.partition("[")[0]
