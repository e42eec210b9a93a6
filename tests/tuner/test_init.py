import json
import socket
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from flink_config import keys
from flink_config.errors import BlockedError, InputError
from flink_config.files import read_config
from flink_config.memory import split_memory
from flink_config.sizes import GIB
from objectives.errors import MachineError
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.endings import explain_exit
from objectives.real.launch.staging import stage
from search_spaces.container import Container
from tuner.experiment import load_experiment
from tuner.experiment.document import Document
from tuner.live.template import _text

SAMPLES = Path(__file__).parent.parent / "flink_config/samples"
BIG = """
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata: {name: "big: job"}
spec:
  image: "my/flink:1.20 # x"
  flinkConfiguration: {taskmanager.numberOfTaskSlots: "8", state.backend: rocksdb}
  taskManager: {resource: {memory: 32g, cpu: 8}}
  job:
    jarURI: local:///opt/flink/usrlib/big.jar
    entryClass: com.example.Big
    args: ["--topic", "a: [b", "--db.password", "open sesame", "--api-key=opensesame2"]
    parallelism: 32
"""


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setattr("tuner.live.fitting.this_machine", lambda: (16 * GIB, 4))
    monkeypatch.setattr("tuner.live.advice.load_experiment", lambda _: None)  # it would start Flink's planner


@pytest.mark.parametrize(
    "name", ["flink-conf.yaml", "config.yaml", "flinkdeployment.yaml", "configmap.yaml", "compose.yaml", "values.yaml"]
)
def test_every_kind_of_file_gives_an_experiment_at_its_real_size(cli, name):
    made, config = (
        load_experiment(Path(cli("init", SAMPLES / name, "--json").json["file"])),
        read_config(SAMPLES / name),
    )
    assert (made.job.container.memory_bytes, made.job.container.slots) == (config.limit_bytes, config.slots)
    assert split_memory(made.job.baseline) == split_memory(config.options)


def test_a_script_is_both_settings_and_workload(cli):
    spec = Document(Path(cli("init", SAMPLES / "job.sql", "--json").json["file"])).spec
    assert Path(spec.workload.sql).resolve() == Path(spec.flink).resolve() == (SAMPLES / "job.sql").resolve()


def test_a_taskmanager_that_does_not_fit_keeps_its_size(cli, tmp_path):
    (tmp_path / "big.yaml").write_text(BIG)
    done = cli("init", "big.yaml", "--rate", "400_000", "--state", "400g")
    path = tmp_path / "big-job.experiment.yaml"
    made = load_experiment(path)

    assert "flink-tuner run big-job.experiment.yaml --runner kubernetes" in done.out and "scaled_from" in done.out
    assert made.job.container == made.baseline.production == Container(32 * GIB, 8, 8, "my/flink:1.20 # x")
    # A quarter of the job is on one TaskManager.
    assert (made.rate, made.spec.workload.state) == (100_000, 100 * GIB)
    assert made.job.workload.main_class == "com.example.Big"
    assert made.job.workload.args[:4] == ("--topic", "a: [b", "--db.password", "open sesame")
    assert "sesame" not in path.read_text()


@pytest.mark.parametrize(("gib", "cpus", "fits"), [(6, 2, True), (5, 2, False), (64, 1, False)])
def test_the_machine_changes_the_next_step_and_not_the_file(cli, tmp_path, monkeypatch, gib, cpus, fits):
    path = deployment(tmp_path)
    cli("init", path, "--rate", 100, "-o", "roomy.yaml")
    monkeypatch.setattr("tuner.live.fitting.this_machine", lambda: (gib * GIB, cpus))
    assert ("--runner kubernetes" in cli("init", path, "--rate", 100, "-o", "e.yaml").out) != fits
    assert (tmp_path / "e.yaml").read_text() == (tmp_path / "roomy.yaml").read_text()
    assert cli("init", path, "--json").json["fits"] == fits


def test_nothing_is_overwritten(cli, tmp_path):
    (tmp_path / "mine.yaml").write_text("mine")
    cli("init", SAMPLES / "config.yaml", "-o", "mine.yaml").refused(2, "File exists", "--output")
    assert (tmp_path / "mine.yaml").read_text() == "mine"


