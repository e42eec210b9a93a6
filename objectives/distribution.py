"""The Flink that comes with the installed PyFlink, and the helper jar that comes with this package."""

import os
import re
import shutil
from importlib.metadata import distribution
from pathlib import Path

from objectives.errors import MachineError


def flink_home() -> Path:
    # Found through the metadata, because importing pyflink takes a second.
    return Path(str(distribution("apache-flink").locate_file("pyflink")))


def flink_version(home: Path) -> str | None:
    """The version of the distribution in `home`, or None if there is none."""
    return next((jar.stem.removeprefix("flink-dist-") for jar in home.glob("lib/flink-dist-*.jar")), None)


def module_flags() -> str:
    """The JVM flags without which Flink does not run on Java 17. Older JVMs skip them."""
    shipped = (flink_home() / "conf/config.yaml").read_text(encoding="utf-8")
    return " ".join(re.findall(r"--add-(?:opens|exports)=\S+", shipped))


def helper_jar() -> Path:
    jar = Path(__file__).parent / "helper/flink-tuner.jar"
    if not jar.is_file():
        raise MachineError("The helper jar has not been built. Install the package: pip install -e .")
    return jar


def java_command() -> str:
    home = os.environ.get("JAVA_HOME")
    found = (home and shutil.which("java", path=Path(home, "bin"))) or shutil.which("java")
    if not found:
        raise MachineError("Java was not found. Install Java 17 (apt install openjdk-17-jre-headless).")
    return found


def require_java() -> None:
    java_command()
