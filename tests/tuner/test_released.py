"""What release 0.1.0 stored opens whole, resumes and applies. released/README.md describes the files."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

from flink_config.files import read_config
from objectives.surrogate import SurrogateRunner
from objectives.workloads.builtin import Shape, window_aggregate
from tests.tuner.worlds import BLOOM, filter_helps
from tuner.fleet.schedule_state import read_schedule_states
from tuner.records import fingerprint
from tuner.records.context import FORMAT
from tuner.records.fingerprint import current_study, old_set_up, old_written_workload, study_name
from tuner.records.study_record import StudyRecord
from tuner.storage.catalogue import all_jobs
from tuner.storage.client import StorageClient

RELEASED = Path(__file__).with_name("released")
CASES = [json.loads(line) for line in (RELEASED / "fingerprints-0.1.0.jsonl").read_text("utf-8").splitlines()]
IDENTITIES = {"docker": "sha256:1234", "local": "pyflink 2.3.0"}
ORDERS, COUNTER = "orders/docker/6be3c8fd8df7/2", "counter/docker/3bd4f1be2e76"
# A result's words may get better. These are its facts.
FACTS = ("verdict", "rate_eps", "trials", "baseline", "recommended", "pareto", "changes", "removals", "confirmation")


@pytest.fixture
def printed(tmp_path, monkeypatch):
    """Unpacks the home where `cli` looks for it, and gives what 0.1.0 printed of it."""
    with tarfile.open(RELEASED / "home-0.1.0.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    for module in ("tuner.study.worker", "tuner.study.confirming"):
        monkeypatch.setattr(f"{module}.hardware", lambda: "Example CPU, 4 cores, 16 GiB")
    return json.loads((tmp_path / "printed.json").read_text("utf-8"))


@pytest.fixture
def night(cli, printed, scripted, no_mlflow, monkeypatch, tmp_path):
    """One scheduled run, with the live job and the figures as 0.1.0 last saw them."""

    def run(job="orders", live=(6000, 2000), headroom_mib=300):
        world = filter_helps()
        fields = {"capacity_eps": 1e6, "headroom_bytes": headroom_mib << 20}
        runners = scripted(world=lambda *given: world(*given) | fields)
        load = SimpleNamespace(rate_eps=live[0], state_bytes=live[1], taskmanager_share=0.25)
        monkeypatch.setattr("tuner.fleet.growth.from_url", lambda *_: load)
        done = cli("run", f"{job}.yaml", "--scheduled", "--json")
        assert done.code == 0, done.err
        done.trials, done.schedule_state = (
            len(runners[0].asked),
            read_schedule_states(StorageClient(tmp_path / "home", None))[job],
        )
        return done

    return run


def part_of(now, then):
    """`now` without the fields that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict) and not any("." in key for key in now):
        return {key: part_of(now[key], each) for key, each in then.items()}
    if isinstance(now, list) and isinstance(then, list):
        return [part_of(*pair) for pair in zip(now, then, strict=True)]
    return now


def study_names(tmp_path):
    return {each.name for studies in all_jobs(StorageClient(tmp_path / "home", None)).values() for each in studies}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_every_fingerprint_of_the_release_is_recognised(printed, experiment, case):
    made = experiment(f"name: case\n{case['experiment']}")
    for runner, identity in (IDENTITIES | {"surrogate": SurrogateRunner().identity(made.job)}).items():
        name = case["names"][runner]
        assert current_study([StudyRecord(name, {})], made, runner, identity) == name
        assert old_set_up(made, runner, identity) == case["set_up"][runner]
    assert old_written_workload(made.spec) == case["journal"]


def test_an_old_study_is_not_resumed_by_another_set_up(experiment, monkeypatch):
    made = experiment(f"name: case\n{CASES[0]['experiment']}")
    studies = [StudyRecord(CASES[0]["names"]["docker"], {})]
    assert current_study(studies, made, "docker", "sha256:5678") == study_name(made, "docker", "sha256:5678")

    described = fingerprint.describe_workload(made.job.workload)
    monkeypatch.setattr(fingerprint, "describe_workload", lambda _: described | {"newer": None})
    assert current_study(studies, made, "docker", "sha256:1234") == studies[0].name
    monkeypatch.setattr(fingerprint, "describe_workload", lambda _: described | {"newer": "in use"})
    assert current_study(studies, made, "docker", "sha256:1234") == study_name(made, "docker", "sha256:1234")
    assert old_set_up(made, "docker", "sha256:1234").keys() == {"config", "image", "limit", "experiment"}

    with_variables = made.spec.workload.model_copy(update={"variables": {"A": "b"}})
    assert old_written_workload(made.spec.model_copy(update={"workload": with_variables})) is None