def test_an_address_that_does_not_answer_is_shown_without_its_password(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli("init", f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}")
    done.refused(3, "does not answer")
    assert "hunter2" not in done.err


def test_each_slot_gets_one_subtasks_load_and_a_guess_is_called_one(cli, tmp_path):
    (tmp_path / "config.yaml").write_text("taskmanager: {numberOfTaskSlots: 4, memory.process.size: 4g}")
    done = cli("init", "config.yaml", "--rate", 1000, "--parallelism", 2, "-o", "e.yaml")
    assert load_experiment(tmp_path / "e.yaml").rate == 1000 and "cpus. Correct the guess" in done.out


def test_the_experiment_follows_a_deployment_that_changes(cli, tmp_path):
    small = BIG.replace("32g", "4g").replace("8", "2")
    (tmp_path / "job.yaml").write_text(small)
    cli("init", "job.yaml", "-o", "e.yaml")
    (tmp_path / "job.yaml").write_text(small.replace("4g", "6g").replace('"2"', '"3"').replace("# x", "y"))
    made = load_experiment(tmp_path / "e.yaml")
    assert made.job.container == made.baseline.production == Container(6 * GIB, 2, 3, "my/flink:1.20 y")
    assert made.spec.budget.time is None


def deployment(folder, settings=(), memory="4g", **job):
    spec = {
        "flinkConfiguration": {keys.BACKEND: "rocksdb", **dict(settings)},
        "taskManager": {"resource": {"memory": memory, "cpu": 2}},
        "job": {"jarURI": "local:///opt/flink/usrlib/rides.jar", **job},
    }
    resource = {"apiVersion": "v1", "kind": "FlinkDeployment", "metadata": {"name": "rides"}, "spec": spec}
    (folder / "rides.yaml").write_text(json.dumps(resource, indent=2))
    return folder / "rides.yaml"


def made_by(done):
    return load_experiment(Path(done.json["file"]))


def test_idle_slots_stay_idle_and_keep_their_memory(cli, tmp_path):
    done = cli("init", deployment(tmp_path, {keys.SLOTS: "4"}, parallelism=1), "--rate", 600, "--state", "3g", "--json")
    made = made_by(done)
    assert (made.rate, made.spec.workload.state) == (600, 3 * GIB)
    assert (made.job.container.slots, made.job.container.subtasks) == (4, 1)
    assert made.job.container == made.baseline.production
    assert "3 of the TaskManager's 4 slots are idle" in done.json["notes"][0]


def test_the_autoscaler_makes_the_files_parallelism_worthless(cli, tmp_path):
    path = deployment(tmp_path, {"job.autoscaler.enabled": "true", keys.SLOTS: "2"}, parallelism=1)
    cli("init", path, "--rate", 4800).refused(2, "autoscaler", "--parallelism")
    assert made_by(cli("init", path, "--json", "-o", "unsized.yaml")).job.container.subtasks == 2
    assert made_by(cli("init", path, "--rate", 4800, "--parallelism", 24, "--json")).rate == 400


def test_overrides_of_vertices_beat_the_jobs_parallelism(cli, tmp_path):
    path = deployment(tmp_path, {keys.PARALLELISM_OVERRIDES: "4f0a:3,90bc:12"}, parallelism=1)
    done = cli("init", path, "--rate", 1200, "--json")
    assert made_by(done).rate == 100 and "single vertices" in done.json["notes"][0]


@pytest.mark.parametrize(
    ("mode", "stated", "interval"),
    [("last-state", {}, "5 min"), ("last-state", {keys.INTERVAL: "20s"}, "20s"), ("savepoint", {}, None)],
)
def test_the_operators_checkpoint_interval(cli, tmp_path, mode, stated, interval):
    done = cli("init", deployment(tmp_path, stated, upgradeMode=mode), "--json")
    assert made_by(done).job.baseline.get(keys.INTERVAL) == interval
    assert any("the operator sets 5 min" in note for note in done.json["notes"]) == (interval == "5 min")


def test_one_of_several_session_jobs(cli):
    cli("init", SAMPLES / "session.yaml").refused(2, "(fares, tips)", "--resource")
    made = made_by(cli("init", SAMPLES / "session.yaml", "--resource", "tips", "--jar", __file__, "--json"))
    assert (made.spec.name, made.job.workload.args) == ("tips", ("--currency", "NOK"))
    assert made.job.baseline[keys.WRITE_BUFFER_COUNT] == "5"


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("rides/conf/config.yaml", "rides"),
        ("fares/deploy/k8s/prod/flink-config.yaml", "fares"),
        ("jobs/tips.yaml", "tips"),
    ],
)
def test_a_job_is_not_named_after_a_folder_that_every_job_has(cli, path, name):
    Path(path).parent.mkdir(parents=True)
    Path(path).write_text("taskmanager.memory.process.size: 2g")
    assert cli("init", path, "--json").json["name"] == name


ARGUMENTS = [
    *("-k", "Orchid1", "--login", "jdbc:db2:thin:ann/Orchid2@host:50000", "--hook=https://chat.test/T1/Orchid3"),
    *("--dsn", "amqp://ann:Orchid4%2FOrchid5@broker/x", "--password", "--orchid"),
]


def test_arguments_reach_the_job_and_no_file(cli, tmp_path, scripted, no_mlflow):
    scripted()
    done = cli("init", deployment(tmp_path, args=ARGUMENTS), "--rate", 100, "--json")
    assert list(made_by(done).job.workload.args) == ARGUMENTS
    ran = cli("run", done.json["file"], "--trials", 2, "--no-confirm", "--json")
    assert len(ran.json["trials"]) == 2
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file() and file.name != "rides.yaml"]
    assert b"orchid" not in b"".join([*written, (done.out + ran.out + ran.err).encode()]).lower()

    deployment(tmp_path, args=["--topic", "other"])
    assert made_by(done).job.workload.args == ("--topic", "other")


