"""Flink's REST API inside a container that has no network."""

import json
from typing import Any

from docker.models.containers import Container

from objectives.real.clusters.commands import REST_REQUEST, rest_answer
from objectives.real.clusters.relay import Relay


class RestTunnel:
    def __init__(self, jobmanager: Container) -> None:
        self._relay = Relay(jobmanager, "method path body", REST_REQUEST)
        self._relay.open()

    def request(self, path: str, body: object = None) -> Any:
        """None if there is no answer."""
        line = f"GET {path}" if body is None else f"POST {path} {json.dumps(body)}"
        # A POST may have had its effect before the stream broke, so only a GET is sent again.
        return rest_answer(self._relay.ask(line, repeatable=body is None) or b"")

    def close(self) -> None:
        self._relay.close()
