"""Reads a cgroup's memory, and the limit under which the tuner itself runs, as in a pod."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import psutil

# In a container, its own cgroup is the root of what it sees. Version 2, then version 1.
_LIMIT_FILES = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
# cgroup v2's names. Shared memory is counted as cache by the kernel, but cannot be dropped without swap.
_RESIDENT = ("anon", "shmem", "kernel_stack", "slab_unreclaimable", "sock")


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
    lines = (line.split() for line in found[0].read_text("utf-8").splitlines())
    return found[1] - split_usage({name: int(value) for name, value in lines})[0]
