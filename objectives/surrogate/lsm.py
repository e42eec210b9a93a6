"""One slot's RocksDB at a given rate: its files, its flushes and compactions, and what a read costs."""

from dataclasses import dataclass

import numpy as np

from flink_config.budget import FLUSH_AT_SHARE
from flink_config.sizes import MIB
from objectives.surrogate.constants import Constants
from objectives.surrogate.settings import Array, Settings
from objectives.workloads import Profile

_LEVEL_1_BYTES = 256 * MIB
_FILES_A_COMPACTION = 4
_FILES_AT_SLOWDOWN = 20
_INDEX_BYTES_A_BLOCK = 40
_BLOOM_BYTES_A_KEY = 1.25


def _by_codec(codec: Array, none: float, snappy: float, lz4: float, dense: float) -> Array:
    return np.take([none, snappy, lz4, dense], codec.astype(int))


@dataclass(frozen=True)
class Writes:
    memtable_bytes: Array
    flush_s: Array  # of the flush that a checkpoint forces
    compaction_bytes_per_s: Array
    compacted_bytes_an_event: Array  # uncompressed
    new_file_bytes_per_s: Array
    background_cores: Array
    level_0_files: Array
    stall_share: Array


class Tree:
    def __init__(self, profile: Profile, slots: int, s: Settings, c: Constants) -> None:
        self._profile, self._s, self._c = profile, s, c
        self._state_bytes = profile.state_bytes / slots
        kept = 1 - 0.95 * profile.compressibility
        self._flush_ratio, self._upper_ratio, self._lower_ratio = (
            np.minimum(1, _by_codec(codec, 1, kept * c.snappy_size, kept * c.lz4_size, kept * c.dense_size))
            for codec in (s.flush_codec, s.upper_codec, s.lower_codec)
        )
        self._upper_share = np.minimum(1, _LEVEL_1_BYTES / self._upper_ratio / self._state_bytes)
        self.disk_bytes = c.disk_space * self._state_bytes * self._mixed(self._upper_ratio, self._lower_ratio)
        self._levels = 1 + np.ceil(np.log10(np.maximum(1, self.disk_bytes / _LEVEL_1_BYTES)))

    def _mixed(self, upper: Array, lower: Array) -> Array:
        return np.asarray(self._upper_share * upper + (1 - self._upper_share) * lower)

    def writes(self, rate_eps: Array) -> Writes:
        s, c, p = self._s, self._c, self._profile
        written = rate_eps * p.writes * p.entry_bytes
        between_checkpoints = written * s.interval_s
        merged = np.minimum(s.buffers_to_merge, s.buffer_count - 1)
        room = FLUSH_AT_SHARE * s.write_buffer_limit_bytes - p.column_families * s.arena_bytes
        flush_bytes = np.maximum(np.minimum(s.buffer_bytes * merged, room), p.entry_bytes)
        flushes_per_s = np.maximum(1, between_checkpoints / flush_bytes + 0.5) / s.interval_s

        def write_s_a_byte(codec: Array, ratio: Array) -> Array:
            coding = _by_codec(codec, 0, c.snappy_write_ns_a_byte, c.lz4_write_ns_a_byte, c.dense_write_ns_a_byte)
            return np.asarray(1e-9 * (c.write_ns_a_byte + coding + c.disk_write_ns_a_byte * ratio))

        flush_cost = write_s_a_byte(s.flush_codec, self._flush_ratio)
        upper_cost = write_s_a_byte(s.upper_codec, self._upper_ratio)
        lower_cost = write_s_a_byte(s.lower_codec, self._lower_ratio)
        # Level 0 files span all keys, so each compaction out of it rewrites level 1.
        rewritten = flushes_per_s / _FILES_A_COMPACTION * c.rewrite_share * self._upper_share * self._state_bytes
        pushed_down = written * (self._levels - 1)
        # Only one compaction out of level 0 runs at a time. Where it cannot keep up, it takes more files at once.
        spare_threads = s.threads > 2
        backlog = np.maximum(1, rewritten * upper_cost + ~spare_threads * pushed_down * lower_cost)
        rewritten = rewritten / backlog
        level_0_files = _FILES_A_COMPACTION * (backlog - 0.4)
        flush_s = c.flush_share * np.minimum(between_checkpoints, flush_bytes) * flush_cost
        waiting_for_flush = np.maximum(0, 1 - (s.buffer_count - merged) / np.maximum(written * flush_cost, 1e-9))
        return Writes(
            memtable_bytes=np.minimum(between_checkpoints, flush_bytes * s.buffer_count / merged),
            flush_s=flush_s,
            compaction_bytes_per_s=(rewritten + pushed_down) * self._upper_ratio,
            compacted_bytes_an_event=(rewritten + pushed_down) / rate_eps,
            new_file_bytes_per_s=written * self._flush_ratio + (rewritten + pushed_down) * self._upper_ratio,
            background_cores=written * flush_cost + rewritten * upper_cost + pushed_down * lower_cost,
            level_0_files=np.minimum(level_0_files, _FILES_AT_SLOWDOWN),
            stall_share=np.maximum(
                waiting_for_flush, 1 - _FILES_AT_SLOWDOWN / np.maximum(level_0_files, _FILES_AT_SLOWDOWN)
            ),
        )

    def reads(self, writes: Writes, page_cache_bytes: Array) -> tuple[Array, Array]:
        """Seconds that the reads of one event take, and the block cache's hit rate."""
        s, c, p = self._s, self._c, self._profile
        block_bytes = np.maximum(s.block_bytes, p.entry_bytes)  # a block holds at least one entry
        index_bytes = self._state_bytes * (
            _INDEX_BYTES_A_BLOCK / block_bytes + s.bloom * _BLOOM_BYTES_A_KEY / p.entry_bytes
        )
        charged = s.shared * np.minimum(s.write_buffer_limit_bytes, writes.memtable_bytes / 2)
        room = np.maximum(s.cache_bytes - charged, 1)
        # Index and filter blocks compete for a shared cache. Partitioned ones are small, so a miss costs little.
        index_miss = s.shared * (1 - 0.9 * s.partitioned) * index_bytes / (index_bytes + room)
        cached = np.clip(c.cache_efficiency * (room - s.shared * index_bytes) / self._state_bytes, 1e-6, 1)
        # Hot keys are scattered, so a block of many entries is less skewed than its keys.
        hit = cached ** (1 - p.skew * (p.entry_bytes / block_bytes) ** 0.3)

        runs = writes.level_0_files + self._levels
        passed = 1 - 0.99 * s.bloom
        probes = (p.gets + p.absent_gets + p.seeks) * runs
        in_vain = (p.gets * (runs - 1) + p.absent_gets * runs) * passed + p.seeks * runs
        misses = (p.gets + c.cold_share * in_vain * self._levels / runs) * (1 - hit)

        def read_ns_a_byte(codec: Array) -> Array:
            return c.copy_ns_a_byte + _by_codec(
                codec, 0, c.fast_read_ns_a_byte, c.fast_read_ns_a_byte, c.dense_read_ns_a_byte
            )

        decode_us = block_bytes * self._mixed(read_ns_a_byte(s.upper_codec), read_ns_a_byte(s.lower_codec)) / 1000
        on_disk = np.exp(-2 * c.page_cache_efficiency * page_cache_bytes / self.disk_bytes)
        cost_us = (
            (p.gets + in_vain) * c.probe_us
            + probes * (index_miss * c.index_miss_us + s.partitioned * c.partitioned_us)
            + misses * (c.miss_us + decode_us + on_disk * c.disk_us)
        )
        # RocksDB also counts a miss for each block that a compaction reads past the cache.
        compacted = writes.compacted_bytes_an_event / block_bytes
        return cost_us / 1e6, 1 - (misses + compacted) / (probes + p.gets + in_vain + compacted)
