"""What ran: the job, its image and size, its data and its state. Every result says so in the same words."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from flink_config.sizes import human_size
from objectives.measurement import Measurement, OperatorLoad
from objectives.runner import RunnerName
from search_spaces.container import Container
from tuner.records.scale import scale_text

Kind = Literal["builtin", "sql", "jar", "pyflink"]
OPERATOR_TITLES = ("operator", "records in", "records out", "state on disk")
_KINDS = {"builtin": "built-in workload", "sql": "SQL script", "jar": "jar", "pyflink": "PyFlink script"}
_NEAR_ENOUGH = 0.2
_NOT_RECORDED = "Not recorded: an earlier version of flink-tuner made this study."


class Subject(BaseModel):
    """What an experiment runs, as a study stores it. It holds no argument and no variable's value."""

    kind: Kind
    name: str  # as the experiment writes it
    stand_in: bool = False
    image: str | None = None  # None where no container runs
    data: Literal["generated", "samples", "own_source"]
    samples: dict[str, str] = {}  # the file of each table that has one
    savepoint: bool = False
    state_asked_bytes: int | None = None
    replaced: list[str] = []
    assumed: list[str] = []


class Ran(BaseModel):
    subject: Subject | None  # None in a study from before this was stored
    runner: RunnerName
    container: Container
    state_reached_bytes: int | None = None  # uncompressed, as the size that is asked for
    state_note: str | None = None  # why the two differ
    operators: list[OperatorLoad] = []
    miniatures: dict[int, int] = {}  # how many trials ran at each scale other than full size

    @property
    def stand_in(self) -> bool:
        return self.subject is not None and self.subject.stand_in

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Each a heading and whole sentences."""
        subject = self.subject
        if subject is None:
            return [("Job, image, data and state", _NOT_RECORDED), ("Size", f"{size_text(self.container)}.")]
        role = ", as a stand-in for your job" * subject.stand_in
        nothing = "Flink ran as local processes" if self.runner == "local" else "a model predicted every figure"
        return [
            ("Job", f"The {_KINDS[subject.kind]} {subject.name}{role}."),
            ("Image", subject.image or f"None: {nothing}."),
            ("Size", f"{size_text(self.container)}."),
            *(("Miniatures", _miniatures_text(scale, count)) for scale, count in self.miniatures.items()),
            ("Data", _data_text(subject)),
            ("State", self._state_text(subject.state_asked_bytes)),
            *(("Replaced", sentence) for sentence in subject.replaced),
            *(("Assumed", sentence) for sentence in subject.assumed),
        ]

    @property
    def lines(self) -> list[str]:
        return [f"{heading}: {text}" for heading, text in self.rows]

    @property
    def operator_rows(self) -> list[tuple[str, ...]]:
        return [
            (each.name, f"{each.records_in:,}", f"{each.records_out:,}", human_size(each.state_bytes))
            for each in self.operators
        ]

    def _state_text(self, asked_bytes: int | None) -> str:
        asked = f"{human_size(asked_bytes) if asked_bytes else 'No size'} was asked for"
        if self.state_reached_bytes is not None:
            reached = f"{human_size(self.state_reached_bytes)} was reached (uncompressed)"
        else:
            reached = "none was built" if self.runner == "surrogate" else "the size that was reached is not known"
        return " ".join(filter(None, [f"{asked}, and {reached}.", self.state_note]))


def what_ran(subject: Subject | None, runner: RunnerName, container: Container, trials: Sequence[Measurement]) -> Ran:
    """The state and the operators are those of the first trial at full size that has them."""
    measured = [m for m in trials if m.source == "measured" and m.scale == 1]
    built = next((m for m in measured if m.built_state_bytes is not None), None)
    reached_bytes = built.built_state_bytes if built else None
    note = next((m.built_state_note for m in ([built] if built else measured) if m.built_state_note), None)
    return Ran(
        subject=subject,
        runner=runner,
        container=container,
        state_reached_bytes=reached_bytes,
        state_note=note or (_why_missed(subject, reached_bytes) if subject else None),
        operators=next((m.operators for m in measured if m.operators), []),
        miniatures=Counter(m.scale for m in trials if m.scale > 1),
    )


def size_text(container: Container) -> str:
    cpus, slots = container.cpus, container.slots
    return f"{human_size(container.memory_bytes)}, {cpus:g} CPU{'s' * (cpus != 1)}, {slots} slot{'s' * (slots != 1)}"


def _miniatures_text(scale: int, count: int) -> str:
    return (
        f"{count} trial{'s' * (count != 1)} of the search ran at {scale_text(scale)}. Their counters for each event"
        " were measured. Their latency, checkpoint time, headroom and capacity are predicted for full size."
    )


def _data_text(subject: Subject) -> str:
    if subject.data == "own_source":
        return "From the job's own source."
    if subject.data == "generated":
        return "Generated."
    samples = ", ".join(f"{file} for {table}" for table, file in subject.samples.items())
    return f"Learnt from samples ({samples}). Any other table is generated."


def _why_missed(subject: Subject, reached_bytes: int | None) -> str | None:
    asked_bytes = subject.state_asked_bytes
    if not asked_bytes or reached_bytes is None or abs(reached_bytes - asked_bytes) <= _NEAR_ENOUGH * asked_bytes:
        return None
    short = reached_bytes < asked_bytes
    if subject.savepoint:
        return "This job's state comes from its savepoint, not from workload.state. Use a savepoint of that size."
    if subject.data == "own_source":
        return (
            "This job's state is what its own source gives it during the prefill, whatever workload.state says."
            f" {'Lengthen' if short else 'Shorten'} workload.prefill, or give a savepoint."
        )
    step = "workload.state" if subject.kind == "sql" else "workload.state or workload.keys"
    return (
        f"The input was sized from an estimate of what each row leaves in state, and the job keeps"
        f" {'less' if short else 'more'} than that. {'Raise' if short else 'Lower'} {step} to make up for it."
    )
