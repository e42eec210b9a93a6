"""Every result says what ran, and a stand-in's result is never advice for the user's job."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient

from objectives.measurement import Measurement, OperatorLoad
from objectives.workloads import InputNotes
from objectives.workloads.builtin import Shape, deduplication
from search_spaces.container import Container
from tests.tuner.worlds import SEARCH, filter_helps
from tuner.experiment import load_experiment
from tuner.experiment.stand_in import is_stand_in
from tuner.records.what_ran import Subject, what_ran
from tuner.report.page import report_html
from tuner.report.text import summary_markdown
from tuner.result.conclusion import Result

GIB = 1 << 30
SECRET = "open-sesame-7"
JOIN = OperatorLoad(name="Join[4] <b>", records_in=64_000, records_out=31_000, state_bytes=300 << 20)
BUILT = {"operators": [JOIN], "built_state_bytes": GIB // 2, "built_state_note": "The TTL keeps only an hour."}
ASSUMED = "The lookup's delay was not measured."
DEPLOYMENT = Path(__file__).parents[2] / "experiments/own-job/deployment.yaml"
OLD_INIT = "  # A stand-in. For advice on your own job, replace it with `sql:`, `jar:` or `pyflink:` and a path.\n"
INCREMENTAL = "execution.checkpointing.incremental: true"


def world(options, runner):
    return filter_helps()(options, runner) | BUILT


@pytest.fixture
def script(tmp_path, monkeypatch):
    """An experiment on a script, which is not planned."""
    notes = InputNotes(("The table orders is generated in place of kafka.",), (ASSUMED,))
    workload = replace(deduplication(Shape(1_000_000)), notes=notes)
    monkeypatch.setattr("tuner.experiment.load_workload", lambda *_: workload)
    (tmp_path / "job.yaml").write_text(
        f"name: job\ncontainer: {{image: 'shop/flink:2.2'}}\n{SEARCH}\nworkload: {{sql: sql/paid.sql, rate: 1000,"
        f" state: 1g, variables: {{BROKER: {SECRET}}}, tables: {{orders: {{sample: orders.jsonl}}}}}}"
    )
    return "job.yaml"


LINES = [
    "Job: The SQL script sql/paid.sql.",
    "Image: shop/flink:2.2",
    "Size: 2 GiB, 2 CPUs, 1 slot.",
    "Data: Learnt from samples (orders.jsonl for orders). Any other table is generated.",
    "State: 1 GiB was asked for, and 512 MiB was reached (uncompressed). The TTL keeps only an hour.",
    "Replaced: The table orders is generated in place of kafka.",
    f"Assumed: {ASSUMED}",
]


@pytest.fixture
def told(monkeypatch):
    """What the webhook gets."""
    bodies = []

    def post(_, **given):
        bodies.append(json.loads(json.dumps(given["json"])))
        return SimpleNamespace(status_code=200, text="")

    monkeypatch.setenv("FLINK_TUNER_WEBHOOK", "http://127.0.0.1:1/hook")
    monkeypatch.setattr("tuner.fleet.webhook.requests.post", post)
    return bodies


def forget_what_ran(tmp_path):
    """Leaves the study as the first release stored it."""
    url = f"sqlite:///{tmp_path}/home/studies.db"
    (name,) = (each for each in optuna.get_all_study_names(url) if each.startswith("job/"))
    study = optuna.load_study(study_name=name, storage=url)
    study.set_user_attr("context", {k: v for k, v in study.user_attrs["context"].items() if k != "subject"})


def test_every_view_of_a_study_says_what_ran(cli, script, scripted, told, tmp_path):
    scripted(world=world)
    result = cli("run", script, "--scheduled", "--trials", 5, "--json").json
    assert result["verdict"] == "change" and result["ran"]["subject"]["assumed"] == [ASSUMED]
    assert result["recommended"]["reruns"] and result["recommended"]["operators"] == [JOIN.model_dump()]
    assert result["baseline"].items() >= (BUILT | {"operators": [JOIN.model_dump()]}).items()

    report, shown = Path(result["report"]), cli("show", "job").out
    assert f"Report: {report}\n" in shown and told[0]["ran"] == result["ran"]
    for text in (shown, report.with_name("summary.md").read_text(), told[0]["text"]):
        assert [line for line in LINES if line not in text] == []
    page = report.read_text().replace("&#39;", "'")
    assert [line for line in LINES if "<th>{}</th><td>{}</td>".format(*line.split(": ", 1)) not in page] == []
    assert "<td>Join[4] &lt;b&gt;</td><td>64,000</td><td>31,000</td><td>300 MiB</td>" in page

    client = MlflowClient(f"sqlite:///{tmp_path}/home/mlflow.db")
    parent = client.get_run(result["mlflow_run_id"])
    tags = {f"ran.{heading.lower()}": text for heading, text in (line.split(": ", 1) for line in LINES)}
    assert parent.data.tags.items() >= (tags | {"stand_in": "false"}).items()
    (child,) = client.search_runs([parent.info.experiment_id], "tags.trial = '0'")
    assert (child.data.tags["operator.0"], child.data.tags["built_state_note"]) == (
        JOIN.name,
        BUILT["built_state_note"],
    )
    assert child.data.metrics["measured.operator.0.records_out"] == 31_000
    assert child.data.metrics["measured.built_state_bytes"] == GIB // 2
    files = (file for file in (tmp_path / "home").rglob("*") if file.is_file())
    assert [file for file in files if SECRET.encode() in file.read_bytes()] == []


def test_a_trial_says_what_ran(cli, script, scripted):
    scripted(world=world)
    out = cli("trial", script).out
    assert [line for line in LINES if line not in out] == [] and SECRET not in out
    assert "Join[4] <b> 64,000 31,000 300 MiB" in " ".join(out.split())
    (m,) = cli("trial", script, "--json").json
    assert (m["ran"]["subject"]["name"], m["ran"]["state_reached_bytes"]) == ("sql/paid.sql", GIB // 2)


def test_a_jar_is_named_without_its_arguments_and_its_missed_state_is_explained(cli, scripted, no_mlflow, tmp_path):
    (tmp_path / "e.yaml").write_text(f"name: job\nworkload: {{jar: 'local:///a.jar', state: 1g, args: [{SECRET}]}}")
    scripted({"built_state_bytes": GIB // 10})
    done = cli("run", "e.yaml", "--trials", 1)
    assert "Job: The jar local:///a.jar." in done.out and "Data: From the job's own source." in done.out
    assert "102 MiB was reached" in done.out and "Lengthen workload.prefill" in done.out
    assert "Image: flink-tuner/flink:" in done.out and "Report:" not in done.out
    assert SECRET not in done.out + done.err and SECRET.encode() not in (tmp_path / "home/studies.db").read_bytes()


def test_a_prediction_reaches_no_state(cli, job_file):
    out = cli("trial", job_file("runner: surrogate")).out
    assert "and none was built." in out and "Image: None: a model predicted" in out


@given(st.integers(1, 1 << 40), st.integers(0, 300), st.sampled_from(["builtin", "sql", "jar"]), st.booleans())
def test_a_state_that_is_missed_by_over_a_fifth_is_explained(hundredth, percent, kind, savepoint):
    own = kind == "jar"
    subject = Subject(
        kind=kind,
        name="x",
        data="own_source" if own else "generated",
        savepoint=own and savepoint,
        state_asked_bytes=100 * hundredth,
    )
    m = Measurement(source="measured", outcome="ok", options={}, built_state_bytes=percent * hundredth)
    note = what_ran(subject, "docker", Container(GIB, 1, 1), [m]).state_note
    if 80 <= percent <= 120:
        assert note is None
    else:
        steps = ("savepoint of that size",) * 2 if subject.savepoint else ("Lengthen", "Shorten")
        assert (steps if own else ("Raise", "Lower"))[percent > 100] in note


def test_an_earlier_study_says_that_it_was_not_recorded(cli, job_file, scripted, no_mlflow, tmp_path):
    scripted()
    cli("run", job_file(), "--trials", 1)
    forget_what_ran(tmp_path)
    result = Result.model_validate(cli("show", "job", "--json").json)
    for text in (cli("show", "job").out, summary_markdown(result), report_html(result)):
        assert "Not recorded: an earlier version" in text and "2 GiB, 2 CPUs, 1 slot" in text
    assert "Job: The built-in workload window-aggregate." in cli("run", job_file(), "--trials", 1).out


@pytest.mark.parametrize(
    ("text", "stands_in"),
    [
        ("workload: deduplication", False),
        (f"workload: deduplication\nflink: {{{INCREMENTAL}}}", False),
        ("workload: {builtin: deduplication, stand_in: true}", True),
        ("workload: deduplication\nflink: config.yaml", True),
        ("workload: {builtin: deduplication, stand_in: false}\nflink: deployment.yaml", True),
        (f"workload:\n{OLD_INIT}  builtin: interval-join\nflink:\n  {INCREMENTAL}", True),
        (f"workload:\n{OLD_INIT}  jar: local:///a.jar\nflink: config.yaml", False),
    ],
)
def test_which_experiments_stand_in(experiment, tmp_path, text, stands_in):
    shutil.copy(DEPLOYMENT, tmp_path)
    (tmp_path / "config.yaml").write_text(INCREMENTAL)
    assert is_stand_in(experiment(f"name: job\n{text}")) == stands_in


def test_none_of_the_projects_own_experiments_on_built_in_workloads_stands_in():
    files = [file for file in DEPLOYMENT.parents[1].glob("*.yaml") if "builtin" in file.read_text()]
    assert len(files) > 5 and not any(is_stand_in(load_experiment(file)) for file in files)


def test_a_stand_in_is_called_one_and_costs_no_reruns(cli, job_file, scripted, told, no_mlflow, tmp_path):
    (tmp_path / "config.yaml").write_text(INCREMENTAL)
    path, runners = job_file(f"{SEARCH}\nflink: config.yaml", confirm="true"), scripted(world=world)
    done = cli("run", path, "--trials", 5, "--confirm", "--scheduled", "--json")
    assert (done.json["verdict"], len(runners[0].asked), told) == ("unconfirmed", 5, [])
    assert done.json["headline"].startswith("A stand-in ran (the built-in window-aggregate), not your job")
    assert "only stands in for your job" in done.err and "Reruns and a soak" not in done.err

    # It is complete as it is, so the next night only checks for drift.
    assert "No drift." in cli("run", path, "--trials", 5, "--scheduled").err
    (status,) = cli("status", "--json").json
    assert (status["verdict"], status["gain"], status["finished"], status["failure"]) == (
        "unconfirmed",
        None,
        True,
        None,
    )
    assert status["stand_in"] and "unconfirmed (stand-in)" in cli("status").out
    assert "A stand-in for job at" in cli("trial", path).out


def test_advice_that_was_confirmed_on_a_stand_in_is_withdrawn(cli, job_file, scripted, told, tmp_path, monkeypatch):
    scripted(world=world)
    path = job_file(SEARCH, confirm="true")
    run_id = cli("run", path, "--trials", 5, "--json").json["mlflow_run_id"]
    client = MlflowClient(f"sqlite:///{tmp_path}/home/mlflow.db")
    assert client.get_run(run_id).data.tags.items() >= {"verdict": "change", "recommendation": "stands"}.items()

    forget_what_ran(tmp_path)
    path.write_text(path.read_text().replace("rate:", "stand_in: true, rate:"))
    assert "No drift." in cli("run", path, "--trials", 5, "--scheduled").err
    shown, (status,) = cli("show", "job", "--json").json, cli("status", "--json").json
    assert shown["verdict"] == shown["confirmation"]["verdict"] == status["verdict"] == "unconfirmed"
    assert status["gain"] is None and "A stand-in for job</h1>" in Path(shown["report"]).read_text()
    tags = {"verdict": "unconfirmed", "recommendation": "withdrawn", "stand_in": "true"}
    assert client.get_run(run_id).data.tags.items() >= tags.items()
    assert "withdrawn" in client.get_experiment_by_name("job").tags["mlflow.note.content"]
    assert [each["event"] for each in told] == ["failure"] and "A stand-in ran" in told[0]["text"]

    # Nor is it in the job's history, so a later finalist does not have to beat it.
    path.write_text(path.read_text().replace("stand_in: true, rate: 1000", "rate: 900"))
    monkeypatch.setattr("tuner.study.mirror.Mirror._write", lambda *_, **__: None)
    assert cli("run", path, "--trials", 5, "--json").json["confirmation"]["standing"] is None
