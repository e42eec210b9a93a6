"""Adds to a reading what Kubernetes says of the TaskManagers' pods. It only lists pods."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from kubernetes.utils import parse_quantity

from flink_config.files.pod_template import MAIN_CONTAINER
from flink_config.secrets import redact_text
from objectives.errors import MachineError
from objectives.real.clusters.kubernetes.api import GRANT_THE_ROLE, Api
from objectives.real.clusters.kubernetes.manifests import PODS
from tuner.live.reading import Pod, Reading

_PAGE = 200
# The connection's advice is for trials.
_OWN_ADVICE = {
    ", or use --runner docker": "",
    "as kubernetes.context": "with --context",
    GRANT_THE_ROLE: "Ask for the right to list pods.",
}


class _Lister(Api):
    def pods(self, labels: str) -> Iterator[Any]:
        """A page may be empty although more follow."""
        query = [("labelSelector", labels), ("limit", str(_PAGE))]
        more: list[tuple[str, str]] = []
        while True:
            page = self._request("GET", PODS, "", "list pods", query=[*query, *more], patience_s=15)
            yield from page["items"] or ()
            if not (token := page.get("metadata", {}).get("continue")):
                return
            more = [("continue", token)]


def with_pods(reading: Reading, context: str | None, namespace: str | None) -> Reading:
    try:
        lister = _Lister(context, namespace or reading.options.get("kubernetes.namespace"))
        pods = _pods(lister, reading)
    except MachineError as error:
        why = redact_text(str(error))
        for advice, own in _OWN_ADVICE.items():
            why = why.replace(advice, own)
        return _unseen(reading, f"The pods were not read. {why}")
    except (LookupError, TypeError, ValueError):
        return _unseen(reading, "The pods were not read, because the server does not answer as Kubernetes does.")
    if not pods:
        where = f"the namespace {lister.namespace}"
        return _unseen(reading, f"No pod in {where} is one of the job's TaskManagers. Check --context and --namespace.")
    limits = {pod.taskmanager: pod.limit_bytes for pod in pods}
    taskmanagers = [each.model_copy(update={"limit_bytes": limits.get(each.id)}) for each in reading.taskmanagers]
    return reading.model_copy(update={"pods": pods, "taskmanagers": taskmanagers})


def _unseen(reading: Reading, note: str) -> Reading:
    return reading.model_copy(update={"unseen": [*reading.unseen, note]})


def _pods(lister: _Lister, reading: Reading) -> list[Pod]:
    """Flink and its operator label their pods. Any other is known by its name or its address."""
    cluster = reading.options.get("kubernetes.cluster-id")
    ids = {name: each.id for each in reading.taskmanagers for name in (each.host, each.id) if name}
    found = []
    for pod in lister.pods(f"app={cluster},component=taskmanager" if cluster else ""):
        status = pod.get("status", {})
        # A pod that has ended keeps an address that another may have now, and one on the host's network shares it.
        has_address = status.get("phase") == "Running" and not pod["spec"].get("hostNetwork")
        owner = ids.get(pod["metadata"]["name"]) or (ids.get(status.get("podIP")) if has_address else None)
        if cluster or owner:
            found.append(_pod(pod, owner))
    return found


def _pod(pod: Any, taskmanager: str | None) -> Pod:
    def limit(container: Any, name: str) -> float:
        return float(parse_quantity(container.get("resources", {}).get("limits", {}).get(name, 0)))

    container = max(pod["spec"]["containers"], key=lambda each: (each["name"] == MAIN_CONTAINER, limit(each, "memory")))
    statuses = pod.get("status", {}).get("containerStatuses", ())
    status: Any = next((each for each in statuses if each["name"] == container["name"]), {})
    ended = status.get("state", {}).get("terminated") or status.get("lastState", {}).get("terminated") or {}
    return Pod(
        name=pod["metadata"]["name"],
        taskmanager=taskmanager,
        limit_bytes=round(limit(container, "memory")) or None,
        cpu_limit=limit(container, "cpu") or None,
        restarts=status.get("restartCount", 0),
        ended_for=pod.get("status", {}).get("reason") or ended.get("reason"),
        ended_at_s=datetime.fromisoformat(ended["finishedAt"]).timestamp() if ended.get("finishedAt") else None,
    )
