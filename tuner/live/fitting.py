"""Whether one of production's TaskManagers fits this machine."""

import os

import psutil

from flink_config.sizes import GIB
from search_spaces.container import Container

_FOR_THE_REST = 2 * GIB  # the JobManager, the tuner and the system


def this_machine() -> tuple[int, int]:
    """Bytes and CPUs."""
    return psutil.virtual_memory().total, os.cpu_count() or 1


def fits_here(container: Container) -> bool:
    memory_bytes, cpus = this_machine()
    return container.memory_bytes + _FOR_THE_REST <= memory_bytes and container.cpus <= cpus
