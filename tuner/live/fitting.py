"""Fits one of production's TaskManagers onto this machine."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace

import psutil

from flink_config.budget import rocksdb_budget
from flink_config.memory import split_memory
from flink_config.scaling import scaled_options
from flink_config.sizes import GIB, MIB
from objectives.errors import MachineError
from objectives.surrogate.constants import Constants
from search_spaces.container import Container
from tuner.experiment.baseline import with_defaults

_FOR_THE_REST = 2 * GIB  # the JobManager, the tuner and the system
_SMALLEST = 1536 * MIB  # below this the JVM's fixed costs are all that is measured


@dataclass(frozen=True)
class Fit:
    container: Container
    # Of one production TaskManager's.
    rate_scale: float = 1.0
    state_scale: float = 1.0


def this_machine() -> tuple[int, int]:
    """Bytes and CPUs."""
    return psutil.virtual_memory().total, len(os.sched_getaffinity(0))


def fit(production: Container, stated: Mapping[str, str], machine_bytes: int, machine_cpus: int) -> Fit:
    room = machine_bytes - _FOR_THE_REST
    scale = min(1, room / production.memory_bytes, machine_cpus / production.cpus)
    if scale == 1:
        return Fit(production)
    memory = max(min(_SMALLEST, production.memory_bytes), int(scale * production.memory_bytes) // (64 * MIB) * 64 * MIB)
    if memory > room:
        raise MachineError("This machine has too little memory for a trial. Use one with 4 GiB or more.")
    cpus = min(machine_cpus, max(min(1, production.cpus), round(scale * production.cpus, 1)))
    small = replace(production, memory_bytes=memory, cpus=cpus, slots=max(1, round(scale * production.slots)))
    if production.busy_slots:
        small = small.with_busy_slots(max(1, round(production.busy_slots * small.slots / production.slots)))
    options = with_defaults(stated, production.memory_bytes)
    small_options = scaled_options(options, memory / production.memory_bytes, small.slots / production.slots)
    # A slot works on one core at most, so traffic follows the cores that the slots can use.
    rate_scale = min(small.cpus, small.subtasks) / min(production.cpus, production.subtasks)
    return Fit(small, rate_scale, cache_bytes(small, small_options) / cache_bytes(production, options))


def cache_bytes(container: Container, options: Mapping[str, str]) -> float:
    """The block cache and the page cache together: what the JVM leaves of the limit."""
    split = split_memory(options)
    left = container.memory_bytes - split.heap - split.network - Constants.fitted().jvm_native_mib * MIB
    return max(left, container.subtasks * rocksdb_budget(options, split, container.slots).cache_capacity, MIB)
