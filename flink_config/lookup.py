"""What value Flink uses for a key: old names, predefined profiles and defaults."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from flink_config import keys
from flink_config.catalogue import declarations, renames
from flink_config.sizes import format_size
from flink_config.values import parsed

T = TypeVar("T")

_SPINNING_DISK = {"thread.num": "4", "compaction.level.use-dynamic-size": "true"}
PROFILES: Mapping[str, Mapping[str, str]] = {
    name: {keys.ROCKSDB + key: value for key, value in settings.items()}
    for name, settings in {
        "DEFAULT": {},
        "FLASH_SSD_OPTIMIZED": {"thread.num": "4"},
        "SPINNING_DISK_OPTIMIZED": _SPINNING_DISK,
        "SPINNING_DISK_OPTIMIZED_HIGH_MEM": {
            **_SPINNING_DISK,
            "block.cache-size": "256m",
            "block.blocksize": "128k",
            "compaction.level.max-size-level-base": "1g",
            "compaction.level.target-file-size-base": "256m",
            "writebuffer.size": "64m",
            "writebuffer.count": "4",
            "writebuffer.number-to-merge": "3",
            "use-bloom-filter": "true",
        },
    }.items()
}


def current_name(key: str) -> str:
    """The key that replaced this one, or the key itself."""
    return renames().get(key, (key, 0))[0]


def name_rank(key: str) -> int:
    """Among the names of one option, Flink reads the one with the lowest rank."""
    return renames().get(key, (key, 0))[1]


def canonical(options: Mapping[str, str]) -> dict[str, str]:
    """The options under their current keys. As in Flink, a current key beats its old names."""
    old_names = renames()
    result: dict[str, str] = {}
    ranks: dict[str, int] = {}
    for written, value in options.items():
        key, rank = old_names.get(written, (written, 0))
        if rank <= ranks.get(key, rank):
            result[key], ranks[key] = value, rank
    return result


def default(key: str) -> str | None:
    """Flink's default, that of 2.x where the versions differ."""
    for option in declarations().get(current_name(key), ()):
        if option.type == "memorysize" and option.default is not None:
            return format_size(int(option.default))
        return option.default
    return None


def effective(options: Mapping[str, str], key: str) -> str | None:
    """The explicit value, else that of the RocksDB profile, else Flink's default."""
    key = current_name(key)
    if key in options:
        return options[key]
    explicit = canonical(options)
    profile = PROFILES.get(explicit.get(keys.PREDEFINED, "DEFAULT"), {})
    return explicit.get(key, profile.get(key, default(key)))


def read(options: Mapping[str, str], key: str, parse: Callable[[str], T]) -> T:
    """The parsed value of a key that is set or has a default, from canonical options."""
    text = options.get(key)
    if text is None:
        text = PROFILES.get(options.get(keys.PREDEFINED, ""), {}).get(key, default(key))
    if text is None:
        raise KeyError(key)
    return parsed(key, text, parse)
