"""deploy/compose.yaml, before the checks that MLflow's server makes of a request."""

import re
from pathlib import Path

import pytest
from mlflow.server import security_utils
from ruamel.yaml import YAML

COMPOSE = Path(__file__).parent.parent.parent / "deploy/compose.yaml"


@pytest.mark.parametrize(
    "given", [{}, {"LISTEN": "10.0.0.5"}, {"LISTEN": "10.0.0.5", "MLFLOW_HOST": "mlflow.example"}], ids=str
)
def test_mlflows_ui_works_at_each_of_its_addresses_and_from_no_other_page(monkeypatch, given):
    for key, value in YAML().load(COMPOSE)["services"]["mlflow"]["environment"].items():
        monkeypatch.setenv(key, re.sub(r"\$\{(\w+):-(.*?)\}", lambda found: given.get(*found.groups()), value))
    hosts, origins = security_utils.get_allowed_hosts_from_env(), security_utils.get_allowed_origins_from_env()
    for host in ("localhost", "127.0.0.1", *given.values()):
        assert security_utils.is_allowed_host_header(hosts, f"{host}:5000")
        assert not security_utils.should_block_cors_request(f"http://{host}:5000", "POST", origins)
    assert security_utils.should_block_cors_request("http://other.example:5000", "POST", origins)
