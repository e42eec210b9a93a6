"""The `kubernetes` runner: trials as pods, in the user's image and on their kind of node."""

import math
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from flink_config.errors import InputError
from flink_config.memory import split_memory
from flink_config.pod import Volume
from objectives.errors import MachineError, TrialFaultError
from objectives.image import image_tag, is_built_here
from objectives.job import Job
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.kubernetes.api import Api
from objectives.real.clusters.kubernetes.cluster import KubernetesCluster
from objectives.real.clusters.kubernetes.keeper import Keeper
from objectives.real.clusters.kubernetes.live_pod import Waiting, remove_ended_pods
from objectives.real.clusters.kubernetes.manifests import Image, Order, state_pod
from objectives.real.clusters.kubernetes.placement import Likeness, Placement
from objectives.real.clusters.scratch import owned_folder, sweep
from objectives.real.launch import Launcher
from objectives.real.launch.signals import uninterrupted
from objectives.real.runner import RealRunner
from objectives.real.site import Site
from objectives.real.state.cache import build_memory
from objectives.runner import KubernetesTarget, PhaseListener
from objectives.workloads import ProgramWorkload, has_own_code
from search_spaces.container import Container

_BUILD_ROOM = 1.25  # a build must not be killed, so its limit is so much above its process size


@dataclass(frozen=True)
class _Nodes:
    """A `Site` in a cluster."""

    identity: str
    launcher: Launcher
    placement: Placement
    folder: Path

    def state_folder(self) -> Path:
        return self.folder / self.placement.keeper.current().pod.name

    def require_room(self, wanted: Container) -> None:
        """The scheduler says that."""

    def may_hold(self, memory_bytes: int, disk_bytes: float) -> bool:
        return self.placement.fits_two

    def one_machine(self) -> AbstractContextManager[None]:
        return self.placement.one_node()


@dataclass(frozen=True)
class _Terms:
    """What the workers of a run have in common."""

    folder: Path  # in the scratch folder, for as long as the run lasts
    helper_cpus: float
    unisolated: bool

    def order(self, job: Job) -> Order:
        image = Image(image_tag(job), may_pull=not is_built_here(image_tag(job)))
        cut_off = has_own_code(job.workload) and not self.unisolated
        return Order(image, job.pod, job.container, cut_off, has_dns=self.unisolated, helper_cpus=self.helper_cpus)


class KubernetesRunner(RealRunner):
    def __init__(self, placement: Placement, terms: _Terms, on_phase: PhaseListener, owned: ExitStack) -> None:
        """`owned` is closed with it."""
        super().__init__(self._site_for, on_phase)
        self._placement, self._terms, self._owned = placement, terms, owned
        owned.callback(placement.call_off)

    def _site_for(self, job: Job) -> Site:
        placement, volume, order = self._placement, job.pod.volume, self._terms.order(job)
        if order.image.name not in placement.likeness.image_ids:
            placement.close(placement.open(order)[0])

        def new_cluster(prepared: ExchangeFolder, limits: Container | None) -> KubernetesCluster:
            return KubernetesCluster(placement, replace(order, size=limits) if limits else _build(order, job), prepared)

        identity = placement.likeness.image_ids[order.image.name]
        identity += f" on a volume of class {volume.storage_class or 'default'}" if volume.kind == "claim" else ""
        launcher = Launcher(new_cluster, self._terms.folder.parent, placement.waiting.deadline_s, slow_to_start=True)
        return _Nodes(identity, launcher, placement, self._terms.folder)

    def hardware(self) -> str:
        assert self._placement.likeness.hardware  # the runner is made with a first pod
        return self._placement.likeness.hardware

    def another(self) -> "KubernetesRunner":
        own = self._placement
        waiting = replace(own.waiting, called_off=threading.Event())
        placement = Placement(own.api, own.keeper, own.likeness, waiting)
        return KubernetesRunner(placement, self._terms, lambda _: None, ExitStack())

    def close(self) -> None:
        with uninterrupted():
            self._owned.close()


def _build(order: Order, job: Job) -> Order:
    process_bytes = split_memory(build_memory(job, roomy=True)).process
    size = replace(order.size, memory_bytes=max(order.size.memory_bytes, round(_BUILD_ROOM * process_bytes)))
    volume = Volume() if job.pod.volume.kind == "memory" else job.pod.volume
    return replace(order, size=size, production=replace(job.pod, volume=volume), is_timed=False)


def kubernetes_runner(
    job: Job,
    target: KubernetesTarget,
    home: Path,
    on_phase: PhaseListener,
    on_notice: Callable[[str], None],
    *,
    unisolated: bool,
    deadline_s: float = math.inf,
) -> KubernetesRunner:
    """Starts a pod of the job's size. So rights, quota, image, nodes and isolation fail before anything is stored."""
    image_tag(job)  # a slip in the file is told before a fault of the cluster
    if isinstance(job.workload, ProgramWorkload) and job.workload.network and not unisolated:
        raise InputError(
            "a pod cannot join a Docker network; allow the test systems in a NetworkPolicy, and add --no-isolation",
            key="workload.network",
        )
    api = Api(target.context, target.namespace)
    if remove_ended_pods(api) + sweep(home / "scratch"):
        on_phase("swept")
    owned, waiting = ExitStack(), Waiting(target.wait_s, deadline_s, on_notice)
    terms = _Terms(owned.enter_context(owned_folder(home / "scratch")), target.helper_cpus, unisolated)
    keeper = Keeper(api, lambda: state_pod(terms.order(job)), waiting)
    owned.callback(keeper.close)
    placement = Placement(api, keeper, Likeness(), waiting)
    runner = KubernetesRunner(placement, terms, on_phase, owned)
    try:
        runner.site_for(job)
    except BaseException as error:
        runner.close()
        if isinstance(error, TrialFaultError):
            raise MachineError(f"A first trial could not be started. {error}") from error
        raise
    on_notice(
        f"Trials run in the namespace {api.namespace} (context {api.context}), on {placement.node}"
        f" and nodes like it: {runner.hardware()}."
    )
    return runner
