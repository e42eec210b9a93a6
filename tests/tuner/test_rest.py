"""A REST address that wants a token, or has a CA of its own."""

import pytest

from tests.services import certificate, serving
from tuner.live.rest import REST_CA, REST_TOKEN, Rest

TOKEN = "not-for-any-output"


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv(REST_TOKEN, f"{TOKEN}\n")
    monkeypatch.delenv(REST_CA, raising=False)


def echo(request):
    return 200, f'"{request.headers["Authorization"]}"'


def test_the_token_wins_over_netrc_and_loses_to_a_login_in_the_address(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login a password b")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with serving(echo) as address:
        assert Rest(address).get("/") == f"Bearer {TOKEN}"
        assert Rest(address.replace("//", "//a:b@")).get("/") == "Basic YTpi"


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_names_the_next_step(cli, monkeypatch, status):
    with serving(lambda request: (status, echo(request)[1])) as address:
        refused = cli("init", address)
        monkeypatch.delenv(REST_TOKEN)
        cli("init", address).refused(3, str(status), f"Set {REST_TOKEN}")
    refused.refused(3, str(status), "refused the token")
    assert TOKEN not in refused.err


def test_a_redirect_takes_the_token_nowhere(cli):
    reached = []
    with (
        serving(lambda request: reached.append(request) or (200, "")) as other,
        serving(lambda _: (302, "", ("Location", other))) as address,
    ):
        cli("init", address).refused(3, "Redirects are not followed")
    assert reached == []


def test_a_private_ca_is_asked_for_and_then_trusted(cli, monkeypatch, tmp_path):
    with serving(echo, pem := certificate(tmp_path)) as address:
        cli("init", address).refused(3, "not trusted", REST_CA)
        monkeypatch.setenv(REST_CA, str(pem))
        assert Rest(address).get("/") == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    ("variable", "value"),
    [(REST_TOKEN, f"Bearer {TOKEN}"), (REST_TOKEN, f"{TOKEN}\nmore"), (REST_CA, "missing.pem"), (REST_CA, __file__)],
    ids=["bearer", "two-lines", "no-file", "not-pem"],
)
def test_a_bad_variable_is_named_and_not_shown(cli, monkeypatch, tmp_path, variable, value):
    monkeypatch.setenv(variable, value)
    with serving(echo, certificate(tmp_path)) as address:
        done = cli("init", address)
    done.refused(2, variable)
    assert TOKEN not in done.err
