"""What keeps a trial from its pod, with no Flink started."""

import json
import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest

from flink_config.errors import InputError
from flink_config.pod import Pod, Volume
from flink_config.sizes import MIB
from objectives.errors import MachineError, NoRoomBeside, TrialFaultError
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.kubernetes.manifests import JOBMANAGER, PATIENCE_S, STATE_PORT
from objectives.runner import KubernetesTarget
from tests.services import until
from tuner.experiment import load_experiment
from tuner.study.runners import make_runner

pytestmark = pytest.mark.kubernetes


@pytest.fixture
def job(small):
    return load_experiment(small).job


@pytest.fixture
def runner_for(cluster, tmp_path):
    def make(job, **more):
        return closing(make_runner("kubernetes", job, tmp_path, print, target=KubernetesTarget(wait_s=1), **more))

    return make


def pod_of(runner, job, folder):
    """A cluster whose pod runs, and whose Flink has not started."""
    return closing(runner.site_for(job).launcher.new_cluster(ExchangeFolder(folder), job.container))


def test_each_obstacle_is_named_with_its_next_step(job, runner_for, cluster, monkeypatch):
    def refused(job, words):
        with pytest.raises(MachineError, match=words):
            runner_for(job)

    refused(replace(job, container=replace(job.container, cpus=999)), "Insufficient cpu.*kubernetes.wait")
    refused(replace(job, pod=Pod(node_selector={"disk": "nvme"})), "node affinity/selector.*Add such a node")
    absent = replace(job.container, image="flink-tuner/flink:0.0")
    refused(replace(job, container=absent), "cannot get the image flink-tuner/flink:0.0.*container.image")

    monkeypatch.setattr("objectives.real.clusters.kubernetes.live_pod._QUOTA_S", 0)
    cluster.apply("v1", "ResourceQuota", "small", spec={"hard": {"requests.memory": "1Gi"}})
    until(lambda: "used" in cluster.kubectl("get", "resourcequota", "small", "-o", "yaml"))
    refused(job, "exceeded quota: small.*Raise the quota")
    cluster.apply("v1", "LimitRange", "least", spec={"limits": [{"type": "Container", "min": {"cpu": "10m"}}]})
    refused(job, "minimum cpu usage per Container is 10m.*kubernetes.helper_cpus")
    with pytest.raises(MachineError, match=r'namespace "default".*Ask for the Role'):
        make_runner("kubernetes", job, cluster.folder, print, target=KubernetesTarget(namespace="default"))


@pytest.mark.full
def test_an_image_that_cannot_be_pulled(job, runner_for):
    with pytest.raises(MachineError, match=r"cannot get the image.*imagePullSecrets"):
        runner_for(replace(job, container=replace(job.container, image="127.0.0.1:1/flink:2.3")))


def test_a_jar_needs_a_policy_that_is_enforced_and_stands_alone(experiment, runner_for, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("objectives.real.clusters.kubernetes.isolation._TO_CLOSE_S", 0)
    (tmp_path / "job.jar").touch()
    job = experiment("name: x\nworkload: {jar: job.jar}\ncontainer: {memory: 1g, cpus: 1}").job
    with pytest.raises(InputError, match=r"does not enforce NetworkPolicy.*--no-isolation"):
        runner_for(job)
    with runner_for(job, unisolated=True):
        cluster.do("enforce", STATE_PORT)

    with runner_for(job) as runner:
        everywhere = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 9092}]}]}
        cluster.apply("networking.k8s.io/v1", "NetworkPolicy", "kafka", spec=everywhere)
        with pytest.raises(InputError, match="The NetworkPolicy kafka lets its pod out"):
            pod_of(runner, job, tmp_path / "exchange")
    until(lambda: cluster.kubectl("get", "networkpolicies", "-o", "name").count("\n") == 2)


