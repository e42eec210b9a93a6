import os
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from objectives.distribution import flink_home
from tests.real.cluster import OneNode

JOBS = Path(__file__).parent / "jobs"
SMALL = """
name: small
workload: {builtin: interval-join, keys: 20_000, rate: 500}
container: {memory: 1g, cpus: 2}
flink: {execution.checkpointing.incremental: true, taskmanager.memory.managed.fraction: 0.2}
measure: {warmup: 3s, window: 12s, burst: 3s}
"""


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """An experiment that keeps up even on a machine at a third of the speed."""
    path = tmp_path_factory.mktemp("small") / "small.yaml"
    path.write_text(SMALL)
    return path


@pytest.fixture(scope="session")
def own(engine):
    """`own(role)` is the container of a trial that this process, or the one given, is running."""

    def find(role, pid=None):
        containers = engine.containers.list(filters={"label": f"flink-tuner.role={role}"})
        (found,) = [c for c in containers if c.labels["flink-tuner.owner"].endswith(f":{pid or os.getpid()}")]
        return found

    return find


@pytest.fixture(scope="session")
def one_node(image):
    programs = Path(os.environ.get("KUBERNETES_BIN", "/absent"))
    if os.geteuid() or not (programs / "kubelet").exists():
        pytest.skip("a cluster takes root, and KUBERNETES_BIN as .ci/run sets it")
    with tempfile.TemporaryDirectory() as folder:
        cluster = OneNode(Path(folder), programs)
        cluster.do("up")
        try:
            cluster.do("load", image())
            cluster.add_user()
            yield cluster
        finally:
            cluster.do("down")


@pytest.fixture
def cluster(one_node, monkeypatch):
    """The kubeconfig leads to it. It enforces no NetworkPolicy until it is told to."""
    monkeypatch.setenv("KUBECONFIG", str(one_node.kubeconfig))
    one_node.do("enforce")
    yield one_node
    left = [pod["metadata"]["name"] for pod in one_node.pods()]
    one_node.kubectl("delete", "pods,networkpolicies,resourcequotas,limitranges", "--all", "--grace-period=1")
    assert left == []


@pytest.fixture(autouse=True)
def nothing_is_left(request, real_home):
    """Every test here also checks the clean-up, however its trials ended."""
    label = {"label": "flink-tuner.owner"}

    def leftovers():
        commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
        found = {line for line in commands if str(real_home / "scratch") in line}
        found |= {*real_home.glob("scratch/*"), *real_home.glob("state/tmp*")}
        if request.node.get_closest_marker("docker"):
            engine = request.getfixturevalue("engine")
            found |= {each.name for each in engine.containers.list(all=True, filters=label)}
            found |= {each.name for each in engine.volumes.list(filters=label)}
        return found

    before = leftovers()
    yield
    assert leftovers() - before == set()


@pytest.fixture(scope="session")
def jar(tmp_path_factory):
    """Builds the test job against one Flink's jars."""

    def build(home=None):
        folder = tmp_path_factory.mktemp("jar")
        classes, built = folder / "classes", folder / "counter.jar"
        flags = ["--release", "11", "-proc:none", "-nowarn", "-cp", f"{home or flink_home()}/lib/*"]
        package = "contrib.streaming.state" if home else "state.rocksdb"
        source = folder / "Counter.java"
        source.write_text((JOBS / "Counter.java").read_text().replace("state.rocksdb", package))
        subprocess.run(["javac", *flags, "-d", classes, source], check=True)
        subprocess.run(["jar", "cfe", built, "Counter", "-C", classes, "."], check=True)
        built.chmod(0o644)
        return built

    return build
