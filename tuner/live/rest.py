"""Flink's REST API, which may stand behind a proxy that wants a token. It gets GET requests only."""

import os
import ssl
from typing import Any
from urllib.parse import urlsplit

import requests

from flink_config.errors import InputError
from objectives.errors import MachineError

REST_TOKEN = "FLINK_TUNER_REST_TOKEN"
REST_CA = "FLINK_TUNER_REST_CA"


class Rest:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            raise InputError("The address cannot be read. Write it like http://jobmanager:8081") from None
        # Without the web UI's #fragment, and shown without a password or a token.
        self._base = parts._replace(query="", fragment="").geturl().rstrip("/")
        self.shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._has_login = parts.username is not None
        self._token = None if self._has_login else _token()
        self._ca = _ca() if parts.scheme == "https" else None

    def get(self, path: str) -> Any:
        """None for a path that this job does not have."""
        try:
            # No redirect is followed, so the token reaches no other host.
            answer = requests.get(
                self._base + path,
                auth=self._with_token if self._token else None,
                verify=self._ca or True,
                timeout=20,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise MachineError(f"{self.shown} {_why_unreached(error)}") from None
        if answer.status_code == requests.codes.not_found:
            return None
        if answer.status_code != requests.codes.ok:
            raise MachineError(f"{self.shown} answered {answer.status_code} for {path}. {self._next_step(answer)}")
        try:
            return answer.json()
        except ValueError:
            return None

    def _with_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """A header that is passed as one would lose to a login in ~/.netrc."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _next_step(self, answer: requests.Response) -> str:
        if answer.is_redirect:
            return f"Redirects are not followed. Give the final address, or for a login page set {REST_TOKEN}."
        if answer.status_code not in (requests.codes.unauthorized, requests.codes.forbidden):
            return "Give the JobManager's own address."
        if self._has_login:
            return f"Check the user and password in the address, or take them out and set {REST_TOKEN}."
        if self._token:
            return f"It refused the token in {REST_TOKEN}. Set one that has not expired and may read the job."
        return f"Set {REST_TOKEN} to a bearer token that may read the job."


def _token() -> str:
    token = os.environ.get(REST_TOKEN, "").strip()
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise InputError("set it to the token alone, on one line and without `Bearer`", key=REST_TOKEN)
    return token


def _ca() -> str | None:
    if file := os.environ.get(REST_CA):
        try:
            ssl.create_default_context(cafile=file)
        except OSError:
            raise InputError("set it to the path of a readable PEM file of certificates", key=REST_CA) from None
    return file


def _why_unreached(error: requests.RequestException) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return (
            f"has a certificate that is not trusted. Set {REST_CA} to the PEM file of its CA,"
            " and check that the certificate names this host and has not expired."
        )
    if isinstance(error, requests.exceptions.SSLError):
        return "made no TLS connection. Try http://. If it wants a client certificate, give a proxy's address."
    return f"does not answer ({type(error).__name__}). Check the address."
