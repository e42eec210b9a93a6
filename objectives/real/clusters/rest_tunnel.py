"""Flink's REST API inside a container that has no network, over one kept `exec` stream."""

import json
from contextlib import suppress
from typing import Any

from docker.models.containers import Container

from objectives.real.clusters.commands import REST_REQUEST, rest_answer

_END = b"\n--end of answer--\n"
_TIMEOUT_S = 20
_RELAY = f"while read -r method path body; do {REST_REQUEST} printf '%s' '{_END.decode()}'; done"


class RestTunnel:
    def __init__(self, jobmanager: Container) -> None:
        self._jobmanager = jobmanager
        self._stream: _Stream | None = _Stream(jobmanager)

    def request(self, path: str, body: object = None) -> Any:
        """None if there is no answer. A stream that breaks or times out is replaced, so no late answer is read."""
        line = f"GET {path}" if body is None else f"POST {path} {json.dumps(body)}"
        # A POST may have had its effect before the stream broke, so only a GET is sent again.
        for _attempt in range(2 if body is None else 1):
            try:
                self._stream = self._stream or _Stream(self._jobmanager)
                printed = self._stream.ask(line)
            except OSError as error:  # the engine's errors among them, as when the JobManager has ended
                self.close()
                if isinstance(error, TimeoutError):
                    break
            else:
                return rest_answer(printed)
        return None

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None


class _Stream:
    """One run of the relay."""

    def __init__(self, jobmanager: Container) -> None:
        self._output: Any = jobmanager.exec_run(["bash", "-c", _RELAY], stdin=True, socket=True, tty=False).output
        self._socket: Any = getattr(self._output, "_sock", self._output)
        self._socket.settimeout(_TIMEOUT_S)
        self._reader = self._socket.makefile("rb")

    def ask(self, line: str) -> bytes:
        self._socket.sendall(line.encode() + b"\n")
        answer = b""
        while not answer.endswith(_END):
            # Docker's frame: the stream's number, three bytes of padding, the length.
            header = self._reader.read(8)
            if len(header) < 8:
                raise ConnectionError
            frame = self._reader.read(int.from_bytes(header[4:]))
            if header[0] == 1:
                answer += frame
        return answer.removesuffix(_END)

    def close(self) -> None:
        for part in (self._reader, self._output, self._socket):
            with suppress(OSError):
                part.close()
