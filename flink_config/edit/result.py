"""An edit that has been worked out and verified, but not yet written."""

from __future__ import annotations

import os
import stat
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from flink_config.edit.diff import unified_diff
from flink_config.errors import InputError
from flink_config.files import FlinkConfig


@dataclass(frozen=True)
class Edit:
    """`before` and `after` are the file's whole text, secrets included. `config` is what `after` gives."""

    path: Path
    before: str = field(repr=False)
    after: str = field(repr=False)
    config: FlinkConfig
    secrets: frozenset[str] = field(repr=False)
    # The keys and the values, old and new, of the changed settings.
    own: frozenset[str] = field(repr=False)
    # The lines that a diff may show around them.
    harmless: frozenset[str] = field(repr=False)
    notes: tuple[str, ...] = ()

    @property
    def changed(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        """Its path starts at the working folder, or at the file's own if the file lies elsewhere."""
        target, here = self.path.resolve(), Path.cwd()
        name = target.relative_to(here).as_posix() if target.is_relative_to(here) else target.name
        return unified_diff(name, self.before, self.after, self.own, self.secrets, self.harmless)

    def write(self) -> None:
        """Replaces the file in one step, so that a reader sees all of the change or none."""
        if not self.changed:
            return
        target = self.path.resolve()
        try:
            if target.read_bytes() != self.before.encode():
                raise InputError("changed since it was read; run the command again", file=self.path)
            if not os.access(target, os.W_OK):
                raise InputError("is read-only; make it writable, or apply the diff by hand", file=self.path)
            _replace(target, self.after.encode())
        except OSError as error:
            raise InputError(
                f"cannot be written ({error.strerror}); check its folder, or apply the diff by hand",
                file=self.path,
            ) from None


def _replace(target: Path, data: bytes) -> None:
    status = target.stat()
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".flink-tuner-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            # Only root may give a file away; anyone else keeps it as their own.
            with suppress(PermissionError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
            os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
