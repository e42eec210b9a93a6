"""The connection to one namespace of a Kubernetes cluster."""

import json
import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from http import HTTPStatus
from pathlib import Path
from typing import Any

from kubernetes import client, config
from kubernetes.stream import ws_client
from urllib3.exceptions import HTTPError, SSLError
from websocket import WebSocket, WebSocketException

from objectives.errors import MachineError
from objectives.real.clusters.kubernetes.manifests import OUTAGE_S, PODS, POLICIES

GRANT_THE_ROLE = "Ask for the Role that `flink-tuner schedule --format kubernetes` prints."
_LOG_IN = "Log in to the cluster again, until `kubectl get pods` works."
_ROOTS = {PODS: "/api/v1", POLICIES: "/apis/networking.k8s.io/v1"}
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_TIMEOUT_S = 15.0
_WAKING_S = 15.0  # an API server that has just started refuses requests until it has read its roles
_PASSING = (HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600))


class Refused(MachineError):
    """The API server has answered with an error."""

    def __init__(self, status: int, doing: str, cause: str) -> None:
        # A login helper that fails leaves the request without credentials.
        is_unknown = status == HTTPStatus.UNAUTHORIZED or "system:anonymous" in cause
        step = _LOG_IN if is_unknown else GRANT_THE_ROLE if " cannot " in cause else ""
        super().__init__(f"Kubernetes refused to {doing}: {cause.rstrip('.')}. {step}".strip())
        self.status, self.cause = status, cause


class Api:
    def __init__(self, context: str | None, namespace: str | None) -> None:
        self._configuration = client.Configuration()
        self.context, usual = _log_in(self._configuration, context)
        self.namespace = namespace or usual
        self._configuration.retries = False
        self._client = client.ApiClient(self._configuration)
        self._has_answered, self._away_at_s = False, -_WAKING_S

    def create(self, kind: str, manifest: dict[str, Any]) -> None:
        """It may be there already, from an earlier run or from a try whose answer was lost."""
        try:
            self._request("POST", kind, "", f"create {kind}", body=manifest)
        except Refused as refused:
            if refused.status != HTTPStatus.CONFLICT:
                raise

    def pod(self, name: str) -> Any:
        """None if it is gone."""
        return self._if_there("GET", name, "read a pod")

    def delete_pod(self, name: str, patience_s: float) -> None:
        self._if_there("DELETE", name, "delete a pod", body={"gracePeriodSeconds": 0}, patience_s=patience_s)

    def find(self, kind: str, labels: str = "") -> list[Any]:
        return list(self._request("GET", kind, "", f"list {kind}", query=[("labelSelector", labels)])["items"])

    def exec(self, pod: str, container: str, command: Sequence[str]) -> WebSocket:
        """Raises ConnectionError. The frames are read as they come, because the client's own reader loses output."""
        query = [("container", container), ("stdin", "true"), ("stdout", "true"), *(("command", c) for c in command)]
        _, url, headers, *_ = self._serialised("GET", PODS, f"/{pod}/exec", query, None)
        connected: Future[WebSocket] = Future()

        def connect() -> None:  # in a thread, because the client gives it no time-out
            try:
                address = "ws" + url.removeprefix("http")
                connected.set_result(ws_client.create_websocket(self._configuration, address, headers))
            except Exception as error:
                connected.set_exception(error)

        threading.Thread(target=connect, daemon=True).start()
        try:
            return connected.result(_TIMEOUT_S)
        except (OSError, WebSocketException) as error:
            if getattr(error, "status_code", None) == HTTPStatus.FORBIDDEN and not self._is_waking():
                raise MachineError(f"Kubernetes refused `exec` in a pod. {GRANT_THE_ROLE}") from None
            raise ConnectionError from error

    def _if_there(self, method: str, name: str, doing: str, **more: Any) -> Any:
        try:
            return self._request(method, PODS, f"/{name}", doing, **more)
        except Refused as refused:
            if refused.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def _serialised(self, method: str, kind: str, below: str, query: Sequence[tuple[str, str]], body: Any) -> Any:
        return self._client.param_serialize(
            method,
            f"{_ROOTS[kind]}/namespaces/{self.namespace}/{kind}{below}",
            query_params=list(query),
            header_params={"Accept": "application/json", "Content-Type": "application/json"},
            body=body,
            auth_settings=["BearerToken"],
        )

    def _request(
        self,
        method: str,
        kind: str,
        below: str,
        doing: str,
        *,
        query: Sequence[tuple[str, str]] = (),
        body: Any = None,
        patience_s: float = OUTAGE_S,
    ) -> Any:
        """Waits for an API server that has answered before, and is away now."""
        deadline_s = time.monotonic() + patience_s * self._has_answered
        while True:
            try:
                request = self._serialised(method, kind, below, query, body)
                answer = self._client.call_api(*request, _request_timeout=min(_TIMEOUT_S, patience_s))
                content = answer.read()
            except (HTTPError, client.ApiException) as error:
                is_tls = isinstance(error, SSLError | client.ApiException)
                cause = "its certificate is not trusted, or it refuses ours" if is_tls else "it does not answer"
            else:
                if answer.status in range(200, 300):
                    self._has_answered = True
                    return json.loads(content)
                cause = _message(content) or f"it answers with status {answer.status}"
                if answer.status not in _PASSING:
                    if not (answer.status == HTTPStatus.FORBIDDEN and self._is_waking()):
                        raise Refused(answer.status, doing, cause)
                    time.sleep(1)
                    continue
            self._away_at_s = time.monotonic()
            if self._away_at_s >= deadline_s:
                raise MachineError(
                    f"Kubernetes cannot be reached in the context {self.context}: {cause.rstrip('.')}."
                    " Check it with `kubectl get pods`."
                )
            time.sleep(1)

    def _is_waking(self) -> bool:
        return time.monotonic() < self._away_at_s + _WAKING_S


def _message(content: bytes) -> str | None:
    try:
        return " ".join(json.loads(content)["message"].split())
    except (ValueError, LookupError, TypeError):  # a proxy's own page
        return None


def _log_in(configuration: client.Configuration, wanted: str | None) -> tuple[str, str]:
    """As kubectl does: by the kubeconfig, or else as the pod's service account. Gives the context and its namespace."""
    files = os.environ.get("KUBECONFIG") or "~/.kube/config"
    if not any(Path(each).expanduser().is_file() for each in files.split(os.pathsep)):
        if not _OWN_NAMESPACE.exists():
            raise MachineError(f"There is no kubeconfig at {files}. Set KUBECONFIG, or use --runner docker.")
        config.load_incluster_config(configuration)
        return "of this pod", _OWN_NAMESPACE.read_text("utf-8").strip()
    try:
        config.load_kube_config(files, wanted, configuration, persist_config=False)
        merged = config.kube_config.KubeConfigMerger(files).config
        name = wanted or merged["current-context"]
        return name, merged["contexts"].get_with_name(name)["context"].safe_get("namespace") or "default"
    except Exception:  # of any kind, and its text may quote the file's credentials
        which = f"the context {wanted}" if wanted else "its current context"
        raise MachineError(
            f"The kubeconfig {files} cannot be used with {which}. `kubectl config get-contexts` lists those it has;"
            " name one as kubernetes.context."
        ) from None
