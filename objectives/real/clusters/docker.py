"""Flink in two containers that reach nothing but each other.

The JobManager has no network at all and the TaskManager joins its loopback. An `internal` Docker network
would not do: it still reaches the host at the gateway's address.
"""

import os
import shutil
import socket
import sys
import tarfile
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import docker
import requests
from docker.errors import APIError, NotFound
from docker.models.containers import Container as DockerContainer
from docker.types import Mount

from objectives.errors import MachineError, TrialFaultError
from objectives.real.clusters.base import Cluster, Ending
from objectives.real.clusters.cgroup import split_usage
from objectives.real.clusters.commands import free_disk_answer, free_disk_command, read_command
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.rest_tunnel import RestTunnel
from objectives.real.clusters.scratch import HAS_CONTAINERS, sweep
from search_spaces.container import Container

_OWNER, _FOLDER = "flink-tuner.owner", "flink-tuner.folder"
# A large volume takes long to remove. But on the way out, an engine that hangs must not outlast a pod's grace.
_CLEAN_UP_S, _HURRIED_CLEAN_UP_S = 600, 10
# The engine gives up on a container that takes over 10 s to die, as one does while its files are written out.
_PAUSES_BEFORE_RETRY_S = (1, 2, 5, 10, 20, 30)


def trial_folders(client: docker.DockerClient) -> set[Path]:
    """Of all trials that the engine holds anything of."""
    volumes = client.api.volumes(filters={"label": _FOLDER})["Volumes"] or ()
    containers = client.api.containers(all=True, filters={"label": _FOLDER})
    return {Path(each["Labels"][_FOLDER]) for each in (*volumes, *containers)}


def remove_homeless_trials(client: docker.DockerClient) -> None:
    """Those whose folder went with a deleted home. Their containers have stopped by themselves since."""
    containers = client.api.containers(all=True, filters={"label": _FOLDER})
    here = (each for each in containers if each["Labels"][_OWNER].rpartition(":")[0] == socket.gethostname())
    stopped = {each["Labels"][_FOLDER] for each in here}
    stopped -= {each["Labels"][_FOLDER] for each in containers if each["State"] != "exited"}
    for folder in map(Path, stopped):
        with suppress(PermissionError):
            if not folder.exists():
                remove_trial(client, folder)


def remove_trial(client: docker.DockerClient, folder: Path) -> bool:
    """Whether all of it is gone. What the engine cannot remove now is no reason to lose a result or end a run."""
    wanted: Any = {"label": f"{_FOLDER}={folder}"}
    try:
        # The newest first: the TaskManager uses the JobManager's network.
        containers = client.api.containers(all=True, filters=wanted)
        gone = [_removed(partial(client.api.remove_container, each["Id"], force=True, v=True)) for each in containers]
        volumes = client.api.volumes(filters=wanted)["Volumes"] or ()
        gone += [_removed(partial(client.api.remove_volume, each["Name"], force=True)) for each in volumes]
    except requests.RequestException:
        return False
    return all(gone)


def _removed(remove: Callable[[], object]) -> bool:
    try:
        remove()
    except APIError as error:
        return isinstance(error, NotFound)
    return True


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
    ) -> None:
        self._client, self._image, self._limits, self._network = client, image, limits, network
        self._name = f"flink-tuner-{uuid.uuid4().hex[:12]}"
        self.exchange, self._folder = exchange, exchange.folder.parent
        self._labels = {_OWNER: f"{socket.gethostname()}:{os.getpid()}", _FOLDER: str(self._folder)}
        self._mounts = [Mount(self.exchange_path, str(exchange.folder), "bind"), Mount(self.work, self._name)]
        self._containers: list[DockerContainer] = []
        self._tunnel: RestTunnel | None = None
        self._started = int(time.time())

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
        jobmanager = self._run(
            "jobmanager",
            ["bash", f"{self.exchange_path}/jobmanager.sh", *job_arguments],
            network_mode=self._network or "none",
            hostname="localhost",
        )
        limits = {}
        if self._limits:
            memory, nano_cpus = self._limits.memory_bytes, int(self._limits.cpus * 1e9)
            limits = {"mem_limit": memory, "memswap_limit": memory, "nano_cpus": nano_cpus}
        try:
            self._tunnel = RestTunnel(jobmanager)
            self._run("taskmanager", ["taskmanager"], network_mode=f"container:{jobmanager.id}", **limits)
        except APIError as error:
            if error.status_code != HTTPStatus.CONFLICT:  # the JobManager is not running
                raise
            return False
        return True

    def _run(self, role: str, command: list[str], **settings: Any) -> DockerContainer:
        container: DockerContainer = self._client.containers.create(
            self._image,
            command,
            name=f"{self._name}-{role}",
            labels={**self._labels, "flink-tuner.role": role},
            # A folder of our own, because the image's may hold production's configuration.
            environment={"FLINK_CONF_DIR": self.exchange_path, "FLINK_TUNER_EXCHANGE": self.exchange_path},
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
        stats = self._stats().get("memory_stats", {}).get("stats")
        return split_usage(stats) if stats else None

    def room_bytes(self) -> int | None:
        return self._limits.memory_bytes if self._limits else None

    def limit_memory(self, limit_bytes: int) -> None:
        with suppress(APIError):  # the container has ended, or the kernel could not free so much at once
            self._containers[1].update(mem_limit=limit_bytes, memswap_limit=limit_bytes)

    def freeze(self, *, frozen: bool) -> None:
        try:
            (self._containers[1].pause if frozen else self._containers[1].unpause)()
        except APIError:
            if not self.ending():
                raise

    def free_disk_bytes(self) -> int | None:
        with suppress(APIError, ValueError):  # the container is not running
            output: Any = self._containers[0].exec_run(free_disk_command(self.work)).output
            return free_disk_answer(output)
        return None

    def cpu_s(self) -> float | None:
        nanoseconds = self._stats().get("cpu_stats", {}).get("cpu_usage", {}).get("total_usage")
        return nanoseconds / 1e9 if nanoseconds else None

    def _stats(self) -> Any:
        return self._containers[1].stats(stream=False, one_shot=True)

    def ending(self) -> Ending | None:
        for container in self._containers:
            container.reload()
        taskmanager = self._containers[1]
        # The event also tells of a killed child process, for which OOMKilled stays false.
        wanted: Any = {"container": taskmanager.id, "event": "oom"}
        with closing(self._client.events(self._started, time.time(), wanted)) as kills:  # type: ignore[call-overload]
            if taskmanager.attrs["State"]["OOMKilled"] or any(kills):
                return "oom_killed"
        return "exited" if any(each.status in ("exited", "dead") for each in self._containers) else None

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
        if self._tunnel:
            self._tunnel.close()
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
