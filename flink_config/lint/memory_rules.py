"""The TaskManager's memory against its container."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress

from flink_config import keys
from flink_config.autoscaler import autotuning_key
from flink_config.collector import JVM_OPTION_SOURCES, SERVER_CLASS_BYTES, collector, named_collectors
from flink_config.environment import NO_JEMALLOC, PRELOAD
from flink_config.errors import RefusedError
from flink_config.findings import Finding, Severity
from flink_config.lint.subject import Subject
from flink_config.memory import largest_managed_fraction, split_memory
from flink_config.sizes import MIB, format_size, human_size
from flink_config.values import parse_float

# Flink starts with no task heap at all. This much is the least that leaves a job room to run.
_SMALL_TASK_HEAP = 64 * MIB
_BUILD_IT = "if it is a patch, check the output of `kustomize build`"
_DEFAULT_MANAGED_FRACTION = 0.4
_SMALL_MANAGED_SHARE = 0.1
_DEFAULT_FRACTION = 0.1  # of the overhead, and of network memory


def impossible_split(subject: Subject) -> Iterator[Finding]:
    options = subject.config.options
    sized = subject.sets(keys.PROCESS_SIZE) or subject.sets(keys.FLINK_SIZE)
    if not sized and not (subject.sets(keys.TASK_HEAP) and subject.sets(keys.MANAGED_SIZE)):
        yield _no_size(subject)
        return
    if subject.config.partial and subject.config.kind not in ("shell", "ververica"):
        message = f"this is not a whole deployment, so the figures take defaults for the rest; {_BUILD_IT}"
        yield subject.finding("info", "fragment", None, message)
    try:
        split_memory(options)
    except RefusedError as refusal:
        message = f"Flink will not start: {refusal.message}"
        if refusal.key == keys.MANAGED_FRACTION:
            message += _fractions_that_fit(subject)
        key = refusal.key if refusal.key and subject.sets(refusal.key) else keys.PROCESS_SIZE
        yield subject.finding("error", "cannot-start", key, message)


def _no_size(subject: Subject) -> Finding:
    if subject.config.partial and subject.config.kind in ("flinkdeployment", "json-patch"):
        return subject.finding("info", "no-memory-size", None, f"this fragment sets no memory size; {_BUILD_IT}")
    options, kind = subject.config.options, subject.config.kind
    of_the_operator = kind != "flinkdeployment" and any(key.startswith("kubernetes.operator.") for key in options)
    if subject.is_fragment or of_the_operator:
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


def capped_fraction(subject: Subject) -> Iterator[Finding]:
    split = subject.split
    if not split:
        return
    from_parts = subject.sets(keys.TASK_HEAP) and subject.sets(keys.MANAGED_SIZE)
    from_process = not (from_parts or subject.sets(keys.FLINK_SIZE))
    # A part is a share of a total that is given, or is added to the rest. One that is a remainder has no fraction.
    parts = (
        ("jvm-overhead", split.jvm_overhead, split.process, from_process, subject.sets(keys.PROCESS_SIZE)),
        ("network", split.network, split.total_flink, not subject.sets(keys.TASK_HEAP), not from_parts),
    )
    for part, size, total, is_share, total_is_given in parts:
        key, cap = f"{keys.MEMORY}{part}.fraction", f"{keys.MEMORY}{part}.max"
        fraction = subject.value(key, parse_float)
        if not (subject.sets(key) and fraction and fraction < 1) or (total_is_given and not is_share):
            continue
        wanted = fraction * (total if is_share else (total - size) / (1 - fraction))
        if wanted - size >= MIB:
            message = (
                f"this asks for {human_size(wanted)}, but {cap} is {human_size(size)}"
                f"{'' if subject.sets(cap) else ' by default'}; to get it, set that key to "
                f"{format_size(math.ceil(wanted / MIB) * MIB)}"
            )
            is_surprise = not subject.sets(cap) and fraction > _DEFAULT_FRACTION
            yield subject.finding("warning" if is_surprise else "info", "fraction-capped", key, message)


def idle_managed_memory(subject: Subject) -> Iterator[Finding]:
    config, split = subject.config, subject.split
    if not split or config.backend not in ("hashmap", *keys.BACKENDS_OF_FLINK_1):
        return
    is_batch = config.options.get("execution.runtime-mode", "STREAMING").upper() != "STREAMING"
    is_sql = config.program.script_names or config.program.states
    may_use_it = is_batch or is_sql or config.program.is_python
    share = split.managed / max(split.total_flink, 1)
    if may_use_it or round(share, 2) <= _SMALL_MANAGED_SHARE:
        return
    message = (
        f"the {config.backend} backend uses no managed memory, so {human_size(split.managed)} is idle beside "
        f"{human_size(split.heap)} of heap; set this to 0, unless Python or SQL operators use managed memory"
    )
    key = keys.MANAGED_SIZE if subject.sets(keys.MANAGED_SIZE) else keys.MANAGED_FRACTION
    severity: Severity = "warning" if round(share, 2) > _DEFAULT_MANAGED_FRACTION else "info"
    yield Finding(severity, "idle-managed-memory", key, config.line_of(key) or config.line_of(keys.BACKEND), message)


def autotuning(subject: Subject) -> Iterator[Finding]:
    if key := autotuning_key(subject.config.options):
        message = (
            "the operator's autotuning rewrites the process size, the managed and overhead fractions, network memory "
            "and metaspace, so the split shown will not last; set this to false to keep it"
        )
        yield subject.finding("info", "autotuning", key, message)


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
    # With no limit the JVM looks at the machine, and not at the process size.
    limit = config.limit_bytes if config.limit_stated else SERVER_CLASS_BYTES
    if collector(config.options, environment, limit, config.cpus) != "Serial":
        return
    cause = f"less than {SERVER_CLASS_BYTES // MIB} MiB" if limit < SERVER_CLASS_BYTES else "one CPU"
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