def test_a_pod_is_productions_and_what_crosses_exec_is_whole(job, runner_for, cluster, tmp_path):
    tolerations = ({"key": "flink", "operator": "Exists"},)
    terms = ({"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]},)
    variables = {"MALLOC_CONF": "narenas:2,$(HOME)"}
    pod = Pod(variables, Volume("memory", 64 * MIB), {"kubernetes.io/os": "linux"}, terms, tolerations, ("pull",))
    job = replace(job, pod=pod, container=replace(job.container, cpus=0.5))
    with runner_for(job) as runner, pod_of(runner, job, tmp_path / "exchange") as trial:
        (spec,) = (each["spec"] for each in cluster.pods("trial"))
        size = {"cpu": "500m", "memory": "1Gi"}
        assert spec["containers"][1]["resources"] == {"requests": size, "limits": size}
        assert tolerations[0] in spec["tolerations"] and spec["imagePullSecrets"] == [{"name": "pull"}]
        seen = trial._pod.in_taskmanager("echo $MALLOC_CONF; id -u; stat -f -c %T /var/tmp/local; ls /var/run/secrets")
        assert seen.decode().split() == [variables["MALLOC_CONF"], "9999", "tmpfs"]

        content = bytes(range(256)) * 80_000 + b"\nexit\n"
        (tmp_path / "large").write_bytes(content)
        shell = trial._pod.live.shell(JOBMANAGER)
        shell.upload(tmp_path / "large", "/var/tmp/it's large")
        assert shell.run("cat /var/tmp/it*") == content
        with pytest.raises(TrialFaultError, match="did not reach the pod whole"):
            shell.upload(tmp_path / "large", "/proc/closed")

        # A miniature's lower limit is no use of memory, but leaves no room for page cache.
        before = trial.memory()[0]
        trial.limit_memory(200 * MIB)
        trial._pod.in_taskmanager("dd if=/dev/zero of=/var/tmp/cached bs=1M count=300 oflag=dsync")
        resident, cached = trial.memory()
        assert abs(resident - before) < 8 * MIB and 100 * MIB < cached < 200 * MIB

        assert trial.ending() is None
        trial._pod.in_taskmanager("(head -c 2G /dev/zero | tail)")
        assert (trial.ending(), trial.memory()) == ("oom_killed", None)


def test_an_evicted_pod_is_a_fault_and_lost_state_gets_a_new_pod(job, runner_for, cluster, tmp_path):
    notices = []
    with runner_for(job, on_notice=notices.append) as runner:
        with pod_of(runner, job, tmp_path / "exchange") as trial:
            with pytest.raises(NoRoomBeside):
                pod_of(runner, replace(job, container=replace(job.container, cpus=999)), tmp_path / "exchange")
            name = trial._pod.live.name
            eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
            cluster.kubectl(
                "create", "--raw", f"/api/v1/namespaces/tuning/pods/{name}/eviction", "-f", "-", given=eviction
            )
            for reading in (trial.logs, trial.ending, trial.free_disk_bytes):
                with pytest.raises(TrialFaultError, match="was evicted, as when its node is drained"):
                    reading()
        before = runner.site_for(job).state_folder()
        cluster.kubectl("delete", "pods", "-l", "flink-tuner/role=state", "--force")
        assert runner.site_for(job).state_folder() != before and "built again" in notices[-1]


@pytest.mark.full
def test_two_workers_never_share_a_node(job, runner_for, tmp_path):
    job, order = replace(job, container=replace(job.container, cpus=0.1)), []

    def second_trial(other):
        with pod_of(other, job, tmp_path / "second"):
            order.append("second has started")

    with runner_for(job) as runner, closing(runner.another()) as other:
        thread = threading.Thread(target=second_trial, args=[other])
        with pod_of(runner, job, tmp_path / "first"):
            thread.start()
            time.sleep(8)  # far beyond its wait for a node
            order.append("first has ended")
        thread.join()
    assert order == ["first has ended", "second has started"]


@pytest.mark.full
def test_pods_live_only_while_they_hear_from_the_tuner(job, runner_for, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("objectives.real.clusters.kubernetes.live_pod._BEAT_S", 1)
    monkeypatch.setitem(PATIENCE_S, "trial", 5)
    with runner_for(job) as runner, pod_of(runner, job, tmp_path / "exchange") as trial:
        time.sleep(8)
        assert trial.ending() is None
        trial._pod.live.closed.set()
        until(lambda: cluster.pods("trial")[0]["status"]["phase"] == "Succeeded", 20)
        with runner_for(job):
            assert cluster.pods("trial") == [] and len(cluster.pods("state")) == 2
