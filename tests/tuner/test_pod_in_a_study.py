"""A pod's way from a FlinkDeployment to a trial and a study."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from flink_config import keys
from flink_config.errors import InputError
from flink_config.pod import Pod, Volume
from flink_config.sizes import GIB
from objectives.measurement import ContainerSize
from objectives.real.launch.harness_options import cluster_options
from objectives.request import TrialRequest
from tests.flink_config.test_pod import G1, TERMS, TOOL, deployment, env, main, nested
from tuner.records.fingerprint import set_up, study_name

JOB = "name: job\nworkload: {builtin: window-aggregate, rate: 1000}\n"


@pytest.fixture
def made(experiment, tmp_path):
    def make(spec=None, **more):
        (tmp_path / "deployment.yaml").write_text(deployment(spec, **more))
        return experiment(JOB + "flink: deployment.yaml")

    return make


def on_volume(**source):
    return main(volumeMounts=[{"name": "v", "mountPath": "/tmp"}]) | {"volumes": [{"name": "v", **source}]}


def test_trials_run_the_collector_that_a_variable_selects_at_any_size(made):
    assert made().job.collector == "Serial"
    job = made(env(JAVA_TOOL_OPTIONS=G1)).job
    small = job.in_container(ContainerSize(memory_bytes=GIB, cpus=1), job.baseline)
    assert small.pod.environment == {TOOL: G1}
    flags = cluster_options(small, job.baseline, Mock(addresses={}))["env.java.opts.taskmanager"]
    assert G1 in flags and "Serial" not in flags


def test_a_named_collector_stays_where_the_jvm_would_pick_another(made):
    job = made(env(JAVA_TOOL_OPTIONS="-XX:+UseSerialGC")).job
    assert job.in_container(ContainerSize(memory_bytes=8 * GIB, cpus=4), job.baseline).collector == "Serial"


def test_the_notes_name_only_what_is_left_out(made):
    options = {keys.TASK_MANAGER_ENV + TOOL: f"{G1} -Dkey=Orchid", keys.TASK_MANAGER_ENV + "TZ": "UTC"}
    experiment = made(options=options | {keys.NODE_SELECTOR: "disk:ssd"})
    inherited, variable = experiment.baseline.notes
    assert inherited == f"Trials did not inherit: {keys.TASK_MANAGER_ENV}TZ." and f"a part of {TOOL}" in variable
    assert "Orchid" not in TrialRequest(experiment.job, experiment.job.baseline, 1).to_json() + repr(experiment)


def test_options_in_the_experiment_give_a_pod(experiment):
    assert experiment(JOB + f"flink: {{{keys.NODE_SELECTOR}: 'a:b'}}").job.pod == Pod(node_selector={"a": "b"})
    with pytest.raises(InputError, match=r"experiment\.yaml:3: .*node-selector"):
        experiment(JOB + f"flink: {{{keys.NODE_SELECTOR}: a}}")


def test_a_request_carries_the_pod(made):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    spec = env(MALLOC_ARENA_MAX="2") | nested(TERMS, [term]) | {"tolerations": [{"key": "a", "tolerationSeconds": 5}]}
    job = made(spec, options={keys.NODE_SELECTOR: "a:1", keys.PULL_SECRETS: "b"}).job
    job = replace(job, pod=replace(job.pod, volume=Volume("claim", GIB, "fast"), user=9999))
    assert (
        job.pod.node_terms and TrialRequest.from_json(TrialRequest(job, job.baseline, 1).to_json()).job.pod == job.pod
    )


@pytest.mark.parametrize(
    ("spec", "drift"),
    [
        (env(DISABLE_JEMALLOC="true"), ["image"]),
        (on_volume(emptyDir={"medium": "Memory"}), ["limit"]),
        (on_volume(emptyDir={}), []),
        (env(TZ="UTC") | {"nodeSelector": {"a": "b"}, "imagePullSecrets": [{"name": "c"}]}, []),
    ],
)
def test_only_what_changes_the_memory_is_another_study(made, spec, drift):
    before, after = made(), made(spec)
    assert [part for part, now in set_up(after, "id").items() if set_up(before, "id")[part] != now] == drift
    assert (study_name(before, "docker", "id") != study_name(after, "docker", "id")) == bool(drift)
