"""The pods and network policies that the runner creates, and the rights that this takes."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flink_config.pod import Pod, Volume
from flink_config.sizes import KIB, MIB
from search_spaces.container import Container

Manifest = dict[str, Any]
PODS, POLICIES = "pods", "networkpolicies"
# All that the runner does, as the rules of a Role.
RULES = (
    {"apiGroups": [""], "resources": [PODS], "verbs": ["create", "get", "list", "delete"]},
    {"apiGroups": [""], "resources": [f"{PODS}/exec"], "verbs": ["create", "get"]},
    {"apiGroups": ["networking.k8s.io"], "resources": [POLICIES], "verbs": ["create", "list"]},
)
ROLE, RUN, WORKER = (f"flink-tuner/{name}" for name in ("role", "run", "worker"))
TRIAL, STATE = "trial", "state"
JOBMANAGER, TASKMANAGER = "jobmanager", "taskmanager"
EXCHANGE, WORK, ROCKSDB, BALLAST = "/flink-tuner", "/var/tmp", "/var/tmp/local", "/flink-tuner-ballast"
STATE_PORT, PROBE_PORT = 7001, 7002
OUTAGE_S = 180.0  # the longest that the API server may be away
# How long a pod outlives a silent tuner. The state has to outlast such an outage.
PATIENCE_S = {TRIAL: 60, STATE: round(OUTAGE_S) + 60}
_FLINK_USER = 9999
_LEFT_ALONE = {
    "sidecar.istio.io/inject": "false",
    "linkerd.io/inject": "disabled",
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "karpenter.sh/do-not-disrupt": "true",
}


@dataclass(frozen=True)
class Image:
    name: str
    # One that `flink-tuner image` built is never pulled, because its name is anybody's in a public registry.
    may_pull: bool


@dataclass(frozen=True)
class Order:
    """What a job wants of its pods."""

    image: Image
    production: Pod
    size: Container
    must_be_cut_off: bool = False
    has_dns: bool = False
    is_timed: bool = True  # a build is not
    helper_cpus: float = 0.0  # requested for the JobManager, and for the state pod


@dataclass(frozen=True)
class Nodes:
    """Which nodes a trial may have, among those that production's placement allows."""

    only: str | None = None
    preferred: str | None = None
    avoided: Sequence[str] = ()


def state_pod(order: Order) -> Manifest:
    image, production = order.image, order.production
    mounts = {"exchange": EXCHANGE, "work": WORK}
    container = _container(STATE, STATE, image, _helper_size(order, "256Mi", "256Mi"), mounts, {})
    volumes: list[Manifest] = [{"name": name, "emptyDir": {}} for name in mounts]
    return _pod(STATE, {RUN: uuid.uuid4().hex[:12]}, production, Nodes(), [container], volumes)


def trial_pod(order: Order, nodes: Nodes, keeper: Manifest, worker: str) -> Manifest:
    """`keeper` is the pod that holds the state, as the API server has it. Deleting that deletes the trial too."""
    image, production, size = order.image, order.production, order.size
    mounts = {"exchange": EXCHANGE, "work": WORK, "rocksdb": ROCKSDB}
    limits = {"memory": f"{size.memory_bytes // KIB}Ki", "cpu": _millicores(size.cpus)}
    resources = {"requests": limits, "limits": limits}
    containers = [
        _container(TRIAL, JOBMANAGER, image, _helper_size(order, "768Mi", "1536Mi"), mounts, {}),
        _container(TRIAL, TASKMANAGER, image, resources, mounts | {"ballast": BALLAST}, production.environment),
    ]
    volumes: list[Manifest] = [
        {"name": "exchange", "emptyDir": {}},
        {"name": "work", "emptyDir": {}},
        {"name": "rocksdb", **_volume(production.volume)},
        {"name": "ballast", "emptyDir": {"medium": "Memory"}},
    ]
    pod = _pod(TRIAL, {RUN: keeper["metadata"]["labels"][RUN], WORKER: worker}, production, nodes, containers, volumes)
    pod["metadata"]["ownerReferences"] = [_owner(keeper)]
    others = {
        "matchLabels": {ROLE: TRIAL},
        "matchExpressions": [{"key": WORKER, "operator": "NotIn", "values": [worker]}],
    }
    apart = {"labelSelector": others, "namespaceSelector": {}, "topologyKey": "kubernetes.io/hostname"}
    pod["spec"]["affinity"]["podAntiAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
    if not order.has_dns:  # a lookup then fails at once, and not after the time-out of a dropped packet
        pod["spec"] |= {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["127.0.0.1"]}}
    return pod


