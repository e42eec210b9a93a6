"""The choice of state backend, and RocksDB settings that do not do what they seem to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from flink_config import keys
from flink_config.catalogue import declarations
from flink_config.findings import Finding
from flink_config.keys import ROCKSDB
from flink_config.lint.subject import Subject
from flink_config.secrets import quoted
from flink_config.sizes import KIB, TIB, format_size, human_size, parse_size
from flink_config.values import parse_int, parse_list

_BACKENDS = ("rocksdb", "hashmap", "forst")
_OLD_FACTORY = re.compile(r"^org\.apache\.flink\..*\.(fs|memory)statebackendfactory$")
_CLASS_NAME = re.compile(r"[\w$]+(\.[\w$]+)+", re.ASCII)


def backend_choice(subject: Subject) -> Iterator[Finding]:
    backend = subject.config.backend
    rocksdb_keys = [key for key in subject.config.options if key.startswith(ROCKSDB)]
    if backend == "forst":
        message = (
            "this job uses ForSt, whose memory is not checked or tuned here; the memory split holds, "
            "but there is no RocksDB budget"
        )
        yield subject.finding("warning", "forst", keys.BACKEND, message)
    elif backend and not _CLASS_NAME.fullmatch(backend) and backend not in _BACKENDS + keys.BACKENDS_OF_FLINK_1:
        message = f"{quoted(backend)} is not a state backend; write one of {', '.join(_BACKENDS)}"
        yield subject.finding("error", "invalid-value", keys.BACKEND, message)
        return
    elif backend and _CLASS_NAME.fullmatch(backend):
        message = "this backend comes from a factory class, so its memory is not checked here"
        yield subject.finding("info", "other-backend", keys.BACKEND, message)
        return
    if backend is None:
        message = (
            "no state backend is selected here, and Flink's default is hashmap, not RocksDB; "
            f"set {keys.BACKEND} "
            "to rocksdb, unless the job's code or the cluster does"
        )
        doubtful = subject.is_fragment or not rocksdb_keys
        key = next(iter(rocksdb_keys), keys.BACKEND)
        yield subject.finding("info" if doubtful else "warning", "other-backend", key, message)
    elif backend != "rocksdb" and rocksdb_keys:
        message = (
            f"the backend is {backend}, so the {ROCKSDB}* keys ({len(rocksdb_keys)} here) have no effect; "
            f"remove them, or set {keys.BACKEND} to rocksdb"
        )
        yield subject.finding("warning", "other-backend", rocksdb_keys[0], message)


def removed_backend(subject: Subject) -> Iterator[Finding]:
    config = subject.config
    if config.is_flink_1 or not (
        config.backend in keys.BACKENDS_OF_FLINK_1 or _OLD_FACTORY.search(config.backend or "")
    ):
        return
    fix = f"write hashmap, and set {keys.CHECKPOINT_FOLDER}"
    if config.flink_version:
        message = (
            f"Flink 2.x has no such backend, and fails with 'Cannot find configured state backend factory class'; {fix}"
        )
        yield subject.finding("error", "removed-backend", keys.BACKEND, message)
    else:
        yield subject.finding(
            "info", "removed-backend", keys.BACKEND, f"only Flink 1.x has this backend; for 2.x {fix}"
        )


def wrong_units(subject: Subject) -> Iterator[Finding]:
    for key, text in subject.config.options.items():
        is_size = any(option.type == "memorysize" for option in declarations().get(key, ()))
        size = subject.value(key, parse_size) if is_size and key.startswith(ROCKSDB) else None
        number = re.match(r"\s*([0-9]+)", text)
        if not size or not number:
            continue
        # A byte count of even one MiB with `m` after it comes to a TiB.
        if size >= TIB:
            fix = f"write {format_size(int(number[1]))}" if int(number[1]) >= KIB else "check the unit"
            message = f"this is {human_size(size)}, probably a count of bytes with a unit after it; {fix}"
            yield subject.finding("error", "wrong-unit", key, message)
        elif size < KIB and text.strip().isdigit():
            message = f"a bare number is bytes, so this is {size} bytes; add a unit, as in {size}m or {size}k"
            yield subject.finding("warning", "wrong-unit", key, message)


def silently_changed(subject: Subject) -> Iterator[Finding]:
    count = subject.value(keys.WRITE_BUFFER_COUNT, parse_int)
    merge_key = keys.WRITE_BUFFERS_TO_MERGE
    merge = subject.value(merge_key, parse_int)
    if count == 1:
        message = "RocksDB keeps at least 2 write buffers; write 2"
        yield subject.finding("info", "adjusted-value", keys.WRITE_BUFFER_COUNT, message)
    if count and merge and merge >= max(count, 2):
        message = f"RocksDB lowers this to {max(count, 2) - 1}, one less than the buffer count; raise the count"
        yield subject.finding("warning", "adjusted-value", merge_key, message)
    for codec in dict.fromkeys(subject.value(keys.COMPRESSION, parse_list) or ()):
        if codec.upper() in ("XPRESS_COMPRESSION", "DISABLE_COMPRESSION_OPTION"):
            message = f"{codec} parses, but is no codec on Linux; write NO_COMPRESSION or LZ4_COMPRESSION"
            yield subject.finding("warning", "unusable-compression", keys.COMPRESSION, message)
