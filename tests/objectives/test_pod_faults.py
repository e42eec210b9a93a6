"""A pod's connection breaks, stalls or deceives, with a mock in place of the cluster."""

import threading
import time
from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from flink_config.errors import InputError
from flink_config.pod import Pod
from flink_config.sizes import GIB
from objectives.errors import MachineError, TrialFaultError
from objectives.real.clusters.kubernetes import isolation, placement, trial_pod
from objectives.real.clusters.kubernetes.live_pod import NoNode
from objectives.real.clusters.kubernetes.manifests import Image, Order
from objectives.real.clusters.kubernetes.node import NodeClock
from objectives.real.clusters.kubernetes.shell import Silence
from search_spaces.container import Container


@pytest.fixture
def pod(monkeypatch):
    monkeypatch.setattr(trial_pod, "_STATUS_LAG_S", 0)
    live = Mock(closed=threading.Event(), **{"look.return_value": {"status": {}}})
    yield trial_pod.TrialPod(live, GIB)
    live.closed.set()


@pytest.mark.parametrize(("error", "spoilt"), [(ConnectionError, True), (Silence, False)])
def test_only_a_silent_taskmanager_may_be_starving(pod, error, spoilt):
    pod.live.shell().run.side_effect = [error, b"", b""]
    with pytest.raises(TrialFaultError):
        pod.usage()
    if spoilt:
        with pytest.raises(TrialFaultError, match="connection"):
            pod.check()
    else:
        pod.check()


def test_a_stall_spoils_a_trial_but_not_a_build(pod, monkeypatch):
    monkeypatch.setattr(trial_pod, "_LONGEST_STALL_S", 0.01)
    pod.live.shell().run.side_effect = lambda _: time.sleep(0.02) or b"1"
    assert trial_pod.PodExchange(pod, NodeClock(0, 0), is_timed=False).read("probe") == b"1"
    for call in (lambda: trial_pod.PodExchange(pod, NodeClock(0, 0), is_timed=True).read("probe"), pod.check):
        with pytest.raises(TrialFaultError, match="to answer"):
            call()


@pytest.mark.parametrize(
    ("codes", "error"),
    [("124 0 1 0 124 0", None), ("124 0 0", InputError), ("124 124", TrialFaultError), ("127", InputError)],
)
def test_one_failed_probe_proves_no_isolation(codes, error, monkeypatch):
    monkeypatch.setattr(isolation, "_TO_CLOSE_S", 0)
    answers = iter(codes.split())
    shell = Mock(run=lambda _: f"{next(answers)}\n".encode())
    with pytest.raises(error) if error else nullcontext():
        isolation.require_isolation(Mock(find=lambda _: []), shell, {}, Mock(refusal=None), Mock())
    assert next(answers, None) is None


@pytest.fixture
def placed(monkeypatch):
    """`placed(*nodes)` is a placement whose pods land on these nodes, and the list of what each pod was allowed."""

    def make(*nodes, memory="4Gi"):
        coming, asked = iter(nodes), []

        def new_pod(_api, allowed, _waiting):
            asked.append(allowed)
            latest = {
                "spec": {
                    "containers": [{"name": "taskmanager", "resources": {"limits": {"memory": memory, "cpu": "2"}}}]
                }
            }
            node = next(coming)
            return Mock(
                node=node, latest=latest, shell=lambda _: node, create=Mock(side_effect=None if node else NoNode)
            )

        monkeypatch.setattr(placement, "LivePod", new_pod)
        monkeypatch.setattr(placement, "trial_pod", lambda _order, allowed, *_: allowed)
        monkeypatch.setattr(placement, "read_hardware", lambda node: node.partition("-")[0])
        monkeypatch.setattr(placement, "await_state_pod", Mock())
        monkeypatch.setattr(placement.status, "image_id", lambda _: "1")
        worker = placement.Placement(Mock(), Mock(), placement.Likeness(), Mock())
        order = Order(Image("flink", may_pull=True), Pod(), Container(4 * GIB, 2, 1))
        return worker, lambda: worker.close(worker.open(order)[0]), asked

    return make


def test_an_unlike_node_is_left_and_a_pair_stays_on_one(placed):
    worker, trial, asked = placed("fast-1", "slow-1", "fast-2", "fast-2", None, "fast-1")
    trial()
    with worker.one_node():
        trial()
        trial()
        with pytest.raises(TrialFaultError, match="second side"):
            trial()
    trial()
    assert [each.only for each in asked] == [None, None, None, "fast-2", "fast-2", None]
    assert [each.avoided for each in asked[1:3]] == [[], ["slow-1"]]


def test_a_size_that_the_cluster_has_changed_is_refused(placed):
    with pytest.raises(MachineError, match="5 GiB and 2 CPUs in place of 4 GiB"):
        placed("fast-1", memory="5Gi")[1]()
