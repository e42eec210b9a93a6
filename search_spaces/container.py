"""The box that one TaskManager runs in."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Container:
    memory_bytes: int
    cpus: float
    slots: int
    image: str | None = None
    # Set only where the job leaves slots idle. They keep their part of the managed memory.
    busy_slots: int | None = field(default=None, repr=False)

    @property
    def subtasks(self) -> int:
        """The parallelism of a trial."""
        return self.busy_slots or self.slots

    def with_busy_slots(self, count: int | None) -> "Container":
        return replace(self, busy_slots=count if count and count < self.slots else None)
