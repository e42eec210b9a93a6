"""Keeps the built state of all workloads under a size."""

import os
import shutil
from pathlib import Path

from flink_config.errors import InputError
from flink_config.sizes import parse_size
from objectives.locks import locked

_LIMIT = "FLINK_TUNER_STATE_LIMIT"


def state_limit_bytes() -> int:
    try:
        return parse_size(os.environ.get(_LIMIT) or "20g")
    except InputError as error:
        raise InputError(error.message, key=_LIMIT) from None


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*"))


def evict(cache: Path, limit_bytes: int) -> None:
    """Removes what was used longest ago. State that a trial is using stays, even if it alone is over the limit."""
    with locked(cache.with_suffix(".lock")):
        states = sorted((each for each in cache.iterdir() if each.is_dir()), key=lambda each: each.stat().st_mtime)
        sizes = {state: folder_bytes(state) for state in states}
        for state in states:
            if sum(sizes.values()) <= limit_bytes and not state.suffix:
                continue
            with locked(state.with_suffix(".lock"), wait=False) as unused:
                if unused:
                    # Under another name first, so that a kill cannot leave half a savepoint to be restored.
                    shutil.rmtree(state if state.suffix else state.rename(state.with_suffix(".evicted")))
                    del sizes[state]
