"""What the kubernetes runner makes of a pod's status, of other people's policies and of a node's files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objectives.errors import MachineError, TrialFaultError
from objectives.hardware import hardware_name
from objectives.real.clusters.kubernetes import status
from objectives.real.clusters.kubernetes.isolation import letting_out
from objectives.real.clusters.kubernetes.manifests import ROLE, RUN
from objectives.real.clusters.kubernetes.node import parse_load
from objectives.real.clusters.kubernetes.placement import Likeness


def pod(taskmanager=None, jobmanager=None, conditions=(), **more):
    def container(name, state):
        return {"name": name, "image": "flink:2", "ready": not state, "state": state or {"running": {}}}

    containers = [container("jobmanager", jobmanager), container("taskmanager", taskmanager)]
    found = {"conditions": list(conditions), "containerStatuses": containers, **more}
    return {"metadata": {}, "spec": {"nodeName": "n1"}, "status": found}


def ended(reason, code):
    return {"terminated": {"reason": reason, "exitCode": code}}


def disrupted(reason):
    return [{"type": "DisruptionTarget", "status": "True", "reason": reason, "message": "why"}]


@pytest.mark.parametrize("code", [137, 0])
def test_only_the_taskmanagers_oom_kill_is_a_result(code):
    unready = [{"type": "Ready", "status": "False", "reason": "ContainersNotReady"}]
    killed = pod(ended("OOMKilled", code), conditions=unready)
    assert status.is_oom_killed(killed) and status.fault_of(killed) is None
    for other in (pod(ended("Error", 137)), pod(jobmanager=ended("OOMKilled", code))):
        assert not status.is_oom_killed(other) and isinstance(status.fault_of(other), TrialFaultError)
    assert status.fault_of(pod()) is None and not status.is_oom_killed(pod())


def test_a_sigkill_is_an_oom_kill_only_at_the_limit():
    killed = pod(ended("Error", 137))
    assert status.is_oom_killed(killed, was_full=True) and status.fault_of(killed, was_full=True) is None
    assert not status.is_oom_killed(pod(ended("Error", 1)), was_full=True)


def test_arm_nodes_differ_by_their_cpu():
    names = {
        hardware_name(f"CPU implementer\t: 0x41\nCPU part\t: {part}\n", "aarch64", 4, 16 << 30)
        for part in ("0xd0c", "0xd40")
    }
    assert names == {"aarch64 0x41 0xd0c, 4 cores, 16 GiB", "aarch64 0x41 0xd40, 4 cores, 16 GiB"}


@pytest.mark.parametrize(
    ("found", "kind", "words"),
    [
        (None, TrialFaultError, "was deleted"),
        (pod(conditions=disrupted("PreemptionByScheduler")), TrialFaultError, "pre-empted"),
        (pod(conditions=disrupted("DeletionByTaintManager")), TrialFaultError, "node that was lost"),
        (
            pod(ended("OOMKilled", 137), conditions=disrupted("TerminationByKubelet")),
            TrialFaultError,
            "by its node (why)",
        ),
        (pod(reason="Evicted", message="low on resource: ephemeral-storage."), TrialFaultError, "ephemeral-storage"),
        (pod(reason="OutOfcpu"), TrialFaultError, "n1 ended its pod (OutOfcpu)"),
        (pod(conditions=[{"type": "Ready", "status": "False"}]), TrialFaultError, "n1 was lost"),
        (pod(ended("Completed", 0)), TrialFaultError, "had not heard from the tuner"),
        (pod({"waiting": {"reason": "ImagePullBackOff"}}), MachineError, "imagePullSecrets"),
        (pod({"waiting": {"reason": "CreateContainerConfigError"}}), MachineError, "without root"),
        (pod(ended("StartError", 128)), MachineError, "needs bash"),
    ],
)
def test_any_other_end_is_a_fault_with_its_cause(found, kind, words):
    fault = status.fault_of(found)
    assert type(fault) is kind and words in str(fault)


@pytest.mark.parametrize("written", ["sha256:ab", "docker://sha256:ab", "docker-pullable://example/flink@sha256:ab"])
def test_an_images_id_is_the_same_under_each_runtime(written):
    assert (
        status.image_id(
            {"status": {"containerStatuses": [{"name": "proxy"}, {"name": "taskmanager", "imageID": written}]}}
        )
        == "sha256:ab"
    )


def test_later_nodes_have_to_be_like_the_first():
    likeness = Likeness()
    assert likeness.difference("fast", "flink", "1") is likeness.difference("fast", "other", "2") is None
    assert "another kind (slow)" in likeness.difference("slow", "flink", "1")
    assert "another image" in likeness.difference("fast", "flink", "2")


@pytest.mark.parametrize(
    ("selector", "selects"),
    [
        ({}, True),
        ({"matchLabels": {"app": "kafka"}}, False),
        ({"matchLabels": {ROLE: "trial"}}, True),
        ({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["kafka"]}]}, True),
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["kafka"]}]}, False),
        ({"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]}, True),
        ({"matchExpressions": [{"key": "app", "operator": "Exists"}]}, False),
    ],
)
def test_another_policy_that_selects_a_trial_may_let_it_out(selector, selects):
    def policy(name, labels=(), **spec):
        rules = {"podSelector": selector, "policyTypes": ["Egress"], "egress": [{}]} | spec
        return {"metadata": {"name": name, "labels": dict(labels)}, "spec": rules}

    policies = [
        policy("open"),
        policy("closed", egress=[]),
        policy("in", policyTypes=["Ingress"]),
        policy("own", {RUN: "1"}),
    ]
    assert letting_out(policies, {RUN: "1", ROLE: "trial"}) == ["open"] * selects


@given(st.lists(st.integers(0, 10**9), min_size=10, max_size=10), st.integers(1, 64), st.integers(0, 10**9))
def test_a_nodes_load(ticks, cores, sectors):
    times = " ".join(map(str, ticks))
    rows = [f"cpu  {times}", *(f"cpu{n} {times}" for n in range(cores)), *[f"  1 2 {sectors} 4 5 6 {sectors} 8"] * 2]
    load = parse_load("\n".join(rows))
    assert load.busy_s == pytest.approx((sum(ticks[:8]) - ticks[3] - ticks[4]) / 100)
    assert load[1:] == (ticks[4] / 100, 4 * 512 * sectors, cores)
