"""Flink options as arrays, one element a setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flink_config import keys
from flink_config.budget import arena_bytes, rocksdb_budget
from flink_config.files.assemble import image_version
from flink_config.keys import ROCKSDB
from flink_config.lookup import read
from flink_config.memory import split_memory
from flink_config.sizes import parse_size
from flink_config.values import parse_bool, parse_int, parse_list
from objectives.job import Job

Array = NDArray[Any]
NONE, SNAPPY, LZ4, DENSE = range(4)
_CODEC_KINDS = {"NO": NONE, "DISABLE": NONE, "SNAPPY": SNAPPY, "LZ4": LZ4}


@dataclass(frozen=True)
class Settings:
    limit_bytes: Array
    cpus: Array
    heap_bytes: Array
    network_bytes: Array
    # These three are for one slot. Where memory is not shared, each column family has such a cache.
    cache_bytes: Array
    write_buffer_limit_bytes: Array
    buffer_bytes: Array
    arena_bytes: Array  # a memtable takes its memory in blocks of this size
    shared: Array
    buffer_count: Array
    buffers_to_merge: Array
    threads: Array
    flush_codec: Array  # of level 0
    upper_codec: Array  # of level 1
    lower_codec: Array
    bloom: Array
    partitioned: Array
    block_bytes: Array
    interval_s: Array
    incremental: Array

    @classmethod
    def of(cls, job: Job, batch: Sequence[Mapping[str, str]]) -> "Settings":
        rows = [_row(job, job.in_force(options)) for options in batch]
        return cls(**{name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]})


def _row(job: Job, options: Mapping[str, str]) -> dict[str, float]:
    split = split_memory(options)
    budget = rocksdb_budget(options, split, job.container.slots, python=job.workload.profile.python)
    shared = budget.mode != "unshared"
    buffer_bytes = read(options, keys.WRITE_BUFFER_SIZE, parse_size)
    codecs = [
        _CODEC_KINDS.get(name.upper().split("_")[0], DENSE) for name in read(options, keys.COMPRESSION, parse_list)
    ]
    is_flink_1 = (image_version(job.container.image) or "").startswith("1.")
    return {
        "limit_bytes": job.limit_bytes(options),
        "cpus": job.cpus(options),
        "heap_bytes": split.heap,
        "network_bytes": split.network,
        "cache_bytes": budget.cache_capacity if shared else read(options, keys.BLOCK_CACHE_SIZE, parse_size),
        "write_buffer_limit_bytes": budget.write_buffer_capacity if shared else np.inf,
        "buffer_bytes": buffer_bytes,
        "arena_bytes": arena_bytes(buffer_bytes, is_flink_1=is_flink_1),
        "shared": shared,
        "buffer_count": max(2, read(options, keys.WRITE_BUFFER_COUNT, parse_int)),
        "buffers_to_merge": read(options, keys.WRITE_BUFFERS_TO_MERGE, parse_int),
        "threads": read(options, ROCKSDB + "thread.num", parse_int),
        "flush_codec": codecs[0],
        "upper_codec": codecs[:2][-1],
        "lower_codec": codecs[:3][-1],
        "bloom": read(options, ROCKSDB + "use-bloom-filter", parse_bool),
        "partitioned": shared and read(options, keys.PARTITIONED_FILTERS, parse_bool),
        "block_bytes": read(options, ROCKSDB + "block.blocksize", parse_size),
        "interval_s": job.checkpoint_interval_s(options),
        "incremental": read(options, keys.INCREMENTAL, parse_bool),
    }
