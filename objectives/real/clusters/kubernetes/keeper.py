"""The state pod: it holds a run's built state in the cluster, and trials restore from it as from remote storage."""

import shlex
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from objectives.distribution import helper_jar
from objectives.errors import TrialFaultError
from objectives.real.clusters.base import Kept
from objectives.real.clusters.kubernetes.api import Api, Refused
from objectives.real.clusters.kubernetes.live_pod import LivePod, Waiting, writing
from objectives.real.clusters.kubernetes.manifests import (
    EXCHANGE,
    POLICIES,
    PROBE_PORT,
    STATE,
    STATE_PORT,
    WORK,
    Manifest,
    policies,
)
from objectives.real.clusters.kubernetes.shell import Shell

_COPY_S = 3600.0
_SERVE = (
    'exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xmx48m -XX:+UseSerialGC -XX:TieredStopAtLevel=1'
    f" -cp {EXCHANGE}/helper.jar flinktuner.StateKeeper {WORK} {STATE_PORT} {PROBE_PORT}"
)
# Prints, for each file, its size and how much of it the state pod has stored.
_SEND = """
for file in "$savepoint"/*; do
    size=$(stat -c %s "$file")
    { printf 'put %s %s\\n' "$name/${file##*/}" "$size" >&3; cat "$file" >&3; read -r stored <&3; } 3<>"$address"
    echo "$size ${stored:-0}"; stored=
done
"""


@dataclass(frozen=True)
class StatePod:
    pod: LivePod
    refusal: Refused | None  # why there are no network policies

    def address(self, port: int) -> str:
        """As bash opens it."""
        return f"/dev/tcp/{self.pod.latest['status']['podIP']}/{port}"

    def take(self, sender: Shell, savepoint: str) -> Kept:
        """Has a trial's pod send a savepoint. Its name is random, so no other pod can ask for it."""
        name, ip = uuid.uuid4().hex, self.pod.latest["status"]["podIP"]
        self.pod.shell(STATE).run(f"mkdir {WORK}/{name}")
        given = f"savepoint={shlex.quote(savepoint)} name={name} address={self.address(STATE_PORT)}"
        sizes = [line.split() for line in sender.run(given + _SEND, _COPY_S).splitlines()]
        if not sizes or any(each != [each[-1]] * 2 for each in sizes):
            raise TrialFaultError("The built state did not reach the state pod whole. Is its node's disk full?")
        host = f"[{ip}]" if ":" in ip else ip
        return Kept(f"kept://{host}:{STATE_PORT}/{name}/_metadata", sum(int(size) for size, _ in sizes))


class Keeper:
    """Shared by the workers of a run."""

    def __init__(self, api: Api, new_manifest: Callable[[], Manifest], waiting: Waiting) -> None:
        self._api, self._new_manifest, self._waiting = api, new_manifest, waiting
        self._turn = threading.Lock()
        self._current: StatePod | None = None

    def current(self) -> StatePod:
        """A new, empty one if the last was lost."""
        with self._turn:
            if self._current:
                try:
                    self._current.pod.look()
                except TrialFaultError as fault:
                    self._waiting.on_notice(f"The built state is lost, and is built again. {fault}")
                    self.close()
            self._current = self._current or self._start()
            return self._current

    def _start(self) -> StatePod:
        pod = LivePod(self._api, self._new_manifest(), self._waiting)
        try:
            pod.create()
            refusal = self._isolate(pod)
            pod.shell(STATE).upload(helper_jar(), f"{EXCHANGE}/helper.jar")
            pod.shell(STATE).run(writing(f"{STATE}.start", _SERVE))
        except BaseException as error:
            pod.close()
            if isinstance(error, ConnectionError):
                raise TrialFaultError("The connection to the state pod broke.") from error
            raise
        return StatePod(pod, refusal)

    def _isolate(self, pod: LivePod) -> Refused | None:
        try:
            for policy in policies(pod.latest):
                self._api.create(POLICIES, policy)
        except Refused as refusal:  # a job with no code of the user's can do without
            return refusal
        return None

    def close(self) -> None:
        """Kubernetes removes the policies with the pod."""
        if current := self._current:
            self._current = None
            current.pod.close()