def test_it_opens_whole(cli, printed, tmp_path):
    assert part_of(cli("status", "--json").json, printed["status"]) == printed["status"]
    client = MlflowClient(f"sqlite:///{tmp_path}/home/mlflow.db")
    for job, verdict in {"orders": "change", "counter": "change", "totals": "change", "sketch": "predicted"}.items():
        then, now = {key: printed[job][key] for key in FACTS}, cli("show", job, "--json").json
        assert part_of(now, then) == then and now["verdict"] == verdict
        assert verdict in cli("show", job).out
        parent = client.get_run(now["mlflow_run_id"])
        children = client.search_runs([parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'")
        assert (parent.data.tags["verdict"], len(children)) == (verdict, len(now["trials"]))


@pytest.mark.parametrize(("job", "file"), [("orders", "deployment"), ("counter", "config"), ("totals", "config")])
def test_it_applies(cli, printed, tmp_path, job, file):
    path = tmp_path / f"{file}.yaml"
    before = read_config(path).options
    assert cli("apply", job, path, "--write").code == 0
    assert read_config(path).options == before | {BLOOM: "true"}


def test_a_jars_study_resumes_in_the_same_mlflow_run(cli, printed, scripted, tmp_path):
    names, then = study_names(tmp_path), printed["counter"]
    runners = scripted(world=filter_helps())
    now = cli("run", "counter.yaml", "--trials", 7, "--no-confirm", "--json").json
    assert (len(runners[0].asked), len(now["trials"]), study_names(tmp_path)) == (1, 7, names)
    assert part_of(now["trials"][:6], then["trials"]) == then["trials"]
    assert (now["verdict"], now["mlflow_run_id"]) == ("change", then["mlflow_run_id"])
    client = MlflowClient(f"sqlite:///{tmp_path}/home/mlflow.db")
    assert len(client.search_runs([client.get_experiment_by_name("counter").experiment_id])) == 1 + 7
    report = tmp_path / f"home/artifacts/{now['mlflow_run_id']}/artifacts/result.json"
    assert len(json.loads(report.read_text("utf-8"))["trials"]) == 7


def test_a_surrogates_study_resumes(cli, printed, no_mlflow, tmp_path):
    names = study_names(tmp_path)
    assert "which has 3 trials" in cli("run", "sketch.yaml", "--trials", 4).err and study_names(tmp_path) == names


def test_a_trial_takes_the_rate_of_the_old_study(cli, printed, scripted, monkeypatch):
    scripted()
    monkeypatch.setattr("tuner.study.runners.settle_pace", lambda *_: pytest.fail("The rate was measured again."))
    assert cli("trial", "orders.yaml", "--json").json[0]["rate_eps"] == 2207


def test_a_scheduled_run_sees_no_drift_and_keeps_the_growth(night, printed, tmp_path):
    names = study_names(tmp_path)
    for _ in range(2):
        done = night()
        assert (done.trials, done.schedule_state.drift, done.schedule_state.study) == (1, [], ORDERS)
        assert (done.schedule_state.growth.rate, done.schedule_state.growth.state, done.schedule_state.format) == (
            1.5,
            2,
            FORMAT,
        )
    assert done.json["rate_eps"] == printed["orders"]["rate_eps"] and study_names(tmp_path) == names


def test_a_schedule_starts_on_a_study_that_was_run_by_hand(night):
    done = night("counter", headroom_mib=500)
    assert (done.trials, done.schedule_state.drift, done.schedule_state.study) == (1, [], COUNTER)


def test_merged_advice_and_reordered_keys_are_no_drift(night, cli, tmp_path):
    cli("apply", "orders", "deployment.yaml", "--write")
    first = night()
    edit(
        tmp_path / "orders.yaml",
        "preset: core, bloom_filter: [false, true]",
        "bloom_filter: [false, true], preset: core",
    )
    for done in (first, night()):
        assert (done.trials, done.schedule_state.drift, done.schedule_state.merged, done.schedule_state.study) == (
            1,
            [],
            True,
            ORDERS,
        )


def test_real_drift_is_named_alone(night, tmp_path):
    edit(tmp_path / "deployment.yaml", "flink:1.20", "flink:1.20.1")
    done = night()
    assert (done.schedule_state.drift, done.schedule_state.growth.rate) == (
        ["image"],
        1.5,
    ) and done.schedule_state.study != ORDERS


def test_the_generation_after_an_old_one_is_followed(night):
    worse = night("counter", headroom_mib=300)
    assert worse.schedule_state.drift == ["headroom -10%"] and not worse.schedule_state.study.startswith(COUNTER)
    assert night("counter", headroom_mib=300).schedule_state.study == worse.schedule_state.study


def test_a_scripts_study_drifts_once_and_keeps_its_journal(night, monkeypatch):
    planned = replace(window_aggregate(Shape(1000)), digest="of a script")
    monkeypatch.setattr("tuner.experiment.workload.load_sql_workload", lambda *_, **__: planned)
    # A tenth more is no drift, and a state that had been started anew would hold it.
    first, second = (night("totals", live=(4400, 1000), headroom_mib=500) for _ in range(2))
    assert (first.schedule_state.drift, first.schedule_state.load.rate) == (
        ["workload"],
        1000,
    ) and "Starting warm" in first.err
    assert (second.trials, second.schedule_state.drift, second.schedule_state.study) == (
        1,
        [],
        first.schedule_state.study,
    )
