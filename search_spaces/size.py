"""The TaskManager's own size as two knobs, for a study that prefers cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from flink_config import keys
from flink_config.errors import InputError, RefusedError
from flink_config.memory import split_memory
from flink_config.options import effective
from flink_config.sizes import MIB, format_size, human_size, parse_size
from flink_config.values import parse_float
from search_spaces.container import Container
from search_spaces.knob import Knob, Range, Value

MEMORY, CPUS = "memory", "cpus"
NETWORK_MIN = keys.MEMORY + "network.min"
_LEAST_PROCESS_MIB, _LEAST_CPUS = 768, 0.5
# Sizes above today's are for a job that does not fit it.
_MORE_MEMORY, _MORE_CPUS = 4, 2
_STEPS_A_DOUBLING = 4
# A subtask needs up to three buffers for each subtask on the far side of a shuffle, and some that they share.
_SHUFFLES, _BUFFERS_A_CHANNEL, _SHARED_BUFFERS = 8, 3, 16
_CONNECTOR_HEAP_BYTES = 128 * MIB  # of a slot: Kafka's client alone may fetch 50 MiB and buffer 32 MiB


def steps(low: float, high: float, least_step: float, today: float) -> tuple[float, ...]:
    """Round sizes, such as 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5 and 4, with the two ends and today's among them."""
    found, size = {low, high, today}, least_step
    while size < high:
        found.add(size)
        size += max(least_step, 2 ** math.floor(math.log2(size)) / _STEPS_A_DOUBLING)
    return tuple(sorted(each for each in found if low <= each <= high))


def size_knobs(baseline: Mapping[str, str], container: Container, cpu_limit_factor: float) -> dict[str, Knob]:
    """`memory` is the process size in MiB, which the limit follows. `cpus` is the CPU limit."""
    process_mib, cpus = split_memory(baseline).process // MIB, container.cpus

    def mebibytes(text: str) -> int:
        if (size_bytes := parse_size(text)) < MIB:
            raise InputError(f"{text} is too little for Flink; write a size with its unit, like 2g")
        return size_bytes // MIB

    def spell_cpus(value: Value) -> str:
        return f"{round(float(value) / cpu_limit_factor, 3):g}"

    def parse_cpus(text: str) -> float:
        amount = parse_float(text)
        return round(amount * cpu_limit_factor, 2) if amount > 0 else cpus

    memory = Range(min(_LEAST_PROCESS_MIB, process_mib), _MORE_MEMORY * process_mib, log=True)
    cores = Range(float(min(_LEAST_CPUS, cpus)), float(_MORE_CPUS * cpus), log=True)
    return {
        MEMORY: Knob(MEMORY, keys.PROCESS_SIZE, memory, lambda mib: format_size(int(mib) * MIB), mebibytes),
        CPUS: Knob(CPUS, keys.CPU_AMOUNT, cores, spell_cpus, parse_cpus, unset=cpus),
    }


def in_steps(knob: Knob, today: float) -> Range:
    """The range of a size knob, which then takes only round values."""
    domain = knob.domain
    assert isinstance(domain, Range)
    found = steps(domain.low, domain.high, 128 if knob.name == MEMORY else 0.25, today)
    return Range(domain.low, domain.high, log=True, rungs=tuple(map(type(domain.low), found)))


@dataclass(frozen=True)
class Reserves:
    """What production needs and one TaskManager in a trial does not, so that no trial could show its lack."""

    network_bytes: int
    task_heap_bytes: int

    @classmethod
    def of(
        cls, baseline: Mapping[str, str], container: Container, parallelism: int | None, *, connectors: bool
    ) -> "Reserves":
        """`connectors` says that trials replace the job's own. Neither reserve is more than the job has today.

        A job whose parallelism is not known keeps all its network memory.
        """
        split = split_memory(baseline)
        segment_bytes = parse_size(effective(baseline, keys.MEMORY + "segment-size") or "")
        buffers = container.subtasks * _SHUFFLES * (_BUFFERS_A_CHANNEL * (parallelism or 0) + _SHARED_BUFFERS)
        network_bytes = math.ceil(buffers * segment_bytes / MIB) * MIB if parallelism else split.network
        heap_bytes = connectors * container.subtasks * _CONNECTOR_HEAP_BYTES
        return cls(min(network_bytes, split.network // MIB * MIB), min(heap_bytes, split.task_heap))

    def kept_in(self, options: Mapping[str, str]) -> dict[str, str]:
        """Raises RefusedError where the options leave no room for the reserves."""
        kept = dict(options)
        if split_memory(kept).network < self.network_bytes:
            kept[NETWORK_MIN] = format_size(self.network_bytes)
        if (task_heap := split_memory(kept).task_heap) < self.task_heap_bytes:
            message = f"{human_size(task_heap)} of task heap leaves too little for production's connectors"
            raise RefusedError(message, key=keys.PROCESS_SIZE)
        return kept
