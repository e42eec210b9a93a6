"""The commands that start no Flink on this machine need nothing that macOS lacks."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# In a process of its own, so that what the modules do as they are imported counts too.
SCRIPT = """
import os, signal, socket, sys
import psutil

LINUX_ONLY = {
    os: "sched_getaffinity sched_setaffinity sysconf pidfd_open memfd_create posix_fadvise fdatasync pipe2 O_TMPFILE",
    signal: "SIGPWR SIGRTMIN sigwaitinfo sigtimedwait",
    socket: "TCP_KEEPIDLE TCP_USER_TIMEOUT",
    psutil.Process: "cpu_affinity io_counters memory_maps rlimit",
}
for owner, names in LINUX_ONLY.items():
    for name in names.split():
        if name in vars(owner):
            delattr(owner, name)


def hide(path):
    '''Libraries have their own ways on each system, so only our own code is kept out.'''
    if str(path).startswith(("/proc/", "/sys/")):
        frame = sys._getframe(2)
        while (package := frame.f_globals["__name__"].partition(".")[0]) in sys.stdlib_module_names:
            frame = frame.f_back
        if package in ("tuner", "objectives", "search_spaces", "flink_config"):
            raise FileNotFoundError(2, "No such file or directory", path)


real_stat = os.stat
os.stat = lambda path, **more: hide(path) or real_stat(path, **more)
sys.addaudithook(lambda event, given: event in ("open", "os.listdir", "os.scandir") and hide(given[0]))

from unittest.mock import MagicMock
import tuner.study.mirror, tuner.study.runners
from tests.tuner.conftest import ScriptedRunner
from tuner.cli import main

tuner.study.runners.make_runner = lambda *_, **__: ScriptedRunner()
tuner.study.mirror.Tracker = MagicMock(return_value=MagicMock(run_id=None))
for command in sys.argv[1:]:
    sys.argv = ["flink-tuner", *command.split()]
    try:
        main()
    except SystemExit as ended:
        print("EXIT", ended.code)
"""


def test_check_init_plan_and_a_run_elsewhere(tmp_path):
    (tmp_path / "config.yaml").write_text("taskmanager.memory.process.size: 2g\nstate.backend.type: rocksdb")
    (tmp_path / "job.jar").write_text("not run")
    commands = [
        "check config.yaml",
        "init config.yaml --jar job.jar --rate 100 -o e.yaml",
        "plan e.yaml",
        "run e.yaml --trials 2 --no-confirm",
    ]
    places = {"PYTHONPATH": ROOT, "FLINK_TUNER_HOME": tmp_path / "home", "FLINK_TUNER_MACHINE_LOCK": tmp_path / "lock"}
    environment = os.environ | {name: str(path) for name, path in places.items()}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *commands], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    ends = [line for line in done.stdout.splitlines() if line.startswith("EXIT")]
    assert ends == ["EXIT 0"] * len(commands), done.stderr
