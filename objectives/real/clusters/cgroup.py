"""The memory limit under which the tuner itself runs, as in a pod."""

from functools import cache
from pathlib import Path

import psutil

from objectives.real.clusters.docker import split_usage

# In a container, its own cgroup is the root of what it sees. Version 2, then version 1.
_LIMIT_FILES = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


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
