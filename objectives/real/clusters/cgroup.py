"""Reads a container's cgroup, and the limit under which the tuner itself runs, as in a pod."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from flink_config.sizes import KIB
from objectives.real.clusters.machine import TICKS_A_SECOND

# In a container, its own cgroup is the root of what it sees. Version 2's files come first, then version 1's.
_ROOT = Path("/sys/fs/cgroup")
_LIMIT_FILES = ("memory.max", "memory/memory.limit_in_bytes")
_USAGE_FILES = (
    *("memory.stat", "memory.events", "cpu.stat"),
    *("memory/memory.stat", "memory/memory.oom_control", "cpuacct/cpuacct.stat"),
)
# cgroup v2's names. Shared memory is counted as cache by the kernel, but cannot be dropped without swap.
_RESIDENT = ("anon", "shmem", "kernel_stack", "pagetables", "percpu", "slab_unreclaimable", "sock")
# Prints the cgroup of the container in which bash runs it, of either version, and starts no process for that.
READ_OWN_CGROUP = f"""
for file in {" ".join(_USAGE_FILES)}; do
    text=
    IFS= read -r -d '' text 2>/dev/null <"${{cgroup:-{_ROOT}}}/$file"
    printf '%s' "$text"
done
"""


class Usage(NamedTuple):
    resident_bytes: int  # what the kernel cannot reclaim
    page_cache_bytes: int
    oom_kills: int
    cpu_s: float


def parse_usage(printed: str) -> Usage | None:
    """From what READ_OWN_CGROUP prints. None where the container does not see its cgroup."""
    stats = _stats(printed)
    # In the host's cgroup namespace, v2 shows the whole machine. Only that root has no memory.events.
    if "total_rss" not in stats and not stats.keys() >= {"anon", "oom_kill"}:
        return None
    ticks = stats.get("user", 0) + stats.get("system", 0)
    cpu_s = stats["usage_usec"] / 1e6 if "usage_usec" in stats else ticks / TICKS_A_SECOND
    return Usage(*split_usage(stats), stats.get("oom_kill", 0), cpu_s)


def _stats(text: str) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, text.splitlines())}


def split_usage(stats: Mapping[str, int]) -> tuple[int, int]:
    """Non-reclaimable and page cache bytes from a cgroup's memory.stat, of either version."""
    if "anon" in stats:
        resident = sum(stats.get(name, 0) for name in _RESIDENT)
        return resident, stats["file"] - stats.get("shmem", 0)
    # Older kernels have no shmem line in v1. The anonymous lists include it in any case.
    listed = sum(stats.get(f"total_{name}", 0) for name in ("active_anon", "inactive_anon", "unevictable"))
    resident = max(stats["total_rss"] + stats.get("total_shmem", 0), listed)
    return resident, stats["total_rss"] + stats["total_cache"] - resident


@cache
def own_limit_bytes() -> int | None:
    for file in filter(Path.exists, map(_ROOT.joinpath, _LIMIT_FILES)):
        limit = file.read_text("utf-8").strip()
        if limit.isdecimal() and int(limit) < psutil.virtual_memory().total:
            return int(limit)
    return None


def own_usage() -> Usage | None:
    """Of all that shares the tuner's limit. None where there is no limit."""
    if own_limit_bytes() is None:
        return None
    files = filter(Path.exists, map(_ROOT.joinpath, _USAGE_FILES))
    return parse_usage("".join(file.read_text("utf-8") for file in files))


def reclaimable_room_bytes() -> int | None:
    """What the cgroup leaves for page cache. None where there is no limit."""
    limit_bytes, usage = own_limit_bytes(), own_usage()
    if limit_bytes is None or usage is None:
        return None
    # v1 charges page tables too, but does not list them.
    unlisted = sum(process_bytes(pid, "VmPTE") for pid in psutil.pids()) if (_ROOT / "memory").is_dir() else 0
    return limit_bytes - usage.resident_bytes - unlisted


def process_bytes(pid: int, *names: str) -> int:
    """The sum of these sizes in a process's status. 0 once it has ended."""
    with suppress(OSError):
        sizes = re.findall(r"(?m)^(\w+):\s+(\d+) kB$", Path(f"/proc/{pid}/status").read_text("utf-8", "replace"))
        return sum(int(size) * KIB for name, size in sizes if name in names)
    return 0
