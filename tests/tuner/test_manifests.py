"""The manifests, before Kubernetes' own API server with its strictest pod security level."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import requests
from ruamel.yaml import YAML

from tests.services import answers, free_port, until

DEPLOY = Path(__file__).parent.parent.parent / "deploy"
pytestmark = pytest.mark.services


@pytest.fixture
def create(tmp_path):
    """Posts an object as a dry run to an API server that has no nodes."""
    programs = Path(os.environ.get("KUBERNETES_BIN", "/absent"))
    if not programs.exists():
        pytest.skip("KUBERNETES_BIN names no folder with kube-apiserver and etcd")
    etcd, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    key, tokens, address = tmp_path / "key", tmp_path / "tokens", f"https://127.0.0.1:{port}"
    subprocess.run(["openssl", "genrsa", "-out", key], check=True, capture_output=True)
    tokens.write_text("test,test,test,system:masters")
    commands = {
        "etcd": {
            "data-dir": tmp_path / "etcd",
            "listen-peer-urls": peer,
            **dict.fromkeys(("listen-client-urls", "advertise-client-urls"), etcd),
        },
        "kube-apiserver": {
            "etcd-servers": etcd,
            "secure-port": port,
            "endpoint-reconciler-type": "none",
            "cert-dir": tmp_path,
            "token-auth-file": tokens,
            "service-account-issuer": "test",
            **dict.fromkeys(("bind-address", "advertise-address"), "127.0.0.1"),
            **dict.fromkeys(("service-account-key-file", "service-account-signing-key-file"), key),
        },
    }
    servers = [
        subprocess.Popen([programs / name, *(f"--{k}={v}" for k, v in flags.items())], stderr=subprocess.DEVNULL)
        for name, flags in commands.items()
    ]
    access = {"headers": {"Authorization": "Bearer test"}, "verify": str(tmp_path / "apiserver.crt")}

    def post(manifest):
        group = "api" if manifest["apiVersion"] == "v1" else "apis"
        path = f"{group}/{manifest['apiVersion']}/namespaces/tuning/{manifest['kind'].lower()}s"
        return requests.post(f"{address}/{path}?dryRun=All&fieldValidation=Strict", json=manifest, **access)

    try:
        until(lambda: (tmp_path / "apiserver.key").exists() and answers(f"{address}/readyz", **access))
        namespace = {"metadata": {"name": "tuning", "labels": {"pod-security.kubernetes.io/warn": "restricted"}}}
        requests.post(f"{address}/api/v1/namespaces", json=namespace, **access).raise_for_status()
        yield post
    finally:
        for server in servers:
            server.kill()
            server.wait()


def test_the_api_server_accepts_them_without_a_warning(create, cli, tmp_path):
    text = f"name: {'Ünï code.' * 10}x\nworkload: deduplication\nschedule: '0 3 * * fri-sun'\nbudget: {{time: 2h}}"
    (tmp_path / "e.yaml").write_text(text)
    printed = cli("schedule", "e.yaml", "--format", "kubernetes").out
    manifests = list(YAML(typ="safe").load_all(printed))
    assert [each["kind"] for each in manifests] == [
        "ServiceAccount",
        "Role",
        "RoleBinding",
        "PersistentVolumeClaim",
        "CronJob",
    ]
    for manifest in manifests:
        answer = create(manifest)
        assert (answer.status_code, answer.headers.get("Warning")) == (201, None), answer.text

    cron_job = manifests[-1]
    del cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["securityContext"]
    assert "restricted" in create(cron_job).headers["Warning"]
    cron_job["spec"]["schedule"] = "0 3 * * 7"
    assert create(cron_job).status_code == 422


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_compose_accepts_its_file():
    command = ["docker-compose", "-f", DEPLOY / "compose.yaml", "config"]
    assert "127.0.0.1" in subprocess.check_output(command, env=os.environ | {"POSTGRES_PASSWORD": "x"}, text=True)
