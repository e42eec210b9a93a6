import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


# No test may reach a server that the developer's own shell names.
for variable in ("MLFLOW_TRACKING_URI", "FLINK_TUNER_STORAGE", "FLINK_TUNER_WEBHOOK"):
    os.environ.pop(variable, None)
os.environ["KUBECONFIG"] = "/absent/kubeconfig"


class Finished:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def refused(self, code, *words):
        """It ended with one line that holds these words."""
        assert (self.code, self.out) == (code, ""), self.err
        assert self.err.count("\n") == 1 and self.err.startswith("error: "), self.err
        for word in words:
            assert word in self.err


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command in this process, in an empty folder with a store of its own."""
    from tuner.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setenv("FLINK_TUNER_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("FLINK_TUNER_MACHINE_LOCK", str(tmp_path / "machine"))

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["flink-tuner", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Finished(ended.value.code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def real_home(tmp_path_factory):
    """One store for all real trials, so that each state is built once."""
    kept = os.environ.get("FLINK_TUNER_TEST_HOME")
    return Path(kept) if kept else tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def command(real_home):
    """Runs the installed command as a process."""

    def run(*arguments, cwd=None, wait=True, **environment):
        process = subprocess.Popen(
            [Path(sys.executable).with_name("flink-tuner"), *map(str, arguments)],
            cwd=cwd,
            env=os.environ | {"FLINK_TUNER_HOME": str(real_home), "MLFLOW_TRACKING_URI": ""} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        if not wait:
            return process
        out, err = process.communicate(timeout=3000)
        return Finished(process.returncode, out, err)

    return run


@pytest.fixture(scope="session")
def engine():
    from objectives.engine import connect

    return connect()


@pytest.fixture(scope="session")
def image(engine, command):
    """`image(...)` is the tag of an image that `flink-tuner image ...` builds. It is built if it is missing."""
    from objectives.image import default_tag

    def built(flink_home=None, python=False):
        tag = default_tag(flink_home, python=python)
        if not engine.images.list(tag):
            options = [*(["--flink-home", flink_home] if flink_home else []), *["--python"] * python]
            assert command("image", "--json", *options).json == {"image": tag}
        return tag

    return built


@pytest.fixture(scope="session")
def flink_1_20():
    if not os.environ.get("FLINK_1_20_HOME"):
        pytest.skip("FLINK_1_20_HOME names no Flink 1.20")
    return Path(os.environ["FLINK_1_20_HOME"])


@pytest.fixture
def experiment(tmp_path):
    """Loads an experiment from its text."""
    from tuner.experiment import load_experiment

    def load(text):
        path = tmp_path / "experiment.yaml"
        path.write_bytes(text.encode())
        return load_experiment(path)

    return load
