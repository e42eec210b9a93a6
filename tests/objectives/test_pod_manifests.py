"""What a trial's pod takes from production, and what it must not."""

import json

import pytest

from flink_config.pod import Pod, Volume
from flink_config.sizes import GIB
from objectives.real.clusters.kubernetes import manifests
from objectives.real.clusters.kubernetes.manifests import Image, Nodes, Order
from search_spaces.container import Container

IMAGE, SIZE = Image("flink:2", may_pull=True), Container(4 * GIB, 1.5, 2)
KEEPER = manifests.state_pod(Order(IMAGE, Pod(), SIZE))
KEEPER["metadata"]["uid"] = "1"


def spec_of(production, nodes=Nodes()):  # noqa: B008
    return manifests.trial_pod(Order(IMAGE, production, SIZE), nodes, KEEPER, "w")["spec"]


def test_a_trial_has_no_token_and_only_the_taskmanager_has_productions_variables():
    spec = spec_of(Pod({"MALLOC_CONF": "$(x)"}))
    assert spec["automountServiceAccountToken"] is False and "serviceAccountName" not in spec
    assert [each["env"] for each in spec["containers"]] == [[], [{"name": "MALLOC_CONF", "value": "$$(x)"}]]


def test_a_node_of_ours_never_widens_productions_choice():
    zones = tuple({"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]} for zone in "ab")
    affinity = spec_of(Pod(node_terms=zones), Nodes(avoided=["x", "y"]))["affinity"]["nodeAffinity"]
    terms = affinity["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    assert [term["matchExpressions"] for term in terms] == [each["matchExpressions"] for each in zones]
    assert all([field["values"] for field in term["matchFields"]] == [["x"], ["y"]] for term in terms)


def test_a_claimed_volume_is_a_new_one_of_the_same_class():
    (volume,) = (each for each in spec_of(Pod(volume=Volume("claim", GIB, "gp3")))["volumes"] if "ephemeral" in each)
    claim = volume["ephemeral"]["volumeClaimTemplate"]["spec"]
    assert (volume["name"], claim["storageClassName"], claim["resources"]) == (
        "rocksdb",
        "gp3",
        {"requests": {"storage": "1024Mi"}},
    )


def test_only_the_trials_own_policy_closes_the_probes_port():
    always, trial, state = (each["spec"] for each in manifests.policies(KEEPER))
    assert always.keys() == {"podSelector", "policyTypes"}
    assert trial["policyTypes"] == ["Ingress", "Egress"] and "ingress" not in trial
    assert trial["egress"] == [
        {"to": [{"podSelector": state["podSelector"]}], "ports": [{"port": manifests.STATE_PORT}]}
    ]
    (way_in,) = state["ingress"]
    assert (
        way_in["from"] == [{"podSelector": trial["podSelector"]}] and {"port": manifests.PROBE_PORT} in way_in["ports"]
    )
    labels = manifests.trial_pod(Order(IMAGE, Pod(), SIZE), Nodes(), KEEPER, "w")["metadata"]["labels"]
    assert trial["podSelector"]["matchLabels"].items() <= labels.items()


@pytest.mark.parametrize(
    ("kubeconfig", "words"),
    [
        (None, "There is no kubeconfig"),
        ("users: [{token: hunter22", "cannot be used with the context test"),
        ({"contexts": [], "current-context": "other"}, "get-contexts"),
        (
            {
                "contexts": [{"name": "test", "context": {"cluster": "c", "user": "u"}}],
                "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
                "users": [{"name": "u", "user": {"token": "hunter22"}}],
            },
            "cannot be reached in the context test",
        ),
    ],
)
def test_a_cluster_that_cannot_be_used(kubeconfig, words, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    monkeypatch.setattr("objectives.real.clusters.kubernetes.api._OWN_NAMESPACE", tmp_path / "absent")
    if kubeconfig:
        (tmp_path / "kubeconfig").write_text(kubeconfig if isinstance(kubeconfig, str) else json.dumps(kubeconfig))
    (tmp_path / "e.yaml").write_text("name: x\nworkload: deduplication\nkubernetes: {context: test}")
    done = cli("run", "e.yaml", "--runner", "kubernetes")
    done.refused(3, words)
    assert "hunter22" not in done.err