def policies(keeper: Manifest) -> list[Manifest]:
    """A trial may reach the state and nothing else.

    The keeper lets it in at the probe's port too. So only the trial's own policy can be what closes that port.
    """
    run = keeper["metadata"]["labels"][RUN]
    pods: dict[str, Manifest] = {
        role: {"podSelector": {"matchLabels": {RUN: run, ROLE: role}}} for role in (TRIAL, STATE)
    }
    allowed: dict[str, Manifest] = {
        TRIAL: {"egress": [{"to": [pods[STATE]], "ports": [{"port": STATE_PORT}]}]},
        STATE: {"ingress": [{"from": [pods[TRIAL]], "ports": [{"port": STATE_PORT}, {"port": PROBE_PORT}]}]},
    }
    of_the_run = {"labels": {RUN: run}, "ownerReferences": [_owner(keeper)]}
    return [
        # The others go with the state pod, which may be a moment before its trials. So this one is never removed.
        _policy({"name": "flink-tuner-trials"}, {"podSelector": {"matchLabels": {ROLE: TRIAL}}}),
        *(_policy({"name": f"flink-tuner-{role}-{run}", **of_the_run}, pods[role] | allowed[role]) for role in allowed),
    ]


def _policy(metadata: Manifest, rules: Manifest) -> Manifest:
    spec = {"policyTypes": ["Ingress", "Egress"], **rules}
    return {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec}


def _helper_size(order: Order, requested: str, limit: str) -> Manifest:
    """By default it asks for no CPU, so that a trial fits every node that production's TaskManager fits."""
    return {
        "requests": {"memory": requested, "cpu": _millicores(order.helper_cpus)},
        "limits": {"memory": limit, "cpu": _millicores(max(2, order.helper_cpus))},
    }


def _millicores(cpus: float) -> str:
    return f"{round(1000 * cpus)}m"


def _owner(pod: Manifest) -> Manifest:
    return {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}


def _volume(volume: Volume) -> Manifest:
    size = f"{volume.size_bytes // MIB}Mi" if volume.size_bytes else None
    if volume.kind == "claim":
        claim: Manifest = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        if volume.storage_class is not None:
            claim["storageClassName"] = volume.storage_class
        return {"ephemeral": {"volumeClaimTemplate": {"spec": claim}}}
    if volume.kind == "memory":
        return {"emptyDir": {"medium": "Memory", **({"sizeLimit": size} if size else {})}}
    return {"emptyDir": {}}


def _container(
    role: str, name: str, image: Image, size: Manifest, mounts: Mapping[str, str], variables: Mapping[str, str]
) -> Manifest:
    script = Path(__file__).with_name("container.sh").read_text("utf-8")
    return {
        "name": name,
        "image": image.name,
        "imagePullPolicy": "IfNotPresent" if image.may_pull else "Never",
        "command": ["bash", "-c", literal(script), "flink-tuner", name, str(PATIENCE_S[role]), EXCHANGE],
        "env": [{"name": key, "value": literal(value)} for key, value in variables.items()],
        "resources": size,
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": volume, "mountPath": path} for volume, path in mounts.items()],
    }


def literal(text: str) -> str:
    """In a command or a variable, Kubernetes would replace $(NAME)."""
    return text.replace("$", "$$")


def restricted(user: int) -> Manifest:
    """A pod's security context at the `restricted` level."""
    ids = dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), user)
    return {"runAsNonRoot": True, **ids, "seccompProfile": {"type": "RuntimeDefault"}}


def _pod(
    role: str,
    labels: Mapping[str, str],
    production: Pod,
    nodes: Nodes,
    containers: list[Manifest],
    volumes: list[Manifest],
) -> Manifest:
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"flink-tuner-{role}-{uuid.uuid4().hex[:12]}",
            "labels": {"app.kubernetes.io/managed-by": "flink-tuner", ROLE: role, **labels},
            "annotations": dict(_LEFT_ALONE),
        },
        "spec": {
            "restartPolicy": "Never",
            # Long enough for the tuner to read why somebody else removes the pod.
            "terminationGracePeriodSeconds": 5,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": restricted(production.user or _FLINK_USER),
            "imagePullSecrets": [{"name": name} for name in production.pull_secrets],
            "nodeSelector": dict(production.node_selector),
            "tolerations": [dict(each) for each in production.tolerations],
            "affinity": {"nodeAffinity": _node_affinity(production, nodes)},
            "containers": containers,
            "volumes": volumes,
        },
    }


def _node_affinity(production: Pod, nodes: Nodes) -> Manifest:
    def named(operator: str, node: str) -> Manifest:
        return {"key": "metadata.name", "operator": operator, "values": [node]}

    own = [named("In", nodes.only)] if nodes.only else [named("NotIn", node) for node in nodes.avoided]
    affinity: Manifest = {}
    if own or production.node_terms:  # a node has to meet one of the terms, and all that this one says
        terms = [
            {**term, "matchFields": [*term.get("matchFields", ()), *own]} for term in production.node_terms or [{}]
        ]
        affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}
    if nodes.preferred:
        preference = {"weight": 100, "preference": {"matchFields": [named("In", nodes.preferred)]}}
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [preference]
    return affinity
