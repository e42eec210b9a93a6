"""The state that every trial restores: built once, and kept as a canonical savepoint.

A canonical restore writes all of RocksDB's files anew, so the compression and filter under test apply to every one.
"""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from flink_config.keys import MEMORY
from flink_config.memory import split_memory
from flink_config.sizes import MIB, format_size
from objectives.errors import TrialFaultError
from objectives.fingerprint import state_fingerprint
from objectives.job import Job
from objectives.locks import locked
from objectives.real.clusters.base import Kept
from objectives.real.endings import TrialEnded
from objectives.real.launch import Launcher
from objectives.real.readings.operators import KEY_COUNT_OPTION
from objectives.real.state.build import SAVEPOINT_LIMIT_S, STALL_LIMIT_S, Filled, fill, take_savepoint
from objectives.real.state.eviction import evict, folder_bytes, state_limit_bytes
from objectives.runner import PhaseListener, ProgressListener
from objectives.workloads import SqlWorkload

_RECORD = "built.json"
# The state does not depend on these, and the baseline might not survive building it.
_BUILD_OPTIONS = {
    "state.backend.type": "rocksdb",
    "state.backend.rocksdb.use-bloom-filter": "true",
    "state.backend.rocksdb.compression.per.level": "LZ4_COMPRESSION",
    "execution.checkpointing.timeout": "1 h",
    **KEY_COUNT_OPTION,
}


class BuildRecord(BaseModel):
    events: int  # the position in the log at which trials go on
    note: str | None
    kept: Kept | None = None  # where the savepoint is, if not beside this record


@dataclass(frozen=True)
class BuiltState:
    folder: Path

    @property
    def age_s(self) -> float:
        return max(0.0, time.time() - (self.folder / _RECORD).stat().st_mtime)

    @property
    def size_bytes(self) -> int:
        return self.record.kept.size_bytes if self.record.kept else folder_bytes(self.folder)

    @property
    def savepoint(self) -> Path | str:
        return self.record.kept.address if self.record.kept else self.folder

    @cached_property
    def record(self) -> BuildRecord:
        return BuildRecord.model_validate_json((self.folder / _RECORD).read_bytes())


def state_name(identity: str, job: Job, options: Mapping[str, str]) -> str:
    return state_fingerprint(identity, job.workload, job.container.subtasks, _shaping(options))


def _shaping(options: Mapping[str, str]) -> dict[str, str]:
    """These shape the job's graph, so a savepoint fits only the values that it was built with."""
    return {key: value for key, value in options.items() if key.startswith(("table.", "pipeline.", "python."))}


class StateCache:
    def __init__(
        self, folder: Path, launcher: Launcher, identity: str, on_phase: PhaseListener, on_progress: ProgressListener
    ) -> None:
        self._folder, self._launcher, self._identity = folder, launcher, identity
        self._on_phase, self.on_progress = on_phase, on_progress
        self._limit_bytes = state_limit_bytes()

    @contextmanager
    def state_for(self, job: Job, options: Mapping[str, str]) -> Iterator[BuiltState]:
        """It is safe from eviction while it is held."""
        state = BuiltState(self._folder / state_name(self._identity, job, options))
        # Private, because the state may come from the user's sample. The engine mounts it all the same.
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(state.folder.with_suffix(".lock"), shared=True):
            with locked(state.folder.with_suffix(".building")):
                if not state.folder.exists():
                    self._on_phase("building state")
                    memory = build_memory(job, roomy=self._launcher.roomy)
                    self._build(job, _shaping(options) | _BUILD_OPTIONS | memory, state.folder)
            os.utime(state.folder)
            evict(self._folder, self._limit_bytes)
            yield state

    def _build(self, job: Job, options: Mapping[str, str], folder: Path) -> None:
        try:
            # The user's own savepoint is read here only. Trials restore the canonical one that comes of it.
            origin = None if isinstance(job.workload, SqlWorkload) else job.workload.savepoint
            with self._launcher.launch(job, options, origin, purpose="build") as running:
                running.await_deployment()
                running.await_restore(SAVEPOINT_LIMIT_S if origin else STALL_LIMIT_S)
                if isinstance(job.workload, SqlWorkload):
                    filled = fill(running, job.workload, self.on_progress)
                else:
                    running.sleep(job.workload.prefill_s)
                    filled = Filled(take_savepoint(running))
                draft = running.folder / "savepoint"
                draft.mkdir()
                kept = running.cluster.keep(filled.savepoint, draft)
                record = BuildRecord(events=filled.events, note=filled.note, kept=kept)
                (draft / _RECORD).write_text(record.model_dump_json(), encoding="utf-8")
                for path in (draft, *draft.iterdir()):
                    path.chmod(0o755)
                draft.rename(folder)
        except TrialEnded as ended:
            raise TrialFaultError(f"The state could not be built: {ended.detail}.") from ended


def build_memory(job: Job, *, roomy: bool) -> dict[str, str]:
    # The job's own code may need the heap and direct memory that it has today.
    split, least = split_memory(job.baseline), (768 if roomy else 96) * MIB
    sizes = {
        "task.heap.size": max(split.task_heap, least),
        "task.off-heap.size": split.task_off_heap,
        "jvm-metaspace.size": split.jvm_metaspace,
        "managed.size": max(split.managed, least),
    }
    return {MEMORY + name: format_size(size) for name, size in sizes.items()}
