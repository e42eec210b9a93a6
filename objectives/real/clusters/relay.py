"""A bash loop in a container that answers line after line, over one kept `exec` stream."""

import socket
from contextlib import suppress
from typing import Any

from docker.models.containers import Container

_END = b"\n--end of answer--\n"
_TIMEOUT_S = 20


class Relay:
    """One thread at a time may ask, and any may close it."""

    def __init__(self, container: Container, variables: str, script: str) -> None:
        """`script` runs for each line, whose words it finds in `variables`."""
        self._container = container
        self._loop = f"while read -r {variables}; do {script} printf '%s' '{_END.decode()}'; done"
        self._stream: _Stream | None = None
        self._closed = False

    def open(self) -> "_Stream":
        stream = self._stream = self._stream or _Stream(self._container, self._loop)
        return stream

    def ask(self, line: str, *, repeatable: bool) -> bytes | None:
        """None if there is no answer. A stream that breaks or times out is replaced, so no late answer is read."""
        for _attempt in range(2 if repeatable else 1):
            if self._closed:
                break
            try:
                return self.open().ask(line)
            # The engine's errors are among the first, as when the container has ended. The second is a closed stream's.
            except (OSError, ValueError) as error:
                self._drop()
                if isinstance(error, TimeoutError):
                    break
        return None

    def close(self) -> None:
        self._closed = True
        self._drop()

    def _drop(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()


class _Stream:
    """One run of the loop."""

    def __init__(self, container: Container, loop: str) -> None:
        self._output: Any = container.exec_run(["bash", "-c", loop], stdin=True, socket=True, tty=False).output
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
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # or closing would wait for a thread that reads
        for part in (self._reader, self._output, self._socket):
            with suppress(OSError):
                part.close()
