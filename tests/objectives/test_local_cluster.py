"""The local runner, with a shell script in the place of each of Flink's processes and a folder as the pod's cgroup."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from flink_config.pod import Pod, Volume
from flink_config.sizes import GIB, MIB
from objectives.errors import MachineError
from objectives.real.clusters import cgroup, cores
from objectives.real.clusters.exchange import ExchangeFolder
from objectives.real.clusters.local import LocalCluster
from objectives.real.runners import local_runner
from search_spaces.container import Container
from tests.services import until

V2 = Path(__file__).with_name("cgroup-v2")
LIMITS = Container(memory_bytes=GIB, cpus=1, slots=1)
JOB = "name: small\nworkload: {builtin: interval-join, keys: 20_000, rate: 500}\ncontainer: {memory: 1g, cpus: 1}\n"


@pytest.fixture
def pod_cgroup(tmp_path, monkeypatch):
    folder = shutil.copytree(V2 / "before", tmp_path / "cgroup")
    monkeypatch.setattr(cgroup, "_ROOT", folder)
    cgroup.own_limit_bytes.cache_clear()
    yield folder
    cgroup.own_limit_bytes.cache_clear()


@pytest.fixture
def start(tmp_path, monkeypatch, pod_cgroup):
    monkeypatch.setattr("objectives.real.clusters.local.flink_home", lambda: tmp_path)
    monkeypatch.setattr("objectives.real.clusters.local.find_library", lambda name: f"lib{name}.so.2")

    def started(script="", jobmanager="", limits=LIMITS, pod=None):
        exchange = ExchangeFolder(tmp_path / "exchange")
        exchange.write("jobmanager.sh", f"{jobmanager}\nexec sleep 60")
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/taskmanager.sh").write_text(f"{script}\nexec sleep 60")
        cluster = LocalCluster(exchange, limits, pod)
        cleanup.callback(cluster.close)
        cluster.start([], [])
        return cluster

    with ExitStack() as cleanup:
        yield started


@pytest.mark.parametrize(("disabled", "preload"), [("true", ""), ("false", "libjemalloc.so.2")])
def test_only_the_taskmanager_gets_the_pods_variables(start, disabled, preload):
    pod = Pod({"DISABLE_JEMALLOC": disabled, "MALLOC_ARENA_MAX": "2"})
    tell = 'echo "$MALLOC_ARENA_MAX,$LD_PRELOAD" >'
    cluster = start(tell + "taskmanager", tell + "jobmanager", pod=pod)
    assert until(lambda: cluster.read("taskmanager"), 10) == f"2,{preload}\n"
    assert until(lambda: cluster.read("jobmanager"), 10) == ",libjemalloc.so.2\n"


@pytest.mark.parametrize(("limit_mib", "ending"), [(256, None), (150, "oom_killed")])
def test_the_guard_ends_a_build_before_the_pod_is_full(start, pod_cgroup, limit_mib, ending):
    (pod_cgroup / "memory.max").write_text(f"{limit_mib * MIB}\n")
    cluster = start(limits=None)
    cluster.memory()
    assert cluster.ending() == ending


def test_page_tables_count_on_v1_which_does_not_list_them(pod_cgroup):
    shutil.rmtree(pod_cgroup)
    (pod_cgroup / "memory").mkdir(parents=True)
    (pod_cgroup / "memory/memory.limit_in_bytes").write_text(f"{GIB}\n")
    (pod_cgroup / "memory/memory.stat").write_text("total_rss 0\ntotal_cache 0\n")
    assert GIB - cgroup.reclaimable_room_bytes() >= cgroup.process_bytes(os.getpid(), "VmPTE") > 0


@pytest.mark.parametrize(("victim", "with_a_count"), [("script", "oom_killed"), ("jobmanager", "exited")])
def test_a_kill_is_for_memory_only_if_the_cgroup_counts_it(start, pod_cgroup, victim, with_a_count):
    cluster = start(**{victim: "kill -9 $$"})
    assert until(cluster.ending, 10) == "exited"
    shutil.copy(V2 / "after/memory.events", pod_cgroup)
    assert cluster.ending() == with_a_count


def test_the_taskmanager_is_pinned_to_the_idlest_core(start, monkeypatch):
    *others, last = sorted(os.sched_getaffinity(0))
    readings = [{**dict.fromkeys(others, 900), last: 0}, {**dict.fromkeys(others, 905), last: 30}]
    assert cores._idle_ticks().keys() >= {*others, last}
    monkeypatch.setattr(cores, "_idle_ticks", iter(readings).__next__)
    monkeypatch.setattr("objectives.real.clusters.local.quietest_cores", cores.quietest_cores.__wrapped__)
    assert os.sched_getaffinity(start()._processes[1].pid) == {last}


def test_a_job_is_refused_that_the_pod_cannot_hold_or_that_needs_a_memory_volume(
    experiment, pod_cgroup, tmp_path, monkeypatch
):
    monkeypatch.setattr("objectives.real.runners.require_java", lambda: None)
    job = experiment(JOB).job
    with pytest.raises(MachineError, match="and 256 MiB"):
        local_runner(job, tmp_path, print)
    with pytest.raises(MachineError, match=r"memory volume.*--runner docker"):
        local_runner(replace(job, pod=Pod(volume=Volume("memory"))), tmp_path, print)
