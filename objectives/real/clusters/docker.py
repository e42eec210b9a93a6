"""Flink in two containers that reach nothing but each other.

The JobManager has no network at all and the TaskManager joins its loopback. An `internal` Docker network
would not do: it still reaches the host at the gateway's address.
"""

import math
import os
import shutil
import socket
import sys
import tarfile
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError
from docker.models.containers import Container as DockerContainer
from docker.types import Mount

from flink_config.pod import Pod
from objectives.errors import MachineError, TrialFaultError
from objectives.real.clusters.base import Cluster, Ending
from objectives.real.clusters.commands import free_disk_answer, free_disk_command, read_command
from objectives.real.clusters.docker_limits import engine_settings, limit_settings, move_limit, require_limits
from objectives.real.clusters.docker_removal import FOLDER, OWNER, ROLE, remove_trial
from objectives.real.clusters.docker_usage import UsageReader, watching_entrypoint
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.rest_tunnel import RestTunnel
from objectives.real.clusters.scratch import HAS_CONTAINERS, sweep
from search_spaces.container import Container

# A large volume takes long to remove. But on the way out, an engine that hangs must not outlast a pod's grace.
_CLEAN_UP_S, _HURRIED_CLEAN_UP_S = 600, 10
# The engine gives up on a container that takes over 10 s to die, as one does while its files are written out.
_PAUSES_BEFORE_RETRY_S = (1, 2, 5, 10, 20, 30)


def _has_ended(container: DockerContainer) -> bool:
    container.reload()
    return container.status in ("exited", "dead", "stopped")  # the last is Podman's


