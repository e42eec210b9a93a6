"""A bash inside a container, behind one kept `exec` stream.

The API server drops the end of a command's output if its reader is slow, and still reports success. So no command
ever ends the stream, and an answer counts only with the mark that follows it.
"""

import hashlib
import itertools
import shlex
import socket
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from websocket import WebSocket, WebSocketException, WebSocketTimeoutException

from flink_config.sizes import KIB
from objectives.errors import TrialFaultError

_STDIN, _STDOUT = b"\0", b"\1"
_PIECE_BYTES = 256 * KIB
_TIMEOUT_S = 45.0


class Silence(ConnectionError):
    """The stream is open, but no answer has come in time."""


class Shell:
    """Once the stream has broken or timed out, every call raises ConnectionError."""

    def __init__(self, stream: WebSocket) -> None:
        self._stream, self._turn = stream, threading.RLock()
        assert stream.sock
        self._socket: socket.socket = stream.sock
        self._mark = uuid.uuid4().hex
        self.broken = False

    def run(self, script: str, timeout_s: float = _TIMEOUT_S, content: Iterable[bytes] = ()) -> bytes:
        """What it prints to standard output. Only a script that is given `content` can read its input."""
        if not self._turn.acquire(timeout=timeout_s):
            raise Silence
        try:
            if self.broken:
                raise ConnectionError
            self._stream.settimeout(timeout_s)
            return self._exchange(script, content)
        except BaseException as error:
            self.broken = True  # also if Ctrl-C leaves half an answer in the stream
            if isinstance(error, TimeoutError | WebSocketTimeoutException):
                raise Silence from error
            if isinstance(error, OSError | WebSocketException):
                raise ConnectionError from error
            raise
        finally:
            self._turn.release()

    def _exchange(self, script: str, content: Iterable[bytes]) -> bytes:
        line = f"{{ {script}\n}} {'' if content else '</dev/null'} 2>/dev/null; echo {self._mark}\n"
        for piece in itertools.chain([line.encode()], content):
            self._stream.send_binary(_STDIN + piece)
        answer, ending = bytearray(), f"{self._mark}\n".encode()
        while not answer.endswith(ending):
            frame = self._stream.recv()
            if not isinstance(frame, bytes):  # the stream was closed
                raise ConnectionError
            answer += frame[1:] if frame.startswith(_STDOUT) else b""
        return bytes(answer[: -len(ending)])

    def upload(self, source: Path, target: str) -> None:
        digest, path = hashlib.sha256(), shlex.quote(target)

        def pieces() -> Iterator[bytes]:
            with source.open("rb") as file:
                while piece := file.read(_PIECE_BYTES):
                    digest.update(piece)
                    yield piece

        # The second `cat` takes what a full disk has left over, which bash would otherwise run as commands.
        store = f"head -c {source.stat().st_size} | {{ cat >{path}; cat >/dev/null; }}"
        script = f"mkdir -p {shlex.quote(target.rpartition('/')[0])}; {store}; sha256sum <{path}"
        if not self.run(script, content=pieces()).startswith(digest.hexdigest().encode()):
            raise TrialFaultError(f"{source.name} did not reach the pod whole. Is the node's disk full?")

    def keep_open(self) -> None:
        """A load balancer closes a stream that has been silent for a minute."""
        if self._turn.acquire(blocking=False):
            try:
                with suppress(ConnectionError):
                    self.run(":")
            finally:
                self._turn.release()

    def close(self) -> None:
        self.broken = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread that waits for an answer
        self._socket.close()
