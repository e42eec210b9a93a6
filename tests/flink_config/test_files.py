import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flink_config import keys
from flink_config.errors import InputError
from flink_config.files import Job, read_config, read_configs
from flink_config.lint import review
from flink_config.sizes import GIB, MIB

SAMPLES = {
    "flink-conf.yaml": ("flink-conf", None, None),
    "config.yaml": ("config-yaml", None, None),
    "flinkdeployment.yaml": ("flinkdeployment", 2, "2.1"),
    "configmap.yaml": ("configmap", 2.5, "2.1"),
    "compose.yaml": ("compose", 2, "1.20"),
    "values.yaml": ("helm", 2, "2.0"),
}
SAVED_AS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff# Notepad\r\n" + text.replace("\n", "\r\n"),
    "no-final-newline": str.rstrip,
    "trailing-spaces": lambda text: text.replace("\n", "  \n"),
}
DEPLOYMENT = (
    "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\nmetadata: {name: %s}\nspec:\n  taskManager: %s\n"
)


def changed(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    return path


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_task_manager(sample, write, name, saved_as):
    text = SAVED_AS[saved_as](sample(name).read_text())
    config = read_config(write(name, text))
    result = review(config)
    assert (config.kind, config.cpus, config.flink_version) == SAMPLES[name]
    assert (config.limit_bytes, config.slots, result.split.process) == (3 * GIB, 3, 3 * GIB)
    assert (result.budget.total, result.findings) == (300 * MIB, ())
    assert "thread.num" in text.splitlines()[config.line_of(keys.ROCKSDB + "thread.num") - 1]


def test_a_flinkdeployments_job(sample):
    config = read_config(sample("flinkdeployment.yaml"))
    assert config.job == Job("local:///opt/flink/usrlib/sessions.jar", "example.Sessions", ("--gap", "30"), "savepoint")
    assert (config.parallelism, config.image) == (6, "registry.example/sessions:7.1")
    assert "hunter2" not in repr(config)


@pytest.mark.parametrize(
    ("task_manager", "process", "limit"),
    [
        ("{resource: {memory: 2G}}", "2g", 2 * GIB),
        ("{resource: {memory: 1.5Gi}}", "1536m", 1536 * MIB),
        (
            "{resource: {memory: 1g}, resources: {requests: {memory: 2Gi}, limits: {memory: 3Gi}}}",
            "2g",
            3 * GIB,
        ),
        ("{resources: {limits: {memory: 3Gi}}}", "3g", 3 * GIB),
    ],
)
def test_operator_resources(write, task_manager, process, limit):
    config = read_config(write("job.yaml", DEPLOYMENT % ("a", task_manager)))
    assert (config.options[keys.PROCESS_SIZE], config.limit_bytes, config.cpus) == (process, limit, 1)


def test_several_deployments_are_never_mixed(write):
    path = write("jobs.yaml", "---\n".join(DEPLOYMENT % (n, f"{{resource: {{memory: {n}g}}}}") for n in (2, 4)))
    assert [config.limit_bytes for config in read_configs(path)] == [2 * GIB, 4 * GIB]
    assert read_config(path, "4").limit_bytes == 4 * GIB
    with pytest.raises(InputError, match=r"several configurations \(2, 4\)"):
        read_config(path)


def test_compose_follows_anchors_defaults_and_arguments(write):
    text = """
x-flink: &flink
  mem_limit: ${MEMORY:-2.5g}
  environment: [TASK_MANAGER_NUMBER_OF_TASK_SLOTS=4, "FLINK_PROPERTIES=state.backend: rocksdb"]
services:
  worker:
    <<: *flink
    command: taskmanager -D taskmanager.memory.managed.fraction=0.2
"""
    config = read_config(write("stack.yml", text))
    assert config.limit_bytes == 2560 * MIB
    assert config.options == {
        keys.PROCESS_SIZE: "1728m",
        keys.SLOTS: "4",
        keys.BACKEND: "rocksdb",
        keys.MANAGED_FRACTION: "0.2",
    }


def test_memory_set_on_the_jobmanager_service_does_not_count(sample):
    line = "        state.backend: rocksdb\n"
    config = read_config(changed(sample("compose.yaml"), line, f"{line}        {keys.MANAGED_FRACTION}: 0.1\n"))
    assert keys.MANAGED_FRACTION not in config.options
    assert [(finding.code, finding.line) for finding in config.findings] == [("overridden", 9)]


def test_sql(sample):
    config = read_config(sample("job.sql"))
    assert config.options == {
        keys.BACKEND: "rocksdb",
        "pipeline.name": "Bob's; sessions",
        keys.INCREMENTAL: "true",
        keys.ROCKSDB + "thread.num": "2",
    }
    assert list(config.lines.values()) == [2, 3, 5, 6]


def test_sql_cannot_size_a_task_manager(write):
    config = read_config(write("a.sql", f"SET '{keys.PROCESS_SIZE}' = '2g';\nSET 'a.b' = '1';\nRESET 'a.b';"))
    assert (config.options, [finding.code for finding in config.findings]) == ({}, ["set-too-late"])


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
BAD_FILES = [
    ("config.yaml", "a: 1\nb:\u00a02\nc: 3\n", ":2: not valid YAML; replace the no-break space"),
    ("config.yaml", "```yaml\na: 1\n```\n", ":1: not valid YAML; remove the Markdown fence"),
    ("a.sql", "\n", "is empty"),
    ("config.yaml", 'a: 1\ns3.secret-key: "hunter2\n', ":2: not valid YAML"),
    ("config.yaml", "state:\n\tpassword: hunter2\n", ":2: not valid YAML; replace the tab"),
    ("config.yaml", "password: *hunter2\n", ":1: this alias has no anchor"),
    ("config.yaml", "a: 1\n".encode("utf-16"), "not UTF-8"),
    ("config.yaml", "# nothing\n", "holds no settings"),
    ("config.yaml", "a: 1\n---\nb: 2\n", ":3: Flink reads one YAML document"),
    (
        "config.yaml",
        "taskmanager.memory.process.size: {{ .Values.memory }}\n",
        ":1: this is an unrendered template",
    ),
    (
        "job.yaml",
        "kind: FlinkDeployment\n{{- if .Values.x }}\nspec: {}\n",
        ":2: this is an unrendered template",
    ),
    (
        "flink-conf.yaml",
        "taskmanager.memory.process.size: ${MEMORY}\n",
        "process.size: this is an unrendered template",
    ),
    ("job.yaml", DEPLOYMENT % ("a", "{resource: {memory: lots}}"), ":5: taskManager.resource.memory: 'lots'"),
    ("job.yaml", "apiVersion: v1\nkind: Secret\ndata: {a: hunter2}\n", "holds no FlinkDeployment"),
    ("notes.yaml", "title: hunter2\n", "holds no Flink option"),
    ("compose.yaml", "services: {db: {image: postgres}}\n", "no service runs a TaskManager"),
    ("a.sql", "SELECT 1;\nSET 'password' = 'hunter2;\n", ":2: a quote or comment opens here"),
    ("a.sql", "SET 'password' 'hunter2';", ":1: cannot read this statement"),
    ("config.yaml", BOMB, "more than 100,000 values"),
    ("config.yaml", "a:\n" + "- " * 5000 + "x", "deeper than 50"),
    ("config.yaml", "#" * (MIB + 1), "larger than 1 MiB"),
]


@pytest.mark.parametrize(("name", "text", "message"), BAD_FILES, ids=[case[2] for case in BAD_FILES])
def test_bad_files_get_their_cause_and_no_secret(write, name, text, message):
    path = write(name, text)
    with pytest.raises(InputError, match=re.escape(message)) as error:
        read_config(path)
    assert str(error.value).startswith(str(path))
    assert "hunter2" not in str(error.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_config(tmp_path / "absent.yaml")


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from([*SAMPLES, "job.sql"]),
    st.randoms(use_true_random=True),
    st.sampled_from(
        ["", "\n", ": ", "- ", "[", "{}", "'", "|", "&a ", "*a", "\t", "-", "e999", "#", "\r", "${X}", "~"]
    ),
)
def test_a_damaged_file_is_read_or_refused_without_its_secret(sample, write, name, rng, typo):
    text = sample(name).read_text()
    start = rng.randrange(len(text))
    path = write(name, text[:start] + typo + text[start + rng.choice([0, 0, 1, 4]) :])
    try:
        said = repr([review(config).findings for config in read_configs(path)])
    except InputError as error:
        said = str(error)
    assert "hunter2-hunter2" not in said
