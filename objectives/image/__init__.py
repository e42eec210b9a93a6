"""Builds a Flink image with the official layout from Debian's packages and a Flink folder, with no registry."""

import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from flink_config.errors import InputError
from flink_config.files.templates import PLACEHOLDER
from flink_config.secrets import quoted
from objectives.distribution import flink_home, flink_version
from objectives.errors import MachineError
from objectives.job import Job

_REPOSITORY = "flink-tuner/flink"
_REFERENCE = re.compile(
    r"(?:(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?/)?[a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*"
    r"(?::\w[\w.-]{0,127})?(?:@[a-z0-9+._-]+:[0-9A-Fa-f]{32,})?",
    re.ASCII,
)
_FLINK_UID = 9999
_PACKAGES = "openjdk-17-jre-headless,libjemalloc2,gettext-base,hostname"
_FOLDERS = ("bin", "conf", "lib", "opt", "plugins", "licenses")
_SETTINGS = [
    "ENV FLINK_HOME=/opt/flink",
    "ENV PATH=/opt/flink/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "ENV LANG=C.UTF-8",
    "WORKDIR /opt/flink",
    "USER flink",
    'ENTRYPOINT ["/docker-entrypoint.sh"]',
]


def default_tag(home: Path | None = None, *, python: bool = False) -> str:
    home = home or flink_home()
    version = flink_version(home)
    if version is None or not (home / "bin/taskmanager.sh").is_file():
        raise InputError("is not a Flink folder. It needs bin/ and lib/flink-dist-*.jar.", file=home)
    return f"{_REPOSITORY}:{version}{'-python' * python}"


def image_tag(job: Job) -> str:
    """Its name is checked only here, because the other runners need no image."""
    if not job.container.image:
        return default_tag(python=job.workload.profile.python)
    file, line = job.image_named_at
    require_image_name(job.container.image, "container.image", file, line)
    return job.container.image


def require_image_name(name: str, key: str, file: str | None = None, line: int | None = None) -> None:
    if not _REFERENCE.fullmatch(name):
        cause = "holds a placeholder that nothing has filled in" if PLACEHOLDER.search(name) else "is not a valid name"
        message = f"the image {quoted(name)} {cause}; give the image here, like flink:2.2"
        raise InputError(message, file=file, line=line, key=key)


def is_built_here(tag: str | None) -> bool:
    """Whether it is the default image or another of `flink-tuner image`, and so holds nothing of the user's."""
    return tag is None or tag.startswith(f"{_REPOSITORY}:")


def build_image(tag: str, home: Path | None = None, *, python: bool = False) -> None:
    # Only here, so that commands which just name an image start without Docker's client.
    from docker.utils import parse_repository_tag

    from objectives.engine import connect, engine_errors
    from objectives.image import python_layer

    require_image_name(tag, "--tag")
    if python and home:
        raise InputError("the installed PyFlink fits only its own Flink; leave out --flink-home", key="--python")
    if python:
        python_layer.require_matching_python()
    client = connect()
    client.api.timeout = 600  # for the import
    if shutil.which("mmdebstrap") is None:
        raise MachineError("mmdebstrap was not found. Install it (apt install mmdebstrap), or pull `flink`.")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root.tar")
        _bootstrap(root, f"{_PACKAGES},{python_layer.PACKAGES}" if python else _PACKAGES)
        _add_flink(root, home or flink_home(), python_layer.python_files() if python else ())
        repository, version = parse_repository_tag(tag)
        with engine_errors():
            client.api.import_image_from_file(str(root), repository, version, changes=_SETTINGS)
            client.images.get(tag)


def _bootstrap(root: Path, packages: str) -> None:
    add_user = (
        f'echo "flink:x:{_FLINK_UID}:{_FLINK_UID}::/opt/flink:/bin/bash" >> "$1/etc/passwd"; '
        f'echo "flink:x:{_FLINK_UID}:" >> "$1/etc/group"'
    )
    options = ["--variant=essential", f"--include={packages}", f"--customize-hook={add_user}"]
    done = subprocess.run(["mmdebstrap", *options, "bookworm", root], capture_output=True, text=True)
    if done.returncode:
        cause = next((line for line in done.stderr.splitlines() if line.startswith("E:")), "no reason given")
        raise MachineError(f"mmdebstrap failed ({cause}). It needs Debian's mirror, and root or user namespaces.")


def _add_flink(root: Path, home: Path, more: Iterable[tuple[Path, str]]) -> None:
    def owned_by_flink(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = _FLINK_UID
        entry.uname = entry.gname = "flink"
        entry.mode = 0o755
        return entry

    with tarfile.open(root, "a", dereference=True) as archive:
        archive.add(Path(__file__).with_name("entrypoint.sh"), "docker-entrypoint.sh", filter=owned_by_flink)
        for empty in ("opt/flink", "opt/flink/log"):
            archive.add(home, empty, recursive=False, filter=owned_by_flink)
        for file, name in more:
            archive.add(file, name, filter=owned_by_flink)
        for name in _FOLDERS:
            if (home / name).is_dir():
                archive.add(home / name, f"opt/flink/{name}", filter=owned_by_flink)
