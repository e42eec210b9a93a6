"""Flink as plain processes from the installed PyFlink. Nothing is isolated, and the page cache is the host's."""

import math
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from ctypes.util import find_library
from pathlib import Path
from typing import Any

import psutil
import requests

from flink_config.environment import NO_JEMALLOC, PRELOAD
from flink_config.pod import Pod
from objectives.distribution import flink_home
from objectives.real.clusters.base import Cluster, Ending
from objectives.real.clusters.cgroup import own_usage, process_bytes, reclaimable_room_bytes
from objectives.real.clusters.cores import quietest_cores
from objectives.real.clusters.exchange import ExchangeFolder
from search_spaces.container import Container

_LOG_TAIL_CHARS = 100_000
_LEAST_ROOM_BYTES = 48 << 20


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _with_allocator(variables: Mapping[str, str]) -> dict[str, str]:
    """Adds jemalloc where the official image's entrypoint would."""
    wanted = (variables.get(NO_JEMALLOC) or "false") == "false"
    libraries = (variables.get(PRELOAD), find_library("jemalloc") if wanted else None)
    return {**variables, PRELOAD: ":".join(filter(None, libraries))}


def _oom_kills() -> int:
    usage = own_usage()
    return usage.oom_kills if usage else 0


class LocalCluster(Cluster):
    def __init__(self, exchange: ExchangeFolder, limits: Container | None, pod: Pod | None = None) -> None:
        self._variables = pod.environment if pod and limits else {}  # a build's state does not depend on them
        self.exchange, self._folder, self._limits = exchange, exchange.folder.parent, limits
        self.exchange_path, self.work = str(exchange.folder), str(self._folder / "work")
        Path(self.work).mkdir()
        rest_port, rpc_port = _free_ports(2)
        self.addresses = {"rest.port": str(rest_port), "jobmanager.rpc.port": str(rpc_port)}
        self._url = f"http://127.0.0.1:{rest_port}"
        self._http = requests.Session()
        self._http.trust_env = False
        self._processes: list[subprocess.Popen[bytes]] = []
        self._killed = False
        self._earlier_oom_kills = _oom_kills()

    def share(self, path: Path) -> str:
        return str(path.resolve())

    def start(self, jars: Sequence[Path], job_arguments: Sequence[str]) -> bool:
        lib = self._folder / "lib"
        lib.mkdir()
        for jar in (*flink_home().glob("lib/*.jar"), *jars):
            (lib / jar.name).symlink_to(jar)
        # Only these variables: the tuner's own may hold credentials, or a Hadoop or Flink set-up.
        environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
            "JAVA_HOME": os.environ.get("JAVA_HOME", ""),
            "LANG": "C.UTF-8",
            "FLINK_HOME": str(flink_home()),
            "FLINK_LIB_DIR": str(lib),
            "FLINK_CONF_DIR": self.exchange_path,
            "FLINK_TUNER_EXCHANGE": self.exchange_path,
            **dict.fromkeys(("HOME", "TMPDIR", "FLINK_LOG_DIR", "FLINK_PID_DIR"), self.work),
        }
        cores = quietest_cores()[: math.ceil(self._limits.cpus)] if self._limits else None
        self._run("jobmanager", [f"{self.exchange_path}/jobmanager.sh", *job_arguments], environment)
        script = f"{flink_home()}/bin/taskmanager.sh"
        taskmanager = self._run("taskmanager", [script, "start-foreground"], {**self._variables, **environment})
        if cores:
            os.sched_setaffinity(taskmanager.pid, cores)
        return True

    def _run(self, role: str, arguments: Sequence[str], env: dict[str, str]) -> subprocess.Popen[bytes]:
        with (self._folder / f"{role}.out").open("wb") as log:
            process = subprocess.Popen(
                ["bash", *arguments],
                env=_with_allocator(env),
                cwd=self.work,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def rest(self, path: str, body: object = None) -> Any:
        try:
            answer = self._http.request("GET" if body is None else "POST", self._url + path, json=body, timeout=20)
            return answer.json() if answer.ok else None
        except requests.RequestException:
            return None

    def memory(self) -> tuple[int, None] | None:
        resident = 0
        with suppress(psutil.NoSuchProcess):
            taskmanager = psutil.Process(self._processes[1].pid)
            processes = (taskmanager, *taskmanager.children(recursive=True))
            resident = sum(process_bytes(each.pid, "RssAnon", "VmPTE") for each in processes)
        # At its own limit, the kernel would kill the whole pod, and the trial would never be recorded.
        room = reclaimable_room_bytes()
        if (self._limits and resident > self._limits.memory_bytes) or (room is not None and room < _LEAST_ROOM_BYTES):
            self._killed = True
            self._kill(self._processes[1])
        return (resident, None) if resident else None

    def room_bytes(self) -> int | None:
        for_cache, usage = reclaimable_room_bytes(), self.memory()
        return None if for_cache is None or usage is None else for_cache + usage[0]

    def limit_memory(self, limit_bytes: int) -> None:
        """The page cache is the host's."""

    def freeze(self, *, frozen: bool) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._processes[1].pid, signal.SIGSTOP if frozen else signal.SIGCONT)

    def free_disk_bytes(self) -> int:
        return shutil.disk_usage(self.work).free

    def cpu_s(self) -> float | None:
        with suppress(psutil.NoSuchProcess):
            taskmanager = psutil.Process(self._processes[1].pid)
            times = [each.cpu_times() for each in (taskmanager, *taskmanager.children(recursive=True))]
            return sum(each.user + each.system for each in times)
        return None

    def ending(self) -> Ending | None:
        # The kernel may be quicker than the guard. Its count does not say whom it killed, nor a signal who sent it.
        jobmanager_killed = self._processes[0].poll() == -signal.SIGKILL
        if self._killed or (_oom_kills() > self._earlier_oom_kills and not jobmanager_killed):
            return "oom_killed"
        return "exited" if any(process.poll() is not None for process in self._processes) else None

    def logs(self) -> str:
        logs = sorted(self._folder.glob("*.out"))
        return "".join(log.read_text("utf-8", "replace")[-_LOG_TAIL_CHARS:] for log in logs)

    def read(self, name_pattern: str) -> str:
        folders = os.walk(self.work)  # unlike glob, it passes over checkpoints that vanish meanwhile
        files = [Path(folder, name) for folder, _, names in folders for name in names]
        return "".join(file.read_text("utf-8", "replace") for file in files if file.match(name_pattern))

    def keep(self, savepoint: str, destination: Path) -> None:
        for file in Path(savepoint).iterdir():
            shutil.move(file, destination)

    @staticmethod
    def _kill(process: subprocess.Popen[bytes]) -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def close(self) -> None:
        self._http.close()
        for process in self._processes:
            self._kill(process)
            process.wait()