def test_arguments_give_the_same_digest_wherever_they_are_written(experiment, tmp_path):
    start = "name: x\nworkload: {jar: 'local:///rides.jar', "
    path = deployment(tmp_path, args=["--topic", "rides"])
    assert experiment(start + f"args_from: {path}}}").job == experiment(start + "args: [--topic, rides]}").job
    with pytest.raises(InputError, match="args_from: give args or args_from, not both"):
        experiment(start + f"args_from: {path}, args: []}}")
    with pytest.raises(InputError, match="args_from: this file has no spec"):
        experiment(start + f"args_from: {SAMPLES / 'config.yaml'}}}")


@pytest.mark.parametrize("quoted", [*ARGUMENTS, "ann/Orchid2", "Orchid3", "Orchid4/Orchid5"])
def test_an_error_of_flink_shows_no_argument_nor_a_part_of_one(cli, tmp_path, monkeypatch, quoted):
    monkeypatch.setattr("objectives.real.launch.staging.helper_jar", lambda: Path(__file__))
    workload = made_by(cli("init", deployment(tmp_path, args=ARGUMENTS), "--json")).job.workload
    secrets = stage(workload, ExchangeFolder(tmp_path / "exchange"), "/exchange").secrets
    message = str(explain_exit(f"java.lang.IllegalArgumentException: --dsn cannot be <{quoted}>", secrets))
    assert "IllegalArgumentException: --dsn cannot be" in message and "orchid" not in message.lower()


def test_a_stand_in_is_called_one(cli, tmp_path):
    path = deployment(tmp_path, jarURI="https://ann:Orchid@jars.test/rides.jar")
    text, done = cli("init", path, "-o", "e.yaml").out, cli("init", path, "--json")
    assert done.json["stand_in"] in text and "Orchid" not in text and made_by(done).spec.workload.stand_in
    for words in ("is a stand-in", "cannot reach the job's jar at its https:// address", "--jar"):
        assert words in text
    assert "does not give the job's code" in cli("init", SAMPLES / "config.yaml", "-o", "f.yaml").out
    own = cli("init", path, "--jar", __file__, "--json", "-o", "g.yaml").json
    assert (own["workload"], own["stand_in"]) == ("jar", None)


@pytest.fixture
def with_script(cli, tmp_path):
    script = "-- ${OLD}\nINSERT INTO a SELECT * FROM b WHERE city = '${CITY}' AND fare > ${LEAST} AND tip > ${LEAST};"
    (tmp_path / "rides.sql").write_text(script)
    return lambda *more: cli("init", SAMPLES / "config.yaml", "--sql", "rides.sql", *more)


def test_placeholders_are_listed_and_filled_by_flags_only(with_script, tmp_path, monkeypatch):
    monkeypatch.setenv("LEAST", "Orchid")
    done = with_script("--variable", "CITY=Troms\u00f8: a=b # c")
    path = tmp_path / "rides.experiment.yaml"
    assert Document(path).spec.workload.variables == {"CITY": "Troms\u00f8: a=b # c"}
    text = path.read_text()
    assert text.count("# LEAST:") == 1 and "Orchid" not in text and "OLD" not in text and "# CITY" not in text
    assert done.out.index("flink-tuner plan rides.experiment.yaml") < done.out.index("flink-tuner run")
    assert Document(Path(with_script("--json", "-o", "e.yaml").json["file"])).spec.workload.variables == {}


def test_a_variable_that_is_not_one_is_refused(with_script, cli):
    done = with_script("--variable", "Orchid")
    done.refused(2, "--variable", "NAME=VALUE")
    assert "Orchid" not in done.err
    with_script("--variable", "A=1", "--variable", "A=2").refused(2, "given twice")
    cli("init", SAMPLES / "config.yaml", "--variable", "A=1").refused(2, "--sql")


@given(st.text())
def test_any_text_is_written_so_that_yaml_reads_it_back(text):
    assert YAML(typ="base", pure=True).load(f"key: {_text(text)}") == {"key": text}


@pytest.mark.parametrize(
    ("error", "blockers", "note"),
    [
        (BlockedError([InputError("one", file="a.sql", line=2), InputError("two")]), ["a.sql:2: one", "two"], None),
        (InputError("one", file="a.sql"), ["a.sql: one"], None),
        (MachineError("No Java."), [], "The script was not checked. No Java."),
    ],
)
def test_blockers_are_reported_together_once_the_file_is_written(with_script, monkeypatch, error, blockers, note):
    def load(path):
        assert path.is_file()
        raise error

    monkeypatch.setattr("tuner.live.advice.load_experiment", load)
    done, text = with_script("--json"), with_script("-o", "e.yaml")
    assert (done.code, text.code, done.json["blockers"]) == (0, 0, blockers)
    assert all(f"  {blocker}\n" in text.out for blocker in blockers)
    assert note is None or (note in done.json["notes"] and note in text.out)
