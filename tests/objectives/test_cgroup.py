"""Reading cgroups of both versions, and the limits that an engine is held to."""

import shutil
import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest

from flink_config.sizes import MIB
from objectives.errors import MachineError
from objectives.real.clusters.cgroup import READ_OWN_CGROUP, Usage, parse_usage
from objectives.real.clusters.docker_limits import (
    engine_settings,
    limit_settings,
    require_limiting_engine,
    require_limits,
)
from search_spaces.container import Container

V2 = Path(__file__).with_name("cgroup-v2")
LIMITS = Container(memory_bytes=256 * MIB, cpus=0.5, slots=1)


def bash(script, folder):
    environment = {"cgroup": str(folder), "PATH": "/usr/bin:/bin"}
    return subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True, check=True)


def usage_in(folder):
    done = bash(READ_OWN_CGROUP, folder)
    assert done.stderr == ""
    return parse_usage(done.stdout)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return folder


def test_v2_accounts_for_all_that_the_kernel_charges():
    before, after = usage_in(V2 / "before"), usage_in(V2 / "after")
    charged = int((V2 / "before/memory.current").read_text())
    assert before.resident_bytes + before.page_cache_bytes == pytest.approx(charged, rel=0.01)
    # anon, shmem, kernel_stack, pagetables and slab_unreclaimable
    assert before.resident_bytes == 120627200 + 16777216 + 212992 + 466944 + 169720
    assert after.resident_bytes < 20 * MIB
    assert (before.oom_kills, after.oom_kills) == (0, 1)
    assert before.cpu_s == pytest.approx(13.439690)


def test_v1(tmp_path):
    files = {
        "memory/memory.stat": "rss 1\ntotal_cache 400\ntotal_rss 900\ntotal_shmem 50",
        "memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2",
        "cpuacct/cpuacct.stat": "user 120\nsystem 30",
    }
    assert usage_in(write(tmp_path, files)) == Usage(950, 350, 2, 1.5)


def test_neither_no_cgroup_nor_the_whole_machines_is_a_containers(tmp_path):
    assert usage_in(tmp_path) is None
    for name in ("memory.stat", "cpu.stat"):
        shutil.copy(V2 / "before" / name, tmp_path)
    assert usage_in(tmp_path) is None


ON_V2 = {"memory.max": 256 * MIB, "cpu.max": "50000 100000"}
ON_V1 = {"memory/memory.limit_in_bytes": 256 * MIB, "cpu/cpu.cfs_quota_us": 50000, "memory/memory.swappiness": 60}


@pytest.mark.parametrize(
    ("files", "swap_kib", "refusal"),
    [
        (ON_V2 | {"memory.swap.max": 0}, 9, None),
        (ON_V2, 0, None),
        (ON_V2, 9, "swapping"),
        (ON_V2 | {"memory.swap.max": "max"}, 9, "swapping"),
        (ON_V2 | {"cpu.max": "max 100000"}, 0, "limit CPUs"),
        ({"memory.max": 256 * MIB}, 0, "limit CPUs"),
        (ON_V2 | {"memory.max": "max"}, 0, "limit memory"),
        (ON_V1 | {"memory/memory.memsw.limit_in_bytes": 256 * MIB}, 9, None),
        (ON_V1 | {"memory/memory.swappiness": 0}, 9, None),
        (ON_V1, 9, "swapping"),
        (ON_V1 | {"cpu/cpu.cfs_quota_us": -1}, 0, "limit CPUs"),
        (ON_V1 | {"memory/memory.limit_in_bytes": 2**63 - 4096}, 0, "limit memory"),
    ],
)
def test_a_limit_that_the_kernel_does_not_have_is_refused(tmp_path, files, swap_kib, refusal):
    write(tmp_path, files | {"meminfo": f"SwapTotal:   {swap_kib} kB"})

    def exec_run(command, **_):
        return Mock(output=bash(command[-1].replace("/proc/", ""), tmp_path).stdout.encode())

    if refusal:
        with pytest.raises(MachineError, match=refusal):
            require_limits(Mock(exec_run=exec_run), LIMITS)
    else:
        require_limits(Mock(exec_run=exec_run), LIMITS)


def test_dockers_word_on_its_limits_is_taken_and_podmans_is_not():
    rootless = {"MemoryLimit": True, "CpuCfsQuota": False}
    with pytest.raises(MachineError, match="delegate the cpu controller"):
        require_limiting_engine(rootless, {"Components": [{"Name": "Engine"}]})
    require_limiting_engine(dict.fromkeys(rootless, False), {"Components": [{"Name": "Podman Engine"}]})


def test_what_is_asked_for_follows_the_engine():
    plain = {"CgroupVersion": "1", "SwapLimit": True, "SecurityOptions": ["name=seccomp,profile=default"]}
    fedora = {"CgroupVersion": "2", "SwapLimit": False, "SecurityOptions": ["name=selinux"]}
    assert engine_settings(plain) == {}
    assert engine_settings(fedora) == {"cgroupns": "private", "security_opt": ["label=disable"]}
    engines = (plain, plain | {"SwapLimit": False}, fedora)
    assert [limit_settings(each, LIMITS).get("mem_swappiness") for each in engines] == [None, 0, None]
