"""What `schedule` prints. test_manifests.py validates the CronJob, and tests/real/test_kubernetes.py runs it."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tuner.experiment.cron import cron_fields

needs_cron = pytest.mark.skipif(not shutil.which("crontab"), reason="cron is not installed")


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("Weekly", "0 0 * * 0"),
        ("@daily", "0 0 * * *"),
        ("30  2 * * FRI-sun", "30 2 * * 0,5,6"),
        ("*/15 1-5,22 1 jan,jul *", "*/15 1-5,22 1 1,7 *"),
        ("0 0 * * 7", "0 0 * * 0"),
    ],
)
def test_schedules_as_people_type_them(typed, read):
    assert cron_fields(typed) == read


@pytest.mark.parametrize("typed", ["0 3 * *", "60 * * * *", "0 0 30 feb *", "5/10 * * * *", "* * * * *; id", "@reboot"])
def test_a_bad_schedule_names_its_line(cli, job_file, typed):
    cli("schedule", job_file(f"schedule: '{typed}'")).refused(2, "job.yaml:3: schedule")


@given(st.lists(st.text("0123456789*/,-sunjan", min_size=1, max_size=4), min_size=5, max_size=5))
def test_a_schedule_is_refused_or_stays_as_it_was_read(fields):
    try:
        read = cron_fields(" ".join(fields))
    except ValueError as error:
        assert "write" in str(error) or "never run" in str(error) or "make one" in str(error)
    else:
        assert cron_fields(read) == read


@needs_cron
def test_cron_takes_the_line_and_runs_it_in_its_bare_environment(cli, tmp_path):
    folder = tmp_path / "it's 100% $(ours)"
    folder.mkdir()
    text = "name: my job\nworkload: deduplication\nrunner: surrogate\nbudget: {trials: 2}\nschedule: 30 2 * * sun"
    (folder / "job.yaml").write_text(text)
    line = cli("schedule", folder / "job.yaml").out
    (tmp_path / "crontab").write_text(line)
    subprocess.run(["crontab", "-n", tmp_path / "crontab"], check=True)

    (tmp_path / "home/env").write_text(
        f"FLINK_TUNER_STORAGE='sqlite:///{tmp_path}/named.db'\nMLFLOW_TRACKING_URI=none:\n"
    )
    when, command = line[:11], line[11:]
    assert when == "30 2 * * 0 " and "%" not in command.replace(r"\%", "")
    bare = {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin", "HOME": "/", "LOGNAME": "nobody"}
    subprocess.run(["/bin/sh", "-c", command.replace(r"\%", "%")], env=bare, cwd="/", check=True)
    assert "Verdict: predicted" in (tmp_path / "home/my job.log").read_text()
    assert cli("status", "--storage", "sqlite:///named.db", "--json").json[0]["trials"] == 2


def test_no_secret_is_printed(cli, job_file, monkeypatch):
    monkeypatch.setenv("FLINK_TUNER_STORAGE", "postgresql://me@db:hunter22/x@db/studies")
    monkeypatch.setenv("FLINK_TUNER_WEBHOOK", "https://hooks.example/hunter22")
    path = job_file(
        "schedule: {cron: daily, webhook: 'https://hooks.example/hunter22'}\nflink: {s3.secret-key: hunter22}"
    )
    cron, pod = cli("schedule", path), cli("schedule", path, "--format", "kubernetes")
    assert cron.code == pod.code == 0 and "hunter22" not in cron.out + cron.err + pod.out + pod.err
    assert "FLINK_TUNER_STORAGE, FLINK_TUNER_WEBHOOK" in cron.err


def test_the_line_carries_a_ca_from_anywhere_and_no_token(cli, job_file, monkeypatch, tmp_path):
    monkeypatch.setenv("FLINK_TUNER_REST_TOKEN", "hunter22")
    monkeypatch.setenv("FLINK_TUNER_REST_CA", "ca.pem")
    cron = cli("schedule", job_file("schedule: daily"))
    assert f"FLINK_TUNER_REST_CA={tmp_path}/ca.pem " in cron.out
    assert "no place for FLINK_TUNER_REST_TOKEN" in cron.err and "hunter22" not in cron.out + cron.err


def test_only_the_images_build_stage_can_compile_pyflink(cli):
    stages = cli("schedule", "--format", "dockerfile").out.split("\nFROM ")[1:]
    compilers = {"gcc", "libc6-dev", "python3-dev"}
    assert [compilers.intersection(stage.split()) for stage in stages] == [set(), compilers, set()]


def test_the_pod_gets_the_jobs_files_where_it_looks_for_them(cli, tmp_path):
    for folder in ("tuning", "k8s"):
        (tmp_path / folder).mkdir()
    (tmp_path / "k8s/config.yaml").write_text("taskmanager.memory.process.size: 4g")
    text = "name: Größe 2\nworkload: deduplication\nflink: ../k8s/config.yaml\nschedule: daily\nbudget: {time: 1h}"
    (tmp_path / "tuning/$(x).yaml").write_text(text)
    printed = cli("schedule", "tuning/$(x).yaml", "--format", "kubernetes").out
    account, role, binding, claim, cron_job = YAML(typ="safe").load_all(printed)
    pod = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    assert [item["path"] for item in pod["volumes"][2]["secret"]["items"]] == ["tuning/$(x).yaml", "k8s/config.yaml"]
    assert (
        pod["containers"][0]["args"][1] == "/job/tuning/$$(x).yaml" and "--from-file=file-1=k8s/config.yaml" in printed
    )
    assert pod["volumes"][0]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]
    assert pod["serviceAccountName"] == account["metadata"]["name"] == binding["subjects"][0]["name"]
    assert {each for rule in role["rules"] for each in rule["resources"]} == {"pods", "pods/exec", "networkpolicies"}
    assert pod["containers"][0]["args"][2:4] == ["--runner", "kubernetes"]


def test_the_cron_job_has_the_files_namespace_and_time_zone(cli, job_file):
    path = job_file("schedule: {cron: daily, time_zone: Europe/Berlin}\nkubernetes: {namespace: tuning}")
    printed = cli("schedule", path, "--format", "kubernetes", "--parallel", 3).out
    objects = list(YAML(typ="safe").load_all(printed))
    assert {each["metadata"]["namespace"] for each in objects} == {"tuning"} and "--namespace=tuning" in printed
    assert objects[-1]["spec"]["timeZone"] == "Europe/Berlin" and "--parallel" in printed
    cli("schedule", path).refused(2, "job.yaml:3: schedule.time_zone")
    cli("schedule", job_file("schedule: {cron: daily, time_zone: Berlin}")).refused(2, "Europe/Berlin")
    cli("schedule", job_file("schedule: daily\nkubernetes: {namespace: ../x}")).refused(
        2, "job.yaml:4: kubernetes.namespace"
    )


def test_what_cannot_be_scheduled(cli, job_file, tmp_path):
    cli("schedule", job_file()).refused(2, "job.yaml:1: schedule", "add this key")
    (tmp_path / "job.jar").touch()
    (tmp_path / "e.yaml").write_text("name: x\nworkload: {jar: job.jar}\nschedule: daily")
    cli("schedule", "e.yaml", "--runner", "local").refused(2, "--no-isolation")
    cli("schedule", "e.yaml", "--format", "kubernetes", "--runner", "local").refused(2, "--runner")
    done = cli("schedule", job_file("schedule: {cron: daily, webhook: hooks.example/hunter22}"))
    done.refused(2, "schedule.webhook", "https://")
    assert "hunter22" not in done.err
