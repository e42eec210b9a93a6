"""A Docker cluster on a real engine, with a shell script in the place of each of Flink's processes."""

import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from docker.models.containers import ContainerCollection

from flink_config.pod import Pod, Volume
from flink_config.sizes import MIB
from objectives.errors import MachineError
from objectives.real.clusters.docker import DockerCluster
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.scratch import EXCHANGE, owned_folder
from search_spaces.container import Container
from tests.services import until

pytestmark = pytest.mark.docker
LIMITS = Container(memory_bytes=64 * MIB, cpus=1, slots=1)
# In one system call. A loop could spend minutes at the limit, reading its own code in again.
TAKE = "dd if=/dev/zero of=/dev/null count=1 bs="


@pytest.fixture
def start(engine, image, tmp_path, monkeypatch):
    """`start(script)` gives a cluster whose TaskManager runs that, and its two containers."""
    create = ContainerCollection.create

    def started(script="exec sleep 60", volume="node", dropped=()):
        containers = []

        def small(*arguments, **settings):
            kept = {key: value for key, value in settings.items() if key not in dropped}
            containers.append(create(*arguments, **{"mem_limit": 100 * MIB, **kept}))
            return containers[-1]

        monkeypatch.setattr(ContainerCollection, "create", small)
        exchange = ExchangeFolder(cleanup.enter_context(owned_folder(tmp_path / "scratch")) / EXCHANGE)
        exchange.write("jobmanager.sh", "exec sleep 60")
        (exchange.folder / "bin").mkdir(mode=0o755)
        exchange.write("bin/taskmanager.sh", f"#!/bin/bash\n{script}")
        (exchange.folder / "bin/taskmanager.sh").chmod(0o755)
        pod = Pod({"FLINK_HOME": DockerCluster.exchange_path, "MALLOC_CONF": "narenas:1"}, Volume(volume))
        cluster = DockerCluster(engine, engine.images.get(image()).id, exchange, LIMITS, pod=pod)
        cleanup.callback(cluster.close)
        assert cluster.start([], [])
        return SimpleNamespace(cluster=cluster, jobmanager=containers[0], taskmanager=containers[1])

    with ExitStack() as cleanup:
        # A failed removal must show, and not be waited out.
        monkeypatch.setattr("objectives.real.clusters.docker._PAUSES_BEFORE_RETRY_S", ())
        yield started
    assert not list(tmp_path.glob("scratch/*"))


def output(container, script):
    return container.exec_run(["bash", "-c", script]).output.decode().strip()


def test_memory_and_cpu_time_are_read_also_around_a_freeze(start):
    cluster = start("{ head -c 30M /dev/zero; sleep 60; } | tail").cluster  # tail keeps a line until it ends
    until(lambda: 30 * MIB < cluster.memory()[0] < 50 * MIB, 30)
    before_s = cluster.cpu_s()
    cluster.freeze(frozen=True)
    asked_s = time.monotonic()
    assert cluster.memory()[0] > 30 * MIB and cluster.ending() is None and time.monotonic() - asked_s < 5
    cluster.freeze(frozen=False)
    until(lambda: cluster.cpu_s() > before_s > 0, 10)
    cluster.freeze(frozen=True)  # as the first side of a pair is when it is removed


@pytest.mark.parametrize(
    ("script", "ending"),
    [(f"{TAKE}200M", "oom_killed"), ("kill -9 $$", "exited"), ("exit 137", "exited"), ("exit 99", "exited")],
)
def test_only_the_kernels_kill_is_an_oom_kill(start, script, ending):
    started = start(script)
    started.taskmanager.wait(timeout=30)
    assert until(started.cluster.ending, 10) == ending
    assert (started.cluster.memory(), started.cluster.cpu_s()) == (None, None)
    started.cluster.freeze(frozen=True)


def test_a_killed_child_is_a_kill_and_a_moved_limit_holds(start):
    started, take = start(), f"{TAKE}35M"
    output(started.taskmanager, take)
    assert started.cluster.memory() and started.cluster.ending() is None
    started.cluster.limit_memory(24 * MIB)
    output(started.taskmanager, take)
    assert started.cluster.memory() and started.cluster.ending() == "oom_killed"


def test_the_pods_variables_and_memory_volume_are_the_taskmanagers(start):
    started = start(volume="memory")
    cluster, folder = started.cluster, started.cluster.rocksdb_path
    both = (started.jobmanager, started.taskmanager)
    assert [output(each, "echo $MALLOC_CONF") for each in both] == ["", "narenas:1"]
    # Flink loads RocksDB's library from there.
    script = f"cd {folder}; head -c 30M /dev/zero >sst; cat /bin/cat >tool; chmod +x tool; echo found | ./tool >LOG"
    assert output(started.taskmanager, script) == ""
    until(lambda: cluster.memory()[0] > 30 * MIB, 10)
    assert cluster.read("LOG") == "found\n"


def test_a_cpu_limit_that_the_engine_drops_is_refused(start):
    with pytest.raises(MachineError, match="cannot limit CPUs"):
        start(dropped=["nano_cpus"])