class DockerCluster(Cluster):
    exchange_path = "/flink-tuner"
    # A new volume takes the mode of the folder that it covers, and anyone may write to this one.
    work = "/var/tmp"
    addresses: Mapping[str, str] = {"rest.port": "8081"}

    def __init__(
        self,
        client: docker.DockerClient,
        image: str,
        exchange: ExchangeFolder,
        limits: Container | None,
        network: str | None = None,
        pod: Pod | None = None,
    ) -> None:
        self._pod = pod if pod and limits else Pod()  # a build's state does not depend on it
        self._client, self._image, self._limits, self._network = client, image, limits, network
        self._name = f"flink-tuner-{uuid.uuid4().hex[:12]}"
        self.exchange, self._folder = exchange, exchange.folder.parent
        self._labels = {OWNER: f"{socket.gethostname()}:{os.getpid()}", FOLDER: str(self._folder)}
        self._mounts = [Mount(self.exchange_path, str(exchange.folder), "bind"), Mount(self.work, self._name)]
        self._containers: list[DockerContainer] = []
        self._tunnel: RestTunnel | None = None
        self._usage: UsageReader | None = None

    def share(self, path: Path) -> str:
        return self._mount(path, f"/mnt/flink-tuner/{len(self._mounts)}/{path.name}")

    def _mount(self, path: Path, target: str) -> str:
        self._mounts.append(Mount(target, str(path.resolve()), "bind", read_only=True))
        return target

    def start(self, jars: Sequence[Path], job_arguments: Sequence[str]) -> bool:
        for jar in jars:
            self._mount(jar, f"/opt/flink/lib/{jar.name}")
        # An earlier trial's containers may have outlasted its clean-up.
        sweep(self._folder.parent, remove_containers=partial(remove_trial, self._client))
        (self._folder / HAS_CONTAINERS).touch()
        self._client.volumes.create(self._name, labels=self._labels)
        if self._limits and self._pod.volume.kind == "memory":
            self._keep_rocksdb_in_memory(self._pod.volume.size_bytes or self._limits.memory_bytes)
        engine = self._client.info()
        jobmanager = self._run(
            "jobmanager",
            ["bash", f"{self.exchange_path}/jobmanager.sh", *job_arguments],
            {},
            network_mode=self._network or "none",
            hostname="localhost",
            **engine_settings(engine),
        )
        try:
            self._tunnel = RestTunnel(jobmanager)
            taskmanager = self._run(
                "taskmanager",
                ["taskmanager"],
                self._pod.environment,
                entrypoint=watching_entrypoint(self._client.images.get(self._image)),
                network_mode=f"container:{jobmanager.id}",
                **engine_settings(engine),
                **(limit_settings(engine, self._limits) if self._limits else {}),
            )
        except APIError:
            if not _has_ended(jobmanager):
                raise
            return False
        self._usage = UsageReader(taskmanager)
        if self._limits:
            require_limits(taskmanager, self._limits)
        return True

    def _keep_rocksdb_in_memory(self, size_bytes: int) -> None:
        """Its pages count against the container that writes them. As a volume, it is the JobManager's to read too."""
        # In pages, because Podman takes a `size` for a disk quota.
        options = {"type": "tmpfs", "device": "tmpfs", "o": f"nr_blocks={math.ceil(size_bytes / 4096)},mode=1777"}
        self._client.volumes.create(f"{self._name}-memory", driver_opts=options, labels=self._labels)
        self._mounts.append(Mount(self.rocksdb_path, f"{self._name}-memory"))

    def _run(self, role: str, command: list[str], variables: Mapping[str, str], **settings: Any) -> DockerContainer:
        container: DockerContainer = self._client.containers.create(
            self._image,
            command,
            name=f"{self._name}-{role}",
            labels={**self._labels, ROLE: role},
            # A folder of our own, because the image's may hold production's configuration.
            environment={**variables, "FLINK_CONF_DIR": self.exchange_path, "FLINK_TUNER_EXCHANGE": self.exchange_path},
            mounts=self._mounts,
            # The engine's default driver might ship the job's output elsewhere.
            log_config={"type": "json-file", "config": {"max-size": "20m"}},  # type: ignore[arg-type]
            **settings,
        )
        self._containers.append(container)
        container.start()
        return container

    def rest(self, path: str, body: object = None) -> Any:
        return self._tunnel.request(path, body) if self._tunnel else None

    def memory(self) -> tuple[int, int] | None:
        usage = self._usage.read() if self._usage else None
        return (usage.resident_bytes, usage.page_cache_bytes) if usage else None

    def room_bytes(self) -> int | None:
        return self._limits.memory_bytes if self._limits else None

    def limit_memory(self, limit_bytes: int) -> None:
        move_limit(self._client, self._containers[1], limit_bytes)

    def freeze(self, *, frozen: bool) -> None:
        try:
            if self._usage:
                self._usage.freeze(frozen=frozen)
        except APIError:
            if not self.ending():
                raise

    def free_disk_bytes(self) -> int | None:
        with suppress(APIError, ValueError):  # the container is not running
            output: Any = self._containers[0].exec_run(free_disk_command(self.work)).output
            return free_disk_answer(output)
        return None

    def cpu_s(self) -> float | None:
        usage = self._usage.read() if self._usage else None
        return usage.cpu_s if usage else None

    def ending(self) -> Ending | None:
        ended = [_has_ended(each) for each in self._containers]
        if self._usage and self._usage.had_oom_kill():
            return "oom_killed"
        return "exited" if any(ended) else None

    def logs(self) -> str:
        return b"".join(each.logs(tail=600) for each in self._containers).decode(errors="replace")

    def read(self, name_pattern: str) -> str:
        output: Any = self._containers[0].exec_run(read_command(self.work, name_pattern), stderr=False).output
        return str(output.decode(errors="replace"))

    def keep(self, savepoint: str, destination: Path) -> None:
        with tempfile.TemporaryFile(dir=destination) as spool:
            spool.writelines(self._containers[0].get_archive(savepoint)[0])
            spool.seek(0)
            with tarfile.open(fileobj=spool) as archive:
                for member in archive:
                    # Only the content and the last part of the name: the user's job could have written the rest.
                    if member.isfile() and (content := archive.extractfile(member)):
                        with (destination / Path(member.name).name).open("wb") as file:
                            shutil.copyfileobj(content, file)

    def close(self) -> None:
        for stream in (self._tunnel, self._usage):
            if stream:
                stream.close()
        usual_s = self._client.api.timeout
        # Else the user or the budget is waiting, or the engine itself may hang.
        unhurried = isinstance(sys.exception(), TrialFaultError | MachineError | None)
        self._client.api.timeout = _CLEAN_UP_S if unhurried else _HURRIED_CLEAN_UP_S
        deadline_s = time.monotonic() + _CLEAN_UP_S
        try:
            for pause_s in (0, *_PAUSES_BEFORE_RETRY_S) if unhurried else (0,):
                time.sleep(pause_s)
                if remove_trial(self._client, self._folder):
                    (self._folder / HAS_CONTAINERS).unlink(missing_ok=True)
                    break
                if time.monotonic() > deadline_s:
                    break
        finally:
            self._client.api.timeout = usual_s
