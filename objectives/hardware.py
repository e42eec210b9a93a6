"""Names a kind of machine. Trials compare only where that name is the same."""

import os
import platform
import re
from functools import cache
from pathlib import Path

import psutil

from flink_config.sizes import GIB

_CPU_INFO = Path("/proc/cpuinfo")


def hardware_name(cpu_info: str, architecture: str, cores: int, memory_bytes: int) -> str:
    """`cpu_info` is the text of /proc/cpuinfo. On Arm, that gives the model as two numbers."""
    named = re.search(r"(?m)^model name\s*: (.+)$", cpu_info)
    numbers = dict(re.findall(r"(?m)^CPU (implementer|part)\s*: (\w+)$", cpu_info)).values()
    model = " ".join(named[1].split() if named else [architecture, *numbers])
    return f"{model}, {cores} cores, {memory_bytes / GIB:.0f} GiB"


@cache
def this_hardware() -> str:
    cpu_info = _CPU_INFO.read_text("utf-8") if _CPU_INFO.exists() else ""
    return hardware_name(cpu_info, platform.machine(), os.cpu_count() or 1, psutil.virtual_memory().total)
