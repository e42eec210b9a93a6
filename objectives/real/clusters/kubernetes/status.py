"""Reads a pod's status. An OOM kill of the TaskManager is a result, and any other end of a pod is a fault."""

from typing import Any

from kubernetes.utils import parse_quantity

from objectives.errors import MachineError, TrialFaultError
from objectives.real.clusters.kubernetes.manifests import TASKMANAGER

_USE_QUIETER_NODES = "If it goes on, give trials steadier nodes with kubernetes.node_selector."
_DISRUPTIONS = {
    "PreemptionByScheduler": "was pre-empted by a pod of higher priority",
    "EvictionByEvictionAPI": "was evicted, as when its node is drained",
    "DeletionByTaintManager": "was removed from a node that was lost or tainted",
    "DeletionByPodGC": "has lost its node",
    "TerminationByKubelet": "was evicted by its node",
}
_SIGKILLED = 137
_PULL_STEP = "Check container.image, and the imagePullSecrets of the deployment in this namespace."
_IMAGE_STEPS = {
    "ImagePullBackOff": _PULL_STEP,
    "InvalidImageName": _PULL_STEP,
    "ErrImageNeverPull": "Name production's image as container.image, or load this one into the nodes.",
}


def fault_of(pod: Any, *, was_full: bool = False) -> Exception | None:
    """`pod` is None once it is gone. A MachineError is one that another try would meet again."""
    if pod is None:
        return TrialFaultError("Its pod was deleted. Find what removes pods in this namespace, if it goes on.")
    status, node = pod["status"], pod["spec"].get("nodeName")
    if disruption := _condition(pod, "DisruptionTarget", "True"):
        what = _DISRUPTIONS.get(disruption.get("reason", ""), "was removed")
        return TrialFaultError(f"Its pod {what} ({_said(disruption)}). {_USE_QUIETER_NODES}")
    if "deletionTimestamp" in pod["metadata"]:
        return fault_of(None)
    if status.get("reason"):
        return TrialFaultError(f"The node {node} ended its pod ({_said(status)}). {_USE_QUIETER_NODES}")
    containers = status.get("containerStatuses", ())
    others = (each for each in containers if not _is_killed_taskmanager(each, was_full))
    if fault := next(filter(None, map(_fault_of_container, others)), None):
        return fault
    unready = _condition(pod, "Ready", "False")
    if unready and containers and all(each["ready"] for each in containers) and not unready.get("reason"):
        return TrialFaultError(f"The node {node} was lost. {_USE_QUIETER_NODES}")
    return None


def _fault_of_container(container: Any) -> Exception | None:
    waiting, ended = container["state"].get("waiting", {}), container["state"].get("terminated")
    if step := _IMAGE_STEPS.get(waiting.get("reason", "")):
        return MachineError(f"The node cannot get the image {container['image']} ({_said(waiting)}). {step}")
    failed = waiting if waiting.get("reason", "").startswith(("CreateContainer", "RunContainer")) else None
    if failed := ended if ended and ended.get("reason") in ("StartError", "ContainerCannotRun") else failed:
        return MachineError(
            f"A container did not start ({_said(failed)}). The image needs bash, and must run without root."
        )
    if not ended:
        return None
    if ended["exitCode"] == 0 and ended.get("reason") != "OOMKilled":
        return TrialFaultError("Its pod ended itself, because it had not heard from the tuner. Keep the tuner awake.")
    return TrialFaultError(
        f"Its {container['name']} container ended ({ended.get('reason')}, exit code {ended['exitCode']})."
        f" {_USE_QUIETER_NODES}"
    )


def is_oom_killed(pod: Any, *, was_full: bool = False) -> bool:
    """`was_full` says that the last reading of the TaskManager's cgroup was near its limit."""
    return any(_is_killed_taskmanager(each, was_full) for each in pod["status"].get("containerStatuses", ()))


def _is_killed_taskmanager(container: Any, was_full: bool) -> bool:
    """Exit code 137 alone is any SIGKILL. But containerd misses some OOM kills, and then gives only that."""
    ended = container["state"].get("terminated", {})
    killed = ended.get("reason") == "OOMKilled" or (was_full and ended.get("exitCode") == _SIGKILLED)
    return bool(killed and container["name"] == TASKMANAGER)


def is_ready(pod: Any) -> bool:
    return _condition(pod, "Ready", "True") is not None and "podIP" in pod["status"]


def has_ended(pod: Any) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def why_unscheduled(pod: Any) -> str | None:
    found = _condition(pod, "PodScheduled", "False")
    return _said(found).partition(" preemption:")[0].rstrip(".") if found else None


def image_id(pod: Any) -> str:
    """The digest alone, because runtimes put different names before it."""
    written = _taskmanager(pod["status"]["containerStatuses"])["imageID"]
    return str(written.rpartition("@")[2].rpartition("/")[2])


def admitted_size(pod: Any) -> tuple[int, float]:
    """The TaskManager's memory and CPU limits, which a cluster may have changed."""
    limits = _taskmanager(pod["spec"]["containers"])["resources"].get("limits", {})
    return int(parse_quantity(limits.get("memory", 0))), float(parse_quantity(limits.get("cpu", 0)))


def _taskmanager(containers: Any) -> Any:
    return next(each for each in containers if each["name"] == TASKMANAGER)


def _condition(pod: Any, kind: str, status: str) -> Any:
    return next((c for c in pod["status"].get("conditions", ()) if (c["type"], c["status"]) == (kind, status)), None)


def _said(state: Any) -> str:
    return " ".join((state.get("message") or state.get("reason") or "no reason given").split()).rstrip(".")
