"""A noisy neighbour: it takes a core, the disk or both for a while, and then rests."""

import hashlib
import os
import random
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flink_config.sizes import MIB

_SPELL_S = (5.0, 45.0)
_FILE_BYTES = 256 * MIB


@contextmanager
def disturbed(seed: int, folder: Path) -> Iterator[None]:
    """It runs in a thread, so it cannot outlive a benchmark that is killed."""
    ended = threading.Event()
    neighbour = threading.Thread(target=_come_and_go, args=(random.Random(seed), folder, ended), daemon=True)
    neighbour.start()
    try:
        yield
    finally:
        ended.set()
        neighbour.join()


def _come_and_go(chance: random.Random, folder: Path, ended: threading.Event) -> None:
    block = chance.randbytes(8 * MIB)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        while not ended.wait(chance.uniform(*_SPELL_S)):
            until_s, kind = time.monotonic() + chance.uniform(*_SPELL_S), chance.choice(("cpu", "disk", "both"))
            while time.monotonic() < until_s and not ended.is_set():
                # Hashing and writing both let go of the interpreter's lock, so the runner is not held up by it.
                if kind != "disk":
                    hashlib.sha512(block)
                if kind != "cpu":
                    file.seek(file.tell() % _FILE_BYTES)
                    file.write(block)
                    os.fsync(file.fileno())
