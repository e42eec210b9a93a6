"""The text of a new experiment file."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from flink_config.sizes import MIB, format_size
from search_spaces.container import Container
from tuner.live.production import Production
from tuner.live.program import STAND_IN, Program


def _text(value: object) -> str:
    """As it is where YAML reads it back so, and else in quotes, with all that is not printable ASCII escaped."""
    text = str(value)
    if re.fullmatch(r"[A-Za-z_./][\w./-]*|\d[\w.]*", text) and text.lower() != "null":
        return text
    return '"' + "".join(json.dumps(c)[1:-1] if ord(c) < 0x10000 else f"\\U{ord(c):08x}" for c in text) + '"'


def _relative(path: Path, folder: Path) -> str:
    return _text(os.path.relpath(path.resolve(), folder.resolve()))


def experiment_text(name: str, production: Production, program: Program, folder: Path) -> str:
    sections = (
        [f"name: {_text(name)}"],
        [
            "workload:",
            *("  " + line for line in (*_program(production, program, folder), *_load(production, program))),
        ],
        list(_container(production)),
        list(_baseline(production, folder)),
        [
            "search: default  # or `core`, or a map that narrows and fixes knobs",
            "require: {headroom: 10%, checkpoint: 60s}",
            "budget: {trials: 16}  # `time: 4h` would bound a run, and the next would go on",
        ],
    )
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def _program(production: Production, program: Program, folder: Path) -> Iterator[str]:
    job = production.job
    if program.kind == "builtin":
        yield "# A stand-in. For advice on your own job, run init again with --sql, --jar or --pyflink."
        yield f"builtin: {STAND_IN}"
        yield "stand_in: true"
        return
    if program.path:
        yield f"{program.kind}: {_relative(program.path, folder)}"
    elif job:
        yield f"jar: {_text(job.jar_uri)}  # inside the image"
    if program.kind == "sql":
        yield from _sql(program)
        return
    if job and production.file and program.kind == "jar":
        if job.entry_class:
            yield f"main_class: {_text(job.entry_class)}"
        yield f"args_from: {_relative(production.file, folder)}  # every run reads them there; none is copied or stored"
    yield "# The job can reach nothing, unless you name a Docker network that has test copies of its systems."
    yield "# network: my-test-network"
    yield "# savepoint: savepoints/savepoint-1  # of one TaskManager's share of the state; it is only read"


def _sql(program: Program) -> Iterator[str]:
    unfilled = [name for name in program.placeholders if name not in program.variables]
    if unfilled:
        yield "# A placeholder takes its value from here or from the environment. One in a table's WITH needs none."
    if unfilled or program.variables:
        yield "variables:"
        yield from (f"  {_text(name)}: {_text(value)}" for name, value in program.variables.items())
        yield from (f"  # {name}: value" for name in unfilled)
    yield "# The input is derived from the query, and `flink-tuner plan` shows it. These optional keys override it."
    yield "# keys: 1_000_000"
    yield "# tables:"
    yield "#   my_table: {weight: 2, columns: {id: {keys: 50_000, skew: 0.8}, note: {length: 400}}}"
    yield "#   other_table: {sample: rows.jsonl}"


def _load(production: Production, program: Program) -> Iterator[str]:
    share = production.carried_share
    if production.parallelism:
        yield f"# Each busy slot gets the load of one subtask, at a parallelism of {production.parallelism:.4g}."
    else:
        yield "# The job's parallelism is not known, so these shares take it to fill one TaskManager."
    paced = program.kind in ("sql", "builtin")
    if production.rate_eps:
        rate = max(1, round(share * production.rate_eps))
        yield f"rate: {rate}  # events a second: {share:.1%} of the job's {production.rate_eps:,.0f}"
    else:
        yield f"# The job's rate is not known. Write {share:.1%} of it here, in events a second."
        yield "rate: 70%  # of what today's settings can take" if paced else "# rate: 5000"
    if production.state_bytes:
        state = format_size(max(1, round(share * production.state_bytes / MIB)) * MIB)
        how = "" if paced else "; only a savepoint or a prefill makes it"
        yield f"state: {state}  # {share:.1%} of the job's state{how}"
    else:
        yield f"# The job's state size is not known. Write {share:.1%} of it here."
        yield "# state: 2g"


def _container(production: Production) -> Iterator[str]:
    box, guessed = production.container, production.guessed
    if guessed:
        yield f"# A guess, because the file does not say: production's {' and '.join(guessed)}. Correct it here."
    # What the file states is not copied, so that a later change to it is followed.
    followed = "; what is left out comes from the file under `flink`" if production.file else ""
    yield f"container:  # one TaskManager{followed}"
    if not box.image:
        yield "  # image: flink:2.2  # default: the one that `flink-tuner image` builds"
    elif not production.file:
        yield f"  image: {_text(box.image)}"
    for key, value in _size(box).items():
        if key in (*guessed, "busy_slots") or not production.file:
            yield f"  {key}: {value}"


def _size(container: Container) -> dict[str, str]:
    size = {"memory": format_size(container.memory_bytes), "cpus": f"{container.cpus:g}", "slots": str(container.slots)}
    return size | ({"busy_slots": str(container.busy_slots)} if container.busy_slots else {})


def _baseline(production: Production, folder: Path) -> Iterator[str]:
    yield "# Today's settings. Trials take no paths, addresses or credentials from them."
    if production.file:
        yield f"flink: {_relative(production.file, folder)}"
        if production.resource:
            yield f"resource: {_text(production.resource)}"
    else:
        yield "flink:"
        yield from (f"  {_text(key)}: {_text(value)}" for key, value in sorted(production.options.items()))
