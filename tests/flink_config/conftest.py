import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
VERSIONS = ["2.x", *(["1.20"] if os.environ.get("FLINK_1_20_HOME") else [])]


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def sample(tmp_path):
    """A copy of a sample file, free to be edited."""
    return lambda name: Path(shutil.copy(HERE / "samples" / name, tmp_path))


class Flink:
    """Flink's own code, in one JVM."""

    def __init__(self, version, home, process, folders):
        self.version, self.home, self.process, self.folders = version, home, process, folders

    def folder(self, text, name="config.yaml"):
        folder = self.folders.mktemp("conf")
        (folder / name).write_bytes(text.encode())
        return folder

    def ask(self, folder):
        print(folder, file=self.process.stdin, flush=True)
        return json.loads(next(line for line in self.process.stdout if line.startswith("{")))

    def given(self, options):
        return self.ask(self.folder(json.dumps(options)))


@pytest.fixture(scope="session", params=VERSIONS)
def flink(request, tmp_path_factory):
    """The installed Flink, and Flink 1.20 too if FLINK_1_20_HOME names one."""
    installed = Path(importlib.util.find_spec("pyflink").origin).parent
    home = installed if request.param == "2.x" else Path(os.environ["FLINK_1_20_HOME"])
    classes = f"{home}/lib/*:{home}/bin/bash-java-utils.jar"
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        classes,
        str(HERE / "FlinkOracle.java"),
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Flink(request.param, home, process, tmp_path_factory)
