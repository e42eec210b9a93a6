"""What a trial runs. objectives/fingerprint.py names the fields that identify it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from objectives.workloads.feed import Feed
from objectives.workloads.operators import Operator

IN_THE_IMAGE = "local://"
ON_CONFLICT = "table.exec.sink.require-on-conflict"


@dataclass(frozen=True)
class Profile:
    """What a workload asks of RocksDB, for the surrogate. Counts are for one input event."""

    kind: str
    state_bytes: int  # uncompressed
    entry_bytes: int
    compressibility: float = 0.5
    skew: float = 0.5
    gets: float = 1.0  # point reads of a key that exists
    absent_gets: float = 0.3  # point reads of a key that does not
    seeks: float = 0.0  # range reads, which a bloom filter cannot skip
    writes: float = 1.0  # of a whole entry
    column_families: int = 2
    python: bool = False


@dataclass(frozen=True)
class InputNotes:
    """What a reader is told about a script's input, in whole sentences. None holds a value from the script."""

    replaced: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()


@dataclass(frozen=True)
class SqlWorkload:
    """SQL on paced input. The first `build_events` of the input make the state that every trial restores."""

    statements: tuple[str, ...]
    feeds: Mapping[str, Feed]
    build_events: int
    profile: Profile = field(repr=False)
    # What the job sets for itself. As in production, it wins over the cluster's configuration.
    options: Mapping[str, str] = field(default_factory=dict)
    jars: tuple[Path, ...] = field(default=(), repr=False)
    digest: str = ""  # of the jars
    notes: InputNotes = field(default=InputNotes(), repr=False)
    # The rest is for a user's script. Its build goes on until the state has the wanted size, if there is one.
    wanted_state_bytes: int | None = None
    operators: tuple[Operator, ...] = ()
    tables: Mapping[str, str] = field(default_factory=dict)  # the name of each feed's table
    only_looked_up: frozenset[str] = frozenset()  # the feeds that no source reads
    secrets: frozenset[str] = field(default=frozenset(), repr=False)


@dataclass(frozen=True)
class ProgramWorkload:
    """A jar or a PyFlink script that brings its own input."""

    program: Path | str = field(repr=False)  # text is a local:// address
    digest: str  # of the program, its arguments and its savepoint
    profile: Profile = field(repr=False)
    main_class: str | None = None
    args: tuple[str, ...] = field(default=(), repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)
    savepoint: Path | None = field(default=None, repr=False)
    prefill_s: float = 0.0
    network: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)


Workload = SqlWorkload | ProgramWorkload


def has_own_code(workload: Workload) -> bool:
    """A jar or a PyFlink script can reach whatever its code names. The tables of a SQL script are all replaced."""
    return isinstance(workload, ProgramWorkload) or bool(workload.jars)
