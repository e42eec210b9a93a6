"""How Flink divides a TaskManager's memory, exact to the byte."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from flink_config import keys
from flink_config.errors import RefusedError
from flink_config.keys import MEMORY
from flink_config.lookup import canonical, read
from flink_config.sizes import format_size, human_size, parse_size
from flink_config.values import parse_float


@dataclass(frozen=True)
class MemorySplit:
    """The parts of a TaskManager process, in bytes."""

    framework_heap: int
    framework_off_heap: int
    task_heap: int
    task_off_heap: int
    network: int
    managed: int
    jvm_metaspace: int
    jvm_overhead: int

    @property
    def heap(self) -> int:
        return self.framework_heap + self.task_heap

    @property
    def total_flink(self) -> int:
        return self.heap + self.framework_off_heap + self.task_off_heap + self.network + self.managed

    @property
    def process(self) -> int:
        return self.total_flink + self.jvm_metaspace + self.jvm_overhead


def split_memory(options: Mapping[str, str]) -> MemorySplit:
    """The split that Flink derives from these options, or RefusedError where it would not start."""
    options = canonical(options)
    framework_heap, framework_off_heap, task_off_heap, metaspace = (
        read(options, f"{MEMORY}{part}.size", parse_size)
        for part in ("framework.heap", "framework.off-heap", "task.off-heap", "jvm-metaspace")
    )
    fixed = framework_heap + framework_off_heap + task_off_heap
    overhead = None
    if keys.FLINK_SIZE in options:
        total = read(options, keys.FLINK_SIZE, parse_size)
    elif keys.TASK_HEAP in options and keys.MANAGED_SIZE in options:
        total = None
    elif keys.PROCESS_SIZE in options:
        process = read(options, keys.PROCESS_SIZE, parse_size)
        overhead = _Range.of(options, "jvm-overhead").share_of(process)
        total = process - overhead - metaspace
        if total < 0:
            raise RefusedError(
                f"JVM metaspace and overhead ({human_size(metaspace + overhead)}) exceed the process size "
                f"({human_size(process)}); raise it, and check that it has a unit",
                key=keys.PROCESS_SIZE,
            )
    else:
        raise RefusedError("no memory size is set; set this key, such as to 2g", key=keys.PROCESS_SIZE)
    task_heap, managed, network = _divide(options, total, fixed)
    if overhead is None:
        overhead = _overhead_around(options, fixed + task_heap + managed + network + metaspace)
    return MemorySplit(
        framework_heap, framework_off_heap, task_heap, task_off_heap, network, managed, metaspace, overhead
    )


def largest_managed_fraction(options: Mapping[str, str], min_task_heap: int = 0) -> float:
    """The largest fraction, in hundredths, with which Flink starts and keeps that much task heap.

    An explicit `managed.size` is left out, as it would cancel the fraction. RefusedError if none fits.
    """
    others = {key: value for key, value in canonical(options).items() if key != keys.MANAGED_SIZE}
    refusal = RefusedError(
        f"no managed fraction leaves {human_size(min_task_heap)} of task heap; give the TaskManager more memory",
        key=keys.PROCESS_SIZE,
    )
    for percent in range(99, -1, -1):
        try:
            split = split_memory({**others, keys.MANAGED_FRACTION: str(percent / 100)})
        except RefusedError as error:
            if percent == 0:
                refusal = error
        else:
            if split.task_heap >= min_task_heap:
                return percent / 100
    raise refusal


def _divide(options: Mapping[str, str], total: int | None, fixed: int) -> tuple[int, int, int]:
    """Task heap, managed and network memory. `total` is None where it follows from the parts."""
    by_size = keys.MANAGED_SIZE in options
    if total is None or by_size:
        managed = read(options, keys.MANAGED_SIZE, parse_size)
    else:
        managed = _times(total, _fraction(options, keys.MANAGED_FRACTION))
    network_range = _Range.of(options, "network")
    if total is None:
        task_heap = read(options, keys.TASK_HEAP, parse_size)
        return task_heap, managed, network_range.added_to(fixed + task_heap + managed)

    heap_is_set = keys.TASK_HEAP in options
    other = read(options, keys.TASK_HEAP, parse_size) if heap_is_set else network_range.share_of(total)
    rest = total - fixed - managed - other
    if rest < 0:
        culprit = keys.TASK_HEAP if heap_is_set else keys.MANAGED_SIZE if by_size else keys.MANAGED_FRACTION
        raise RefusedError(
            f"managed memory ({human_size(managed)}), {'task heap' if heap_is_set else 'network'} "
            f"({human_size(other)}) and the fixed parts ({human_size(fixed)}) exceed Total Flink Memory "
            f"({human_size(total)}) by {human_size(-rest)}; lower this or give the TaskManager more memory",
            key=culprit,
        )
    if not heap_is_set:
        return rest, managed, other
    network_range.require(rest, remove=keys.TASK_HEAP)
    return other, managed, rest


def _overhead_around(options: Mapping[str, str], inner: int) -> int:
    overhead_range = _Range.of(options, "jvm-overhead")
    if keys.PROCESS_SIZE not in options:
        return overhead_range.added_to(inner)
    rest = read(options, keys.PROCESS_SIZE, parse_size) - inner
    overhead_range.require(rest, remove=keys.FLINK_SIZE if keys.FLINK_SIZE in options else keys.TASK_HEAP)
    return rest


@dataclass(frozen=True)
class _Range:
    """A part that is a fraction of a total, held between a minimum and a maximum."""

    part: str
    fraction: float
    low: int
    high: int

    @classmethod
    def of(cls, options: Mapping[str, str], part: str) -> _Range:
        low, high = (read(options, f"{MEMORY}{part}.{end}", parse_size) for end in ("min", "max"))
        if low > high:
            end = "min" if f"{MEMORY}{part}.min" in options else "max"
            raise RefusedError(
                f"{part}.min ({format_size(low)}) is above {part}.max ({format_size(high)}); "
                "raise the maximum or lower the minimum",
                key=f"{MEMORY}{part}.{end}",
            )
        return cls(part, _fraction(options, f"{MEMORY}{part}.fraction"), low, high)

    def share_of(self, total: int) -> int:
        return min(max(_times(total, self.fraction), self.low), self.high)

    def added_to(self, rest: int) -> int:
        return min(max(_times(rest, self.fraction / (1 - self.fraction)), self.low), self.high)

    def require(self, left: int, remove: str) -> None:
        if not self.low <= left <= self.high:
            bound = f"at least {human_size(self.low)}" if left < self.low else f"at most {human_size(self.high)}"
            raise RefusedError(
                f"the explicit sizes leave {human_size(left)} for {self.part}, which must be {bound}; "
                "remove this key and let Flink derive it",
                key=remove,
            )


def _fraction(options: Mapping[str, str], key: str) -> float:
    written = read(options, key, parse_float)
    # Flink holds fractions as 32-bit floats, which moves the result by tens of bytes.
    value: float = struct.unpack("f", struct.pack("f", written))[0] if abs(written) < 2 else written
    if not 0 <= value < 1:
        raise RefusedError(f"{written:g} is not a fraction; write at least 0 and less than 1", key=key)
    return value


def _times(size: int, factor: float) -> int:
    """Flink multiplies exactly by the decimal digits of the double, and cuts to whole bytes."""
    exact = Fraction(repr(factor))
    return size * exact.numerator // exact.denominator
