"""A user's jar and PyFlink script, and what they can reach."""

import json
import socket
import time
import uuid
from pathlib import Path

import pytest
from docker.types import Mount

from flink_config.keys import WRITE_BUFFER_SIZE
from flink_config.sizes import MIB
from objectives.canonical import digest_of
from objectives.real.runners import docker_runner
from objectives.request import TrialRequest

pytestmark = pytest.mark.docker
SECRET = "not-for-any-log"


def experiment_text(workload, image, memory="1g"):
    return json.dumps(
        {
            "name": f"own-{uuid.uuid4().hex[:6]}",
            "workload": workload,
            "container": {"image": image, "memory": memory, "cpus": 2},
            "flink": {
                "state.backend": "rocksdb",
                "state.backend.incremental": True,
                "python.fn-execution.bundle.time": 200,
            },
            "search": {"preset": "core", "managed_fraction": [0.2, 0.3], "write_buffer_size": "32m"},
            "measure": {"warmup": "3s", "window": "6s", "burst": "1s"},
        }
    )


@pytest.fixture
def production(engine, image, jar):
    """A server in a container on a network of its own."""
    network = engine.networks.create(f"flink-tuner-test-{uuid.uuid4().hex[:8]}", internal=True)
    server = engine.containers.run(
        image(),
        ["java", "-cp", "/counter.jar", "Counter$Server"],
        mounts=[Mount("/counter.jar", str(jar()), "bind", read_only=True)],
        network=network.name,
        detach=True,
    )
    try:
        for _ in range(300):
            if b"listening" in server.logs():
                break
            time.sleep(0.1)
        server.reload()
        server.network_name = network.name
        server.address = server.attrs["NetworkSettings"]["Networks"][network.name]["IPAddress"] + ":9092"
        yield server
    finally:
        server.remove(force=True)
        network.remove()


def test_a_study_of_a_jar_on_flink_1_20_reaches_nothing_and_sees_its_override(
    command, image, flink_1_20, jar, production, tmp_path, real_home
):
    tmp_path.chmod(0o777)
    with socket.create_server(("127.0.0.1", 0)) as on_the_host:
        targets = [f"127.0.0.1:{on_the_host.getsockname()[1]}", production.address, str(tmp_path / "touched")]
        workload = {"jar": str(jar(flink_1_20)), "args": ["--host", *targets, "--password", SECRET], "prefill": "2s"}
        (tmp_path / "e.yaml").write_text(experiment_text(workload, image(flink_1_20)))
        done = command("run", tmp_path / "e.yaml", "--trials", 2, "--no-confirm", "--json")
        on_the_host.setblocking(False)
        with pytest.raises(BlockingIOError):
            on_the_host.accept()
    assert production.logs() == b"listening\n" and not (tmp_path / "touched").exists()

    result = done.json
    for m in result["trials"]:
        assert (m["outcome"], m["latency_basis"], m["flink_version"][:4]) == ("ok", "flink_markers", "1.20")
        assert m["rate_eps"] == pytest.approx(500, rel=0.3) and m["capacity_eps"] > m["rate_eps"]
        assert m["overridden"] == {WRITE_BUFFER_SIZE: "7m"}
    assert result["trials"][1]["changes"][WRITE_BUFFER_SIZE] == "32m" and WRITE_BUFFER_SIZE not in result["changes"]
    assert any(f"overrides {WRITE_BUFFER_SIZE}" in note for note in result["notes"])
    stored = [*real_home.glob("*.db"), *(file for file in real_home.glob("artifacts/**/*") if file.is_file())]
    assert [file for file in stored if SECRET.encode() in file.read_bytes()] == []
    assert SECRET not in done.out + done.err


@pytest.mark.full
def test_a_jar_reaches_a_named_network_and_starts_from_a_savepoint_that_it_cannot_change(
    experiment, image, jar, production, real_home, own, tmp_path
):
    workload = {"jar": str(jar()), "args": ["--host", production.address], "prefill": "10s"}
    first = experiment(experiment_text(workload | {"network": production.network_name}, image())).job
    with docker_runner(first, tmp_path, lambda _: None).states(first).state_for(first, {}) as savepoint:
        assert production.logs().count(b"called") == 2  # the JobManager and the TaskManager
    files = sorted(savepoint.folder.iterdir())
    before, writable = digest_of(files), []

    def on_phase(phase):
        if phase == "restore":
            writable.extend(mount["Source"] for mount in own("taskmanager").attrs["Mounts"] if mount["RW"])

    second = experiment(experiment_text({**workload, "prefill": None, "savepoint": str(savepoint.folder)}, image())).job
    runner = docker_runner(second, real_home, on_phase)
    assert runner.run(TrialRequest(second, second.baseline, None)).outcome == "ok"
    # With no prefill of its own, all of this state came from the user's savepoint.
    with runner.states(second).state_for(second, {}) as state:
        assert state.size_bytes >= savepoint.size_bytes > 50_000
    assert sorted(savepoint.folder.iterdir()) == files and digest_of(files) == before
    assert writable and not any("/state/" in source for source in writable)


@pytest.mark.full
def test_a_study_of_a_pyflink_job_counts_its_worker(command, image, tmp_path):
    ballast = 300
    workload = {"pyflink": str(Path(__file__).parent / "jobs/counter.py"), "args": [str(ballast)], "prefill": "3s"}
    (tmp_path / "e.yaml").write_text(experiment_text(workload, image(python=True), "1536m"))
    baseline, other = command("run", tmp_path / "e.yaml", "--trials", 2, "--no-confirm", "--json").json["trials"]

    assert (baseline["outcome"], other["outcome"], baseline["overridden"]) == ("ok", "ok", {})
    total_flink, heap = 1088 * MIB, 416 * MIB
    assert baseline["block_cache_bytes"] == pytest.approx(0.7 * 0.4 * total_flink * 5 / 6, rel=0.001)
    assert baseline["peak_resident_bytes"] > heap + 0.1 * total_flink + (ballast + 150) * MIB
