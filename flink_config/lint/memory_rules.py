"""The TaskManager's memory against its container."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from flink_config import keys
from flink_config.collector import JVM_OPTION_SOURCES, SERVER_CLASS_BYTES, collector, named_collectors
from flink_config.environment import NO_JEMALLOC, PRELOAD
from flink_config.errors import RefusedError
from flink_config.findings import Finding
from flink_config.lint.subject import Subject
from flink_config.memory import largest_managed_fraction, split_memory
from flink_config.sizes import MIB, format_size, human_size

# Flink starts with no task heap at all. This much is the least that leaves a job room to run.
_SMALL_TASK_HEAP = 64 * MIB


def impossible_split(subject: Subject) -> Iterator[Finding]:
    options = subject.config.options
    sized = subject.sets(keys.PROCESS_SIZE) or subject.sets(keys.FLINK_SIZE)
    if not sized and not (subject.sets(keys.TASK_HEAP) and subject.sets(keys.MANAGED_SIZE)):
        yield _no_size(subject)
        return
    try:
        split_memory(options)
    except RefusedError as refusal:
        message = f"Flink will not start: {refusal.message}"
        if refusal.key == keys.MANAGED_FRACTION:
            message += _fractions_that_fit(subject)
        key = refusal.key if refusal.key and subject.sets(refusal.key) else keys.PROCESS_SIZE
        yield subject.finding("error", "cannot-start", key, message)


def _no_size(subject: Subject) -> Finding:
    if subject.is_fragment:
        message = "no memory size is set here; check the cluster's configuration to see the split"
        return subject.finding("info", "no-memory-size", None, message)
    where = "spec.taskManager.resource.memory" if subject.config.kind == "flinkdeployment" else "this key"
    message = f"Flink will not start without a memory size; set {where}, unless the command line does"
    return subject.finding("error", "no-memory-size", keys.PROCESS_SIZE, message)


def _fractions_that_fit(subject: Subject) -> str:
    text = ""
    with suppress(RefusedError):
        text = f". The largest fraction that fits is {largest_managed_fraction(subject.config.options):g}"
        roomy = largest_managed_fraction(subject.config.options, _SMALL_TASK_HEAP)
        text += f"; {roomy:g} leaves {human_size(_SMALL_TASK_HEAP)} of task heap"
    return text


def limit_below_process(subject: Subject) -> Iterator[Finding]:
    config, split = subject.config, subject.split
    limit = config.limit_bytes
    # Flink itself rounds a pod's limit down to whole MiB.
    if not split or limit is None or split.process - limit < MIB:
        return
    fix = f"raise the limit, or set the process size to {format_size(limit // MIB * MIB)}"
    if subject.sets(keys.LIMIT_FACTOR) and config.limit_line == config.line_of(keys.LIMIT_FACTOR):
        fix = "raise the limit factor to 1 or more"
    elif limit % 10**6 == 0 and limit % MIB:
        fix += ". In Kubernetes G and M are decimal; Gi and Mi match Flink's g and m"
    message = (
        f"the container limit ({human_size(limit)}) is {human_size(split.process - limit)} below the "
        f"process size ({human_size(split.process)}), so the kernel can kill the TaskManager; {fix}"
    )
    line = config.limit_line or config.line_of(keys.PROCESS_SIZE)
    yield Finding("error", "limit-below-process", keys.PROCESS_SIZE, line, message)


def cancelled_fraction(subject: Subject) -> Iterator[Finding]:
    if subject.sets(keys.MANAGED_SIZE) and subject.sets(keys.MANAGED_FRACTION):
        message = f"has no effect, as {keys.MANAGED_SIZE} wins over it; keep one of the two"
        yield subject.finding("warning", "fraction-cancelled", keys.MANAGED_FRACTION, message)


def starved_heap(subject: Subject) -> Iterator[Finding]:
    if subject.split and subject.split.task_heap < _SMALL_TASK_HEAP:
        causes = (keys.TASK_HEAP, keys.MANAGED_SIZE, keys.MANAGED_FRACTION, keys.FLINK_SIZE)
        message = (
            f"only {human_size(subject.split.task_heap)} of task heap is left for the job's objects; "
            "give managed memory less, or the TaskManager more"
        )
        yield subject.finding("warning", "small-heap", next(filter(subject.sets, causes), keys.PROCESS_SIZE), message)


def garbage_collector(subject: Subject) -> Iterator[Finding]:
    config, environment = subject.config, subject.config.pod.environment
    named = named_collectors(config.options, environment)
    if len(named) > 1:
        key = next(key for key in reversed(JVM_OPTION_SOURCES) if subject.sets(key) or key in environment)
        message = f"the JVM will not start with several collectors ({', '.join(named)}); keep one"
        yield subject.finding("error", "several-collectors", key, message)
    if named or config.limit_bytes is None:
        return
    if collector(config.options, environment, config.limit_bytes, config.cpus) != "Serial":
        return
    cause = f"less than {SERVER_CLASS_BYTES // MIB} MiB" if config.limit_bytes < SERVER_CLASS_BYTES else "one CPU"
    message = (
        f"in a container with {cause} the JVM takes the Serial collector, which pauses the job for every "
        "collection; to keep G1, add -XX:+UseG1GC to env.java.opts.taskmanager"
    )
    line = config.limit_line or config.line_of(keys.PROCESS_SIZE)
    yield Finding("info", "serial-collector", None, line, message)


def allocator(subject: Subject) -> Iterator[Finding]:
    environment = subject.config.pod.environment
    if environment.get(NO_JEMALLOC) == "true" and PRELOAD not in environment:
        message = (
            "the TaskManager uses glibc's allocator, which can fragment under RocksDB until the container is killed;"
            " remove this variable to use the image's jemalloc"
        )
        if "MALLOC_ARENA_MAX" not in environment:
            message += ", or limit glibc's arenas with MALLOC_ARENA_MAX"
        yield subject.finding("info", "glibc-allocator", NO_JEMALLOC, message)
