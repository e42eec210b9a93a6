"""The folder through which the tuner and a trial talk.

Flink may run as another user. It can read all of the folder and write to three files that are made for it,
and nothing else, so whoever started the trial can always remove it.
"""

import shutil
import time
from pathlib import Path
from typing import Protocol

from flink_config.sizes import KIB
from objectives.distribution import module_flags

PROBE, ANSWER, GC_LOG = "probe", "answer", "gc.log"  # those that Flink writes

_LOGGING = f"""
rootLogger.level = WARN
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = CONSOLE
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{{HH:mm:ss}} %p %c{{1}} %.-{4 * KIB}m%n
"""


class Exchange(Protocol):
    """The folder of a started trial, on whatever machine that runs."""

    delay_s: float  # the longest that a write usually takes to get there

    def write(self, name: str, text: str) -> None:
        """Replaces a file in one step, so that Flink never reads half of it."""

    def read(self, name: str, offset: int = 0) -> bytes: ...

    def remove(self, name: str) -> None:
        """The file need not exist."""

    def now_s(self) -> float:
        """The wall clock of Flink's machine, by which input is due and checkpoints are stamped."""


class ExchangeFolder(Exchange):
    """On this machine. Every trial is prepared in one."""

    delay_s = 0.0

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        self.write("log4j-console.properties", _LOGGING)
        self.write("module-flags", module_flags())
        self.copy(Path(__file__).with_name("jobmanager.sh"), "jobmanager.sh")
        self.write("question", "0\n")
        for name in (PROBE, ANSWER, GC_LOG):
            self.write(name, "")
            (folder / name).chmod(0o666)

    def write(self, name: str, text: str) -> None:
        draft = self.folder / "draft"
        draft.write_text(text, encoding="utf-8")
        draft.chmod(0o644)
        draft.replace(self.folder / name)

    def read(self, name: str, offset: int = 0) -> bytes:
        with (self.folder / name).open("rb") as file:
            file.seek(offset)
            return file.read()

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def now_s(self) -> float:
        return time.time()

    def copy(self, source: Path, name: str) -> Path:
        copied = Path(shutil.copyfile(source, self.folder / name))
        copied.chmod(0o644)
        return copied
