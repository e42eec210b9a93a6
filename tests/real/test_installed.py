"""The package as users get it, and the quick start."""

import grp
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
QUICKSTART = ROOT / "experiments/quickstart.yaml"


def installed(folder, requirement, *pip_options):
    """Runs the command from a new environment that knows nothing of this checkout."""
    venv.create(folder / "env")
    pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install", "--quiet"]
    subprocess.run([*pip, *pip_options, requirement], check=True, cwd=folder)

    def run(*arguments, home):
        environment = {"PATH": os.environ["PATH"], "FLINK_TUNER_HOME": str(home)}
        command = [folder / "env/bin/flink-tuner", *map(str, arguments), "--json"]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    return run


def assert_quick_start(result, source):
    assert len(result["trials"]) == 5 and {m["source"] for m in result["trials"]} == {source}
    assert result["verdict"] == ("predicted" if source == "predicted" else "unconfirmed")
    assert result["recommended"] in result["pareto"] and result["mlflow_run_id"]


@pytest.mark.flink
def test_a_wheel_runs_outside_the_checkout(tmp_path, small, real_home):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    run = installed(tmp_path, next(tmp_path.glob("*.whl")), "--no-deps")
    # The dependencies come from this environment. Its .pth files, which lead to the checkout, are not read.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    assert_quick_start(run("run", QUICKSTART, "--runner", "surrogate", home=tmp_path), "predicted")
    short = tmp_path / "short.yaml"
    short.write_text(
        small.read_text().replace("warmup: 3s, window: 12s, burst: 3s", "warmup: 1s, window: 6s, burst: 1s")
    )
    assert run("trial", short, "--runner", "local", home=real_home)[0]["outcome"] == "ok"


@pytest.mark.flink
@pytest.mark.full
def test_an_install_from_git_runs_the_quick_start(tmp_path):
    run = installed(tmp_path, f"git+{ROOT.as_uri()}")
    assert_quick_start(run("run", QUICKSTART, home=tmp_path), "measured")


@pytest.mark.docker
@pytest.mark.full
def test_the_quick_start_runs_in_docker(command, image):
    image()
    assert_quick_start(command("run", QUICKSTART, "--runner", "docker", "--json").json, "measured")


@pytest.mark.docker
@pytest.mark.full
@pytest.mark.skipif(os.getuid() != 0, reason="the other tests already run as a user who is not root")
def test_a_user_in_the_docker_group_needs_no_root(small, image):
    image()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        shutil.copy(small, folder)
        # The system's Python, because root's own may lie in a folder that others cannot enter.
        python = f"/usr/bin/python{sys.version_info.major}.{sys.version_info.minor}"
        done = subprocess.run(
            [python, "-c", "from tuner.cli import main; main()", "trial", small.name, "--json"],
            cwd=folder,
            env={"PYTHONPATH": f"{ROOT}:{sysconfig.get_path('purelib')}", "HOME": folder},
            user="nobody",
            extra_groups=[grp.getgrnam("docker").gr_gid],
            umask=0o077,
            capture_output=True,
            text=True,
        )
        assert done.stdout, done.stderr
        assert json.loads(done.stdout)[0]["outcome"] == "ok"
        assert list(Path(folder).glob(".flink-tuner/scratch/*")) == []
