"""Compiles the helper jar against Flink's own jars when the package is built."""

import shutil
import subprocess
import tempfile
import zipfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def compile_helper(helper: Path) -> None:
    """One jar serves Flink 1.20 and 2.x: it calls only what both have, and is Java 8 bytecode."""
    if shutil.which("javac") is None:
        raise SystemExit("Building flink-tuner needs javac. Install a JDK (11 or later), or install a wheel.")
    lib = Path(str(distribution("apache-flink-libraries").locate_file("pyflink/lib")))
    with tempfile.TemporaryDirectory() as classes:
        sources = sorted(str(path) for path in helper.glob("src/**/*.java"))
        flags = ["--release", "8", "-proc:none", "-nowarn", "-Xlint:none", "-cp", f"{lib}/*"]
        subprocess.run(["javac", *flags, "-d", classes, *sources], check=True)
        shutil.copytree(helper / "src/META-INF", Path(classes, "META-INF"))
        with zipfile.ZipFile(helper / "flink-tuner.jar", "w", strict_timestamps=False) as jar:
            for path in sorted(Path(classes).rglob("*")):
                jar.write(path, path.relative_to(classes))


class HelperJarHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        compile_helper(Path(self.root, "objectives/helper"))
