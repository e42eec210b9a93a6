"""Whether RocksDB's memory is bounded, and large enough to work in."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from flink_config import keys
from flink_config.budget import (
    LARGEST_ARENA_OF_FLINK_2,
    Mode,
    RocksDbBudget,
    arena_bytes,
    budget_mode,
    divided,
    ignored_under,
    memory_ratios,
    rocksdb_budget,
)
from flink_config.errors import RefusedError
from flink_config.findings import Finding
from flink_config.lint.subject import Subject
from flink_config.options import no_managed_memory
from flink_config.sizes import MIB, TIB, human_size, parse_size

# The arena of a default write buffer, against which Flink makes its own check.
_SMALLEST_FLUSH = 8 * MIB


def _mode(subject: Subject) -> Mode | None:
    try:
        return budget_mode(subject.config.options)
    except RefusedError:
        return None


def refused_budget(subject: Subject) -> Iterator[Finding]:
    options, budget = subject.config.options, subject.budget
    try:
        memory_ratios(options)
        if subject.split:
            rocksdb_budget(options, subject.split, subject.config.slots)
        if budget and budget.mode == "managed" and budget.total == 0:
            raise no_managed_memory(options)
    except RefusedError as refusal:
        yield subject.finding("error", "cannot-start", refusal.key, f"the job will not start: {refusal.message}")


def zero_budget(subject: Subject) -> Iterator[Finding]:
    if subject.value(keys.FIXED_PER_SLOT, parse_size) == 0:
        message = (
            "zero does not turn this off: it overrides managed memory and leaves RocksDB a cache of 0 bytes, "
            "so the job crawls; remove the key"
        )
        yield subject.finding("error", "zero-budget", keys.FIXED_PER_SLOT, message)


def unbounded_memory(subject: Subject) -> Iterator[Finding]:
    if _mode(subject) == "unshared":
        message = (
            "RocksDB's memory is unbounded: every state in every slot gets its own write buffers and cache, "
            "outside Flink's plan, until the container is killed; remove this key to use managed memory"
        )
        yield subject.finding("warning", "unbounded-memory", keys.USE_MANAGED, message)


def fixed_budget_beyond_limit(subject: Subject) -> Iterator[Finding]:
    config, split, budget = subject.config, subject.split, subject.budget
    if not (split and budget and budget.mode.startswith("fixed")):
        return
    # RocksDB can take the place of the managed memory that it leaves idle, and of task off-heap memory.
    room = split.managed + split.task_off_heap + max((config.limit_bytes or 0) - split.process, 0)
    if budget.total * config.slots > room:
        message = (
            f"RocksDB may take {human_size(budget.total * config.slots)} in all, "
            "which Flink does not plan for, "
            f"and the container has room for {human_size(room)}; lower it, or remove it to use managed memory"
        )
        yield subject.finding("warning", "budget-beyond-limit", keys.ROCKSDB + "memory." + budget.mode, message)


def constant_flushing(subject: Subject) -> Iterator[Finding]:
    config, budget = subject.config, subject.budget or _budget_of_script(subject)
    if not budget or budget.total == 0:
        return
    flush_at = budget.flush_at
    if flush_at >= max(_SMALLEST_FLUSH, _arena_bytes(subject)):
        yield from _too_many_states(subject, budget)
        return
    if flush_at >= _SMALLEST_FLUSH:
        key, fix = (
            keys.WRITE_BUFFER_SIZE,
            "lower the write buffer size, as RocksDB takes an eighth of it at once",
        )
    elif budget.mode != "managed":
        key, fix = keys.ROCKSDB + "memory." + budget.mode, "raise this size"
    else:
        causes = (keys.WRITE_BUFFER_RATIO, keys.MANAGED_SIZE, keys.MANAGED_FRACTION)
        key = keys.SLOTS if config.slots > 1 else next(filter(subject.sets, causes), keys.PROCESS_SIZE)
        fix = "use fewer slots or more managed memory" if config.slots > 1 else "give write buffers more memory"
    message = (
        f"RocksDB gets {human_size(budget.total)} a slot and flushes after {human_size(flush_at)} of writes, "
        f"so it flushes constantly; {fix}"
    )
    yield subject.finding("warning", "constant-flushing", key, message)


def _too_many_states(subject: Subject, budget: RocksDbBudget) -> Iterator[Finding]:
    """Each state that is written holds at least one arena, and all of a slot's arenas share its write buffers."""
    program, arena = subject.config.program, _arena_bytes(subject)
    flush_at = budget.flush_at
    if program.states * arena <= flush_at:
        return
    if budget.mode != "managed":
        key = keys.ROCKSDB + "memory." + budget.mode
    else:
        key = next(filter(subject.sets, (keys.MANAGED_SIZE, keys.MANAGED_FRACTION, keys.SLOTS)), keys.PROCESS_SIZE)
    message = (
        f"{program.states_from} keeps about {program.states} states or more, and each takes {human_size(arena)} of "
        f"write buffer at once. A slot's budget of {human_size(budget.total)} flushes after {human_size(flush_at)}, "
        f"so RocksDB flushes constantly; give a slot well over "
        f"{human_size(budget.total * program.states * arena / flush_at)}"
    )
    if arena > LARGEST_ARENA_OF_FLINK_2:
        message += f", or lower {keys.WRITE_BUFFER_SIZE}"
    yield subject.finding("warning", "too-many-states", key, message)


def _arena_bytes(subject: Subject) -> int:
    buffer = subject.value(keys.WRITE_BUFFER_SIZE, parse_size) or 0
    return arena_bytes(buffer, is_flink_1=subject.config.is_flink_1) if buffer < TIB else 0


def _budget_of_script(subject: Subject) -> RocksDbBudget | None:
    """A script cannot size a TaskManager, but it can fix a slot's budget."""
    if subject.config.kind == "sql" and (total := subject.value(keys.FIXED_PER_SLOT, parse_size)):
        with suppress(RefusedError):
            return divided("fixed-per-slot", total, subject.config.options)
    return None


def python_share(subject: Subject) -> Iterator[Finding]:
    config, split, budget = subject.config, subject.split, subject.budget
    has_python_keys = any(key.startswith("python.") for key in config.options)
    if not (split and budget and budget.mode == "managed" and (config.program.is_python or has_python_keys)):
        return
    alone, beside = (rocksdb_budget(config.options, split, config.slots, python=each).total for each in (False, True))
    if alone == beside:
        return
    shown = "the former" if config.program.is_python else "the latter"
    message = (
        f"RocksDB gets {human_size(beside)} a slot in a job with a Python operator or function, and "
        f"{human_size(alone)} in one with none. The budget shown is {shown}; this key sets the shares"
    )
    yield subject.finding("info", "python-share", keys.CONSUMER_WEIGHTS, message)


def ignored_keys(subject: Subject) -> Iterator[Finding]:
    mode = _mode(subject)
    for key in filter(subject.sets, ignored_under(mode) if mode else ()):
        if mode == "unshared":
            cause = f"it divides a shared budget, and there is none; remove it, or remove {keys.USE_MANAGED}"
        elif key == keys.BLOCK_CACHE_SIZE:
            size_key = keys.MANAGED_FRACTION if mode == "managed" else f"{keys.ROCKSDB}memory.{mode}"
            cause = f"the slot's budget sizes the cache; remove it, and change {size_key}"
        else:
            cause = f"{'managed memory' if mode == 'managed' else 'fixed-per-slot'} wins over it; keep one of the two"
        yield subject.finding("warning", "ignored-key", key, f"has no effect, as {cause}")
