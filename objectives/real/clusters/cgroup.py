"""Reads a container's cgroup, and the limit under which the tuner itself runs, as in a pod."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

# In a container, its own cgroup is the root of what it sees. Version 2, then version 1.
_LIMIT_FILES = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
# cgroup v2's names. Shared memory is counted as cache by the kernel, but cannot be dropped without swap.
_RESIDENT = ("anon", "shmem", "kernel_stack", "slab_unreclaimable", "sock")
_TICKS_A_SECOND = 100
# Prints the cgroup of the container in which bash runs it, of either version, and starts no process for that.
READ_OWN_CGROUP = """
for file in memory.stat memory.events cpu.stat memory/memory.stat memory/memory.oom_control cpuacct/cpuacct.stat; do
    IFS= read -r -d '' text 2>/dev/null <"${cgroup:-/sys/fs/cgroup}/$file" || { printf '%s' "$text"; text=; }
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
    if not stats.keys() & {"anon", "total_rss"}:
        return None
    ticks = stats.get("user", 0) + stats.get("system", 0)
    cpu_s = stats["usage_usec"] / 1e6 if "usage_usec" in stats else ticks / _TICKS_A_SECOND
    return Usage(*split_usage(stats), stats.get("oom_kill", 0), cpu_s)


def _stats(text: str) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, text.splitlines())}


def split_usage(stats: Mapping[str, int]) -> tuple[int, int]:
    """Non-reclaimable and page cache bytes from a cgroup's memory.stat, of either version."""
    if "anon" in stats:
        resident = sum(stats.get(name, 0) for name in _RESIDENT)
        return resident, stats["file"] - stats.get("shmem", 0)
    # The engine may leave out v1's shmem line. The anonymous lists include it in any case.
    listed = sum(stats.get(f"total_{name}", 0) for name in ("active_anon", "inactive_anon", "unevictable"))
    resident = max(stats["total_rss"] + stats.get("total_shmem", 0), listed)
    return resident, stats["total_rss"] + stats["total_cache"] - resident


@cache
def own_limit() -> tuple[Path, int] | None:
    for file in filter(Path.exists, _LIMIT_FILES):
        limit = file.read_text("utf-8").strip()
        if limit.isdecimal() and int(limit) < psutil.virtual_memory().total:
            return file.with_name("memory.stat"), int(limit)
    return None


def reclaimable_room_bytes() -> int | None:
    """What the cgroup leaves for page cache. None where there is no limit."""
    if (found := own_limit()) is None:
        return None
    return found[1] - split_usage(_stats(found[0].read_text("utf-8")))[0]
