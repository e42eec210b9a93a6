"""What RocksDB says that it runs with, from the OPTIONS files that it writes, in Flink's terms."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from flink_config.keys import ROCKSDB
from flink_config.options import effective
from flink_config.sizes import GIB, KIB, format_size, parse_size
from flink_config.values import parse_list

_LEVELS = 7
_CODECS = {"kBZip2Compression": "BZLIB2", "kZSTD": "ZSTD"}


def _size(text: str) -> str:
    return format_size(parse_size(text))


def _layout(codecs: list[str]) -> str:
    """The last codec repeats downward, so repeats at the end say nothing."""
    codecs = [codec.upper() for codec in codecs[:_LEVELS]]
    while len(codecs) > 1 and codecs[-1] == codecs[-2]:
        codecs.pop()
    return ";".join(codecs)


def _codecs(text: str) -> str:
    return _layout(
        [f"{_CODECS.get(name, name[1:].removesuffix('Compression'))}_COMPRESSION" for name in re.findall(r"k\w+", text)]
    )


# RocksDB's name -> Flink's key, and how to spell the value as Flink does.
_OPTIONS: dict[str, tuple[str, Callable[[str], str]]] = {
    "write_buffer_size": ("writebuffer.size", _size),
    "max_write_buffer_number": ("writebuffer.count", str),
    "min_write_buffer_number_to_merge": ("writebuffer.number-to-merge", str),
    "max_background_jobs": ("thread.num", str),
    "max_open_files": ("files.open", str),
    "compression_per_level": ("compression.per.level", _codecs),
    "block_size": ("block.blocksize", _size),
    "filter_policy": ("use-bloom-filter", lambda text: str(text != "nullptr").lower()),
    "partition_filters": ("memory.partitioned-index-filters", str),
    "compaction_style": ("compaction.style", lambda text: text.removeprefix("kCompactionStyle").upper()),
    "level_compaction_dynamic_level_bytes": ("compaction.level.use-dynamic-size", str),
    "target_file_size_base": ("compaction.level.target-file-size-base", _size),
    "max_bytes_for_level_base": ("compaction.level.max-size-level-base", _size),
}


def running_values(options_files: str) -> dict[str, set[str]]:
    """Every value that an option has in some database or column family."""
    values: dict[str, set[str]] = defaultdict(set)
    for name, text in re.findall(r"^\s+(\w+)=(.+)$", options_files, re.MULTILINE):
        if name in _OPTIONS:
            key, spell = _OPTIONS[name]
            values[ROCKSDB + key].add(spell(text))
    return dict(values)


def expected_values(options: Mapping[str, str], *, shared_cache: bool) -> dict[str, str]:
    """What `running_values` gives if nothing overrides `options`, with RocksDB's silent corrections."""
    set_to = {key: (effective(options, ROCKSDB + key) or "").lower() for key, _ in _OPTIONS.values()}
    count, open_files = max(2, int(set_to["writebuffer.count"])), int(set_to["files.open"])
    style = set_to["compaction.style"].upper()
    corrected = {
        **{key: _size(set_to[key]) for key, spell in _OPTIONS.values() if spell is _size},
        "writebuffer.size": format_size(min(max(parse_size(set_to["writebuffer.size"]), 64 * KIB), 64 * GIB)),
        "writebuffer.count": str(count),
        "writebuffer.number-to-merge": str(min(int(set_to["writebuffer.number-to-merge"]), count - 1)),
        "files.open": str(open_files if open_files == -1 else max(20, open_files)),
        "compression.per.level": _layout(parse_list(set_to["compression.per.level"])),
        "compaction.style": style,
    }
    if style != "LEVEL":
        corrected["compaction.level.use-dynamic-size"] = "false"
    if not shared_cache:
        corrected["memory.partitioned-index-filters"] = "false"
    return {ROCKSDB + key: value for key, value in (set_to | corrected).items()}
