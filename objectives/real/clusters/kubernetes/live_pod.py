"""One pod of the tuner's, from its creation to its removal."""

import itertools
import re
import shlex
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from objectives.errors import MachineError, NoRoomBeside, OutOfTime, TrialFaultError
from objectives.real.clusters.kubernetes import status
from objectives.real.clusters.kubernetes.api import Api, Refused
from objectives.real.clusters.kubernetes.manifests import EXCHANGE, PODS, ROLE, TRIAL, Manifest
from objectives.real.clusters.kubernetes.shell import Shell

_BEAT_S = 10.0
_POLL_S = 0.2
_START_S = 900.0  # on its node, which may have to pull the image
_QUOTA_S = 20.0  # a quota counts the last trial's pod for a moment after its removal
_CLAIM_S = 15.0
_KILL_S, _CLEAN_UP_S = 3.0, 8.0


class NoNode(MachineError):
    """The scheduler has found no node for a pod in the time that it was given."""


@dataclass
class Waiting:
    """How a worker waits for its pods."""

    for_a_node_s: float
    deadline_s: float  # on the monotonic clock
    on_notice: Callable[[str], None]
    called_off: threading.Event = field(default_factory=threading.Event)
    _told: set[str] = field(default_factory=set)

    def pause(self, seconds: float) -> None:
        if self.called_off.wait(seconds) or time.monotonic() > self.deadline_s:
            raise OutOfTime

    def tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.on_notice(text)


class LivePod:
    def __init__(self, api: Api, manifest: Manifest, waiting: Waiting) -> None:
        self._api, self._manifest, self._waiting = api, manifest, waiting
        self.name: str = manifest["metadata"]["name"]
        self.latest: Any = None  # as the API server had it at the last look
        self._shells: dict[str, Shell] = {}
        self.closed, self._connecting = threading.Event(), threading.Lock()

    def create(self, *, beside: bool = False) -> None:
        """Returns once it runs. With `beside`, it does not wait for room, and raises NoRoomBeside."""
        self._post(beside)
        placed_s = crowded_s = created_s = time.monotonic()
        while not status.is_ready(self.look()):
            now_s = time.monotonic()
            if reason := status.why_unscheduled(self.latest):
                # For a moment, a pod also waits for the claim of its volume.
                if beside and ("Insufficient" in reason or now_s - created_s > _CLAIM_S):
                    raise NoRoomBeside
                placed_s = now_s
                # Another trial may be what keeps it from a node, and that will end.
                crowded_s = now_s if beside or self._other_trials_run() else crowded_s
                self._bear_with(reason, now_s - created_s, now_s - crowded_s)
            elif now_s - placed_s > _START_S:
                raise TrialFaultError(f"Its pod did not start in {_START_S:.0f} s. See `kubectl get events`.")
            self._waiting.pause(1.0 if reason else _POLL_S)
        threading.Thread(target=self._beat, daemon=True).start()

    def _post(self, beside: bool) -> None:
        deadline_s = time.monotonic() + _QUOTA_S
        while True:
            self._waiting.pause(0)
            try:
                self._api.create(PODS, self._manifest)
                return
            except Refused as refused:
                if "exceeded quota" not in refused.cause:
                    step = (
                        " Set kubernetes.helper_cpus." if re.search(r"minimum cpu|cpu max limit", refused.cause) else ""
                    )
                    raise MachineError(f"{refused}{step}") from None
                if beside:
                    raise NoRoomBeside from None
                if time.monotonic() > deadline_s and not self._other_trials_run():
                    raise MachineError(f"{refused} Raise the quota, or name another kubernetes.namespace.") from None
            self._waiting.pause(1)

    def _other_trials_run(self) -> bool:
        trials = self._api.find(PODS, f"{ROLE}={TRIAL}")
        return any(each["spec"].get("nodeName") and not status.has_ended(each) for each in trials)

    def _bear_with(self, reason: str, waited_s: float, in_vain_s: float) -> None:
        if in_vain_s > self._waiting.for_a_node_s:
            raise NoNode(
                f"No node takes a trial's pod ({reason}). It needs production's size, node selector and tolerations."
                " Add such a node, or raise kubernetes.wait if one is on its way."
            )
        if waited_s > 5:
            self._waiting.tell_once(f"Waiting for a node: {reason}.")

    def look(self, *, was_full: bool = False) -> Any:
        """Raises the pod's fault, if it has one."""
        found = self._api.pod(self.name)
        if fault := status.fault_of(found, was_full=was_full):
            raise fault
        self.latest = found
        return found

    @property
    def node(self) -> str:
        return str(self.latest["spec"]["nodeName"])

    def shell(self, container: str, use: str = "") -> Shell:
        """One for each container and `use`. Raises ConnectionError."""
        with self._connecting:
            if self.closed.is_set():
                raise ConnectionError
            if (shell := self._shells.get(container + use)) is None or shell.broken:
                if shell:
                    shell.close()
                shell = self._shells[container + use] = Shell(self._api.exec(self.name, container, ["bash"]))
            return shell

    def _beat(self) -> None:
        container = self._manifest["spec"]["containers"][0]["name"]
        for beat in itertools.count():
            if self.closed.wait(_BEAT_S):
                return
            with suppress(ConnectionError, MachineError):  # whoever uses the pod finds out why
                self.shell(container, "beat").run(f"echo {beat} >{EXCHANGE}/beat", _BEAT_S)
            for shell in list(self._shells.values()):
                shell.keep_open()

    def close(self) -> None:
        """A pod that cannot be deleted now ends by itself, and the next run removes it."""
        self.closed.set()
        # The node ends a deleted pod in its own time, and the next trial should not meet this one's TaskManager.
        for container in self._manifest["spec"]["containers"]:
            with suppress(KeyError, ConnectionError):
                self._shells[container["name"]].run("kill -KILL -1", _KILL_S)
        for shell in list(self._shells.values()):
            shell.close()
        with suppress(MachineError):
            self._api.delete_pod(self.name, _CLEAN_UP_S)


def writing(name: str, text: str) -> str:
    """The script that replaces a file of the exchange folder in one step."""
    return f"printf %s {shlex.quote(text)} >{EXCHANGE}/draft && mv -f {EXCHANGE}/draft {EXCHANGE}/{name} && echo"


def remove_ended_pods(api: Api) -> int:
    """Those that a killed tuner left. A pod that still runs may be another tuner's."""
    ended = [each for each in api.find(PODS, ROLE) if status.has_ended(each)]
    for pod in ended:
        api.delete_pod(pod["metadata"]["name"], _CLEAN_UP_S)
    return len(ended)
