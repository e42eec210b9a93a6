"""Asks an engine for a container's limits, and checks that the kernel has them: an engine may drop one silently."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import docker
from docker.errors import APIError, NotFound
from docker.models.containers import Container as DockerContainer

from objectives.errors import MachineError
from search_spaces.container import Container

_NO_MEMORY_LIMIT = "The Docker engine cannot limit memory. Enable the memory cgroup, or use --runner local."
_NO_CPU_LIMIT = (
    "The Docker engine cannot limit CPUs. If it is rootless, have systemd delegate the cpu controller to your user."
    " Or use --runner local."
)
_NO_SWAP_LIMIT = (
    "The Docker engine cannot keep a container from swapping, which would hide an OOM kill."
    " Boot with swapaccount=1, or run: sudo swapoff -a"
)
# Each line is a file's name, a colon and its text. Version 2's files come first, then version 1's.
_PRINT_LIMITS = """
cd "${cgroup:-/sys/fs/cgroup}"
grep -sH '' memory.max memory.swap.max cpu.max \
    memory/memory.limit_in_bytes memory/memory.memsw.limit_in_bytes memory/memory.swappiness cpu/cpu.cfs_quota_us
grep SwapTotal /proc/meminfo
"""


def require_limiting_engine(engine: Mapping[str, Any], version: Mapping[str, Any]) -> None:
    """From the engine's `info` and `version`, before any state is built."""
    if any("Podman" in each["Name"] for each in version.get("Components", ())):
        return  # it looks for cgroup v1's files only, so under v2 it denies limits that it has
    if not engine["MemoryLimit"]:
        raise MachineError(_NO_MEMORY_LIMIT)
    if not engine["CpuCfsQuota"]:
        raise MachineError(_NO_CPU_LIMIT)


def engine_settings(engine: Mapping[str, Any]) -> dict[str, Any]:
    """What any container of a trial needs on this engine."""
    settings: dict[str, Any] = {}
    if engine.get("CgroupVersion") == "2":
        settings["cgroupns"] = "private"  # in the host's namespace, it would see the host's cgroup as its own
    if "name=selinux" in (engine.get("SecurityOptions") or ()):
        settings["security_opt"] = ["label=disable"]  # or it could read a user's jar only if that were relabelled
    return settings


def limit_settings(engine: Mapping[str, Any], limits: Container) -> dict[str, Any]:
    memory = limits.memory_bytes
    # Without swap accounting, an engine drops the second limit and starts all the same.
    settings = {"mem_limit": memory, "memswap_limit": memory, "nano_cpus": int(limits.cpus * 1e9)}
    if not engine["SwapLimit"] and engine.get("CgroupVersion") != "2":
        settings["mem_swappiness"] = 0
    return settings


def require_limits(container: DockerContainer, limits: Container) -> None:
    with suppress(APIError):  # it has ended already, which the trial finds out
        printed: Any = container.exec_run(["bash", "-c", _PRINT_LIMITS], stderr=False).output
        rows = (line.partition(":") for line in printed.decode(errors="replace").splitlines())
        values = {name.rpartition("/")[2]: text.split()[0] for name, _, text in rows if text.strip()}
        numbers = {name: int(value) for name, value in values.items() if value.isdecimal()}
        if "SwapTotal" in numbers and (fault := _missing_limit(numbers, limits.memory_bytes)):
            raise MachineError(fault)


def _missing_limit(numbers: Mapping[str, int], memory_bytes: int) -> str | None:
    def at_most(bound: int, *names: str) -> bool:
        return any(numbers[name] <= bound for name in names if name in numbers)

    if not at_most(memory_bytes, "memory.max", "memory.limit_in_bytes"):
        return _NO_MEMORY_LIMIT
    if not numbers.keys() & {"cpu.max", "cpu.cfs_quota_us"}:
        return _NO_CPU_LIMIT
    no_swap = at_most(0, "SwapTotal", "memory.swap.max", "memory.swappiness")
    return None if no_swap or at_most(memory_bytes, "memory.memsw.limit_in_bytes") else _NO_SWAP_LIMIT


def move_limit(client: docker.DockerClient, container: DockerContainer, memory_bytes: int) -> None:
    with suppress(APIError):  # the container has ended, or the kernel could not free so much at once
        try:
            container.update(mem_limit=memory_bytes, memswap_limit=memory_bytes)
        except NotFound:
            container.reload()  # it is the call that is missing, not the container: older Podman has only its own
            url = f"{client.api.base_url}/v4.3.0/libpod/containers/{container.id}/update"
            wanted = {"memory": {"limit": memory_bytes, "swap": memory_bytes}}
            if client.api.post(url, json=wanted, timeout=client.api.timeout).status_code == HTTPStatus.NOT_FOUND:
                raise MachineError(
                    "The engine cannot move a running container's memory limit, as a miniature needs."
                    " Use Podman 4.3 or later, or set measure.scale to 1."
                ) from None
