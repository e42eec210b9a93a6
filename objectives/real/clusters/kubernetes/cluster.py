"""Flink in one pod: the JobManager and the TaskManager are two containers that share its loopback and its folders."""

import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from objectives.real.clusters import commands
from objectives.real.clusters.base import Cluster, Ending, Kept
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.kubernetes import node
from objectives.real.clusters.kubernetes.manifests import BALLAST, EXCHANGE, JOBMANAGER, TASKMANAGER, WORK, Order
from objectives.real.clusters.kubernetes.placement import Placement
from objectives.real.clusters.kubernetes.trial_pod import PodExchange, TrialPod
from objectives.real.clusters.machine import MachineLoad

_ENTRYPOINT = "/docker-entrypoint.sh"  # Flink's own Kubernetes integration starts every image through it
# A folder of our own for the configuration, because the image's may hold production's.
_VARIABLES = f"export FLINK_CONF_DIR={EXCHANGE} FLINK_TUNER_EXCHANGE={EXCHANGE} FLINK_LIB_DIR={EXCHANGE}/lib"


class KubernetesCluster(Cluster):
    exchange_path, work = EXCHANGE, WORK
    addresses = {"rest.port": "8081"}

    def __init__(self, placement: Placement, order: Order, prepared: ExchangeFolder) -> None:
        self._placement, self._prepared, self._limit_bytes = placement, prepared.folder, order.size.memory_bytes
        self._uploads: dict[str, Path] = {}
        self._ballast_bytes, self._is_timed = 0, order.is_timed
        pod, self._state = placement.open(order)
        self._pod = TrialPod(pod, self._limit_bytes)

    def share(self, path: Path) -> str:
        target = f"{WORK}/shared-{len(self._uploads)}/{path.name}"
        self._uploads |= _files(path, target)
        return target

    def start(self, jars: Sequence[Path], job_arguments: Sequence[str]) -> bool:
        node.add_speed_task(self._prepared)
        with self._pod.jobmanager() as shell:
            self.exchange = PodExchange(self._pod, node.read_clock(shell), is_timed=self._is_timed)
            for target, file in (self._uploads | _files(self._prepared, EXCHANGE)).items():
                shell.upload(file, target)
        ours = shlex.join(f"{EXCHANGE}/{jar.relative_to(self._prepared)}" for jar in jars)
        self._pod.run(f'cp -rs "$FLINK_HOME/lib/." {EXCHANGE}/lib; ln -s {ours} {EXCHANGE}/lib')
        self._pod.run(f'cp -rs "$FLINK_HOME/usrlib" {EXCHANGE}')  # Flink looks for it beside lib
        # In a file, because a job's arguments may hold secrets, and anyone may read a pod's spec.
        starts = {JOBMANAGER: ["bash", f"{EXCHANGE}/jobmanager.sh", *job_arguments], TASKMANAGER: [TASKMANAGER]}
        for role, arguments in starts.items():
            self.exchange.write(f"{role}.start", f"{_VARIABLES}; exec {_ENTRYPOINT} {shlex.join(arguments)}")
        return True

    def rest(self, path: str, body: object = None) -> Any:
        request = {"method": "GET" if body is None else "POST", "path": path, "body": ""}
        request |= {} if body is None else {"body": json.dumps(body)}
        given = " ".join(f"{name}={shlex.quote(text)}" for name, text in request.items())
        return commands.rest_answer(self._pod.run(given + commands.REST_REQUEST))

    def memory(self) -> tuple[int, int] | None:
        usage = self._pod.usage()
        return usage and (usage.resident_bytes - self._ballast_bytes, usage.page_cache_bytes)

    def room_bytes(self) -> int:
        return self._limit_bytes

    def limit_memory(self, limit_bytes: int) -> None:
        """Resizing a pod takes more rights. So a file in memory fills what the TaskManager is not to have."""
        wanted_bytes, file = max(0, self._limit_bytes - limit_bytes), f"{BALLAST}/ballast"
        grow = f"head -c {wanted_bytes - self._ballast_bytes} /dev/zero >>{file}"
        change = grow if wanted_bytes > self._ballast_bytes else f"truncate -s {wanted_bytes} {file}"
        self._ballast_bytes = int(self._pod.in_taskmanager(f"{change}; stat -c %s {file}") or 0)

    def freeze(self, *, frozen: bool) -> None:
        self._pod.in_taskmanager(f"kill -{'STOP' if frozen else 'CONT'} -- -$(<{EXCHANGE}/{TASKMANAGER}.group)")

    def free_disk_bytes(self) -> int | None:
        with suppress(ValueError):
            return commands.free_disk_answer(self._pod.run(shlex.join(commands.free_disk_command(self.rocksdb_path))))
        return None

    def cpu_s(self) -> float | None:
        usage = self._pod.usage()
        return usage and usage.cpu_s

    def ending(self) -> Ending | None:
        exited = self._pod.run(f"compgen -G '{EXCHANGE}/*.ended'")
        self._pod.usage()
        return "oom_killed" if self._pod.oom_killed else "exited" if exited else None

    def logs(self) -> str:
        self._pod.check()  # they are read before any early end is scored
        script = f"for role in {JOBMANAGER} {TASKMANAGER}; do cat {EXCHANGE}/$role.log{{.1,}} | tail -n 600; done"
        return self._pod.run(script).decode(errors="replace")

    def read(self, name_pattern: str) -> str:
        return self._pod.run(shlex.join(commands.read_command(WORK, name_pattern))).decode(errors="replace")

    def keep(self, savepoint: str, destination: Path) -> Kept:
        with self._pod.jobmanager() as shell:
            return self._state.take(shell, savepoint)

    def machine_speed(self) -> float:
        with self._pod.jobmanager("speed") as shell:
            return node.read_speed(shell)

    def machine_load(self) -> MachineLoad:
        with self._pod.jobmanager() as shell:
            return node.read_load(shell)

    def close(self) -> None:
        self._placement.close(self._pod.live)


def _files(path: Path, target: str) -> dict[str, Path]:
    """A file, or all files under a folder, by their paths in the pod."""
    if path.is_file():
        return {target: path}
    return {f"{target}/{each.relative_to(path).as_posix()}": each for each in path.rglob("*") if each.is_file()}
