"""The installed PyFlink and what it requires, as files for an image."""

import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from objectives.errors import MachineError

PACKAGES = "python3,python-is-python3,python3-pkg-resources"
_DEBIAN_PYTHON = (3, 11)
_TARGET = "usr/local/lib/python3.11/dist-packages"


def require_matching_python() -> None:
    if sys.version_info[:2] != _DEBIAN_PYTHON:
        raise MachineError("--python copies this Python's packages to Debian's Python 3.11. Run it under 3.11.")


def python_files() -> Iterator[tuple[Path, str]]:
    """Each file here, and its path in the image."""
    # The image has Flink's jars in /opt/flink already.
    wanted, seen = ["apache-flink"], {"apache-flink-libraries"}
    while wanted:
        name = canonicalize_name(wanted.pop())
        if name in seen:
            continue
        seen.add(name)
        installed = distribution(name)
        requirements = map(Requirement, installed.requires or ())
        wanted += [each.name for each in requirements if not each.marker or each.marker.evaluate({"extra": ""})]
        for file in installed.files or ():
            if ".." not in file.parts and Path(file.locate()).is_file():
                yield Path(file.locate()), f"{_TARGET}/{file}"
