"""A Kubernetes cluster of one node, which the tests start and may break."""

import json
import os
import subprocess
from pathlib import Path

from objectives.real.clusters.kubernetes.manifests import RULES
from tests.services import until

SCRIPT = Path(__file__).parent.parent / "one-node-cluster.sh"
NAMESPACE = "tuning"


class OneNode:
    """Its namespace enforces the `restricted` level. `kubeconfig` has the rights of the printed Role and no others."""

    def __init__(self, folder, programs):
        self.folder, self._programs = folder, programs
        self.kubeconfig = folder / "tuner.kubeconfig"

    def do(self, *arguments):
        environment = os.environ | {"TOOLS": str(self._programs.parent)}
        subprocess.run([SCRIPT, self.folder, *map(str, arguments)], env=environment, check=True)

    def kubectl(self, *arguments, given=None, namespace=NAMESPACE):
        access = ["--kubeconfig", self.folder / "state/outside.kubeconfig", "--cache-dir", self.folder / "state/cache"]
        command = [self._programs / "kubectl", *access, "--namespace", namespace, *arguments]
        return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout

    def apply(self, version, kind, name, **rest):
        manifest = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **rest}
        self.kubectl("apply", "-f", "-", given=json.dumps(manifest))

    def add_user(self):
        self.kubectl("create", "namespace", NAMESPACE)
        self.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted")
        self.kubectl("create", "serviceaccount", "tuner")
        self.apply("rbac.authorization.k8s.io/v1", "Role", "tuner", rules=RULES)
        self.kubectl("create", "rolebinding", "tuner", "--role=tuner", f"--serviceaccount={NAMESPACE}:tuner")
        until(lambda: "default" in self.kubectl("get", "serviceaccounts"))
        config = json.loads(self.kubectl("config", "view", "--flatten", "-o", "json"))
        config["users"][0]["user"] = {"token": self.kubectl("create", "token", "tuner", "--duration=24h").strip()}
        config["contexts"][0]["context"]["namespace"] = NAMESPACE
        self.kubeconfig.write_text(json.dumps(config))

    def pods(self, role=None):
        selector = f"flink-tuner/role={role}" if role else "flink-tuner/role"
        return json.loads(self.kubectl("get", "pods", "-l", selector, "-o", "json"))["items"]

    def measuring(self, but=()):
        """Waits for a trial whose job is taking input, and gives its pod's name."""

        def found():
            pods = self.folder.glob("state/var-lib/kubelet/pods/*/volumes/*/exchange/answer")
            busy = {answer.parts[-5] for answer in pods if _is_a_trial(answer)}
            names = [pod["metadata"]["name"] for pod in self.pods() if pod["metadata"]["uid"] in busy] if busy else []
            return next((name for name in names if name not in but), None)

        return until(found, 300)


def _is_a_trial(answer):
    try:
        return answer.stat().st_size and "state-recovery.path" in answer.with_name("config.yaml").read_text()
    except FileNotFoundError:
        return False
