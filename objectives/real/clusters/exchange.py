"""The folder through which the tuner and a trial talk.

Flink may run as another user. It can read all of the folder and write to three files that are made for it,
and nothing else, so whoever started the trial can always remove it.
"""

import shutil
from pathlib import Path

from flink_config.sizes import KIB
from objectives.distribution import module_flags

_LOGGING = f"""
rootLogger.level = WARN
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = CONSOLE
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{{HH:mm:ss}} %p %c{{1}} %.-{4 * KIB}m%n
"""


class Exchange:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
        self.write("log4j-console.properties", _LOGGING)
        self.write("module-flags", module_flags())
        self.copy(Path(__file__).with_name("jobmanager.sh"), "jobmanager.sh")
        self.probe = self.write("probe", "", 0o666)
        self.answer = self.write("answer", "", 0o666)
        self.write("question", "0\n")
        self.gc_log = self.write("gc.log", "", 0o666)

    @property
    def built_position(self) -> int:
        """Where in the log the state's build ended."""
        return int((self.folder / "built").read_text(encoding="utf-8"))

    def write(self, name: str, text: str, mode: int = 0o644) -> Path:
        """Replaces a file in one step, so that Flink never reads half of it."""
        draft = self.folder / "draft"
        draft.write_text(text, encoding="utf-8")
        draft.chmod(mode)
        return draft.replace(self.folder / name)

    def copy(self, source: Path, name: str) -> Path:
        copied = Path(shutil.copyfile(source, self.folder / name))
        copied.chmod(0o644)
        return copied
