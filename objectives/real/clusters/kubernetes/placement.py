"""Gives one worker's trials their pods: all on like nodes, and both sides of a pair on the same."""

import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from flink_config.sizes import human_size
from objectives.errors import MachineError, NoRoomBeside, TrialFaultError
from objectives.real.clusters.kubernetes import status
from objectives.real.clusters.kubernetes.api import Api
from objectives.real.clusters.kubernetes.isolation import await_state_pod, require_isolation
from objectives.real.clusters.kubernetes.keeper import Keeper, StatePod
from objectives.real.clusters.kubernetes.live_pod import LivePod, NoNode, Waiting
from objectives.real.clusters.kubernetes.manifests import JOBMANAGER, Image, Nodes, Order, trial_pod
from objectives.real.clusters.kubernetes.node import read_hardware


@dataclass
class Likeness:
    """What the first pod of a run found, and every later one has to find. Its workers share it."""

    hardware: str | None = None
    image_ids: dict[str, str] = field(default_factory=dict)
    unlike_nodes: set[str] = field(default_factory=set)

    def difference(self, hardware: str, image: str, image_id: str) -> str | None:
        self.hardware = self.hardware or hardware
        if hardware != self.hardware:
            return f"is of another kind ({hardware})"
        return f"has another image named {image}" if self.image_ids.setdefault(image, image_id) != image_id else None


class Placement:
    def __init__(self, api: Api, keeper: Keeper, likeness: Likeness, waiting: Waiting) -> None:
        self.api, self.keeper, self.likeness, self.waiting = api, keeper, likeness, waiting
        self._worker = uuid.uuid4().hex[:12]
        self._pods: list[LivePod] = []
        self.node: str | None = None  # of its latest trial
        self._staying = self._bound = False
        self.fits_two = True  # until a second pod has found no room

    @contextmanager
    def one_node(self) -> Iterator[None]:
        """The first pod may go anywhere, and the others follow it."""
        self._staying = True
        try:
            yield
        finally:
            self._staying = self._bound = False

    def open(self, order: Order) -> tuple[LivePod, StatePod]:
        """A running pod in which nothing of the user's has run yet, and the state pod that it can reach."""
        while True:
            state = self.keeper.current()
            nodes = Nodes(self.node if self._bound else None, self.node, sorted(self.likeness.unlike_nodes))
            pod = LivePod(self.api, trial_pod(order, nodes, state.pod.latest, self._worker), self.waiting)
            self._pods.append(pod)
            try:
                pod.create(beside=len(self._pods) > 1)
                _require_size(pod, order)
                if self._is_alike(pod, order.image):
                    await_state_pod(pod.shell(JOBMANAGER), state, self.waiting)
                    if order.must_be_cut_off:
                        labels = pod.latest["metadata"]["labels"]
                        require_isolation(self.api, pod.shell(JOBMANAGER), labels, state, self.waiting)
                    self.node, self._bound = pod.node, self._staying
                    return pod, state
            except BaseException as error:
                self.close(pod)
                self.fits_two &= not isinstance(error, NoRoomBeside)
                if isinstance(error, ConnectionError):
                    raise TrialFaultError("The connection to its pod broke.") from error
                if isinstance(error, NoNode) and self._bound:
                    raise TrialFaultError(f"The node {self.node} no longer takes the pair's second side.") from error
                raise
            self.close(pod)

    def _is_alike(self, pod: LivePod, image: Image) -> bool:
        hardware = read_hardware(pod.shell(JOBMANAGER))
        if difference := self.likeness.difference(hardware, image.name, status.image_id(pod.latest)):
            if self._bound:
                raise TrialFaultError(f"The node {pod.node} {difference} than before.")
            self.likeness.unlike_nodes.add(pod.node)
            self.waiting.on_notice(
                f"The node {pod.node} {difference}, so trials stay off it."
                " Name one instance type in kubernetes.node_selector to avoid that."
            )
        return difference is None

    def close(self, pod: LivePod) -> None:
        pod.close()
        self._pods.remove(pod)

    def call_off(self) -> None:
        """From any thread. The worker's trial breaks, and it gets no other pod."""
        self.waiting.called_off.set()
        for pod in list(self._pods):
            pod.close()


def _require_size(pod: LivePod, order: Order) -> None:
    """Some clusters round a container's limits up. Its headroom would then be that of another size."""
    memory_bytes, cpus = status.admitted_size(pod.latest)
    pairs = ((memory_bytes, order.size.memory_bytes), (cpus, order.size.cpus))
    if order.is_timed and not all(math.isclose(*pair, rel_tol=0.01) for pair in pairs):
        raise MachineError(
            f"The cluster gave the TaskManager {human_size(memory_bytes)} and {cpus:g} CPUs in place of"
            f" {human_size(order.size.memory_bytes)} and {order.size.cpus:g}. Use a namespace that leaves limits alone."
        )
