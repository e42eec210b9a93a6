"""Sizes and durations as Flink and Kubernetes spell them."""

from __future__ import annotations

import math
import re
from fractions import Fraction

from flink_config.errors import InputError
from flink_config.secrets import quoted

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB
TIB = 1024 * GIB
MAX_BYTES = 2**63 - 1

_SIZE_UNITS = {
    name: factor
    for factor, names in {
        1: ("", "b", "bytes"),
        KIB: ("k", "kb", "kibibytes"),
        MIB: ("m", "mb", "mebibytes"),
        GIB: ("g", "gb", "gibibytes"),
        TIB: ("t", "tb", "tebibytes"),
    }.items()
    for name in names
}
_UNIT_NANOSECONDS = {
    name: factor
    for factor, names in {
        1: "ns nano nanos nanosecond nanoseconds",
        10**3: "µs micro micros microsecond microseconds",
        10**6: "ms milli millis millisecond milliseconds",
        10**9: "s sec secs second seconds",
        60 * 10**9: "m min minute minutes",
        3600 * 10**9: "h hour hours",
        86400 * 10**9: "d day days",
    }.items()
    for name in names.split()
}
_QUANTITY_UNITS = {
    "": Fraction(1),
    "m": Fraction(1, 1000),
    **{unit: Fraction(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{unit + "i": Fraction(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}
_WHOLE_NUMBER_AND_UNIT = re.compile(r"\s*0*([0-9]{1,30})\s*([a-zµ]*)\s*", re.ASCII)
_ISO_DURATION = re.compile(
    r"p(?=.)(?:(\d{1,9})d)?(?:t(?=.)(?:(\d{1,9})h)?(?:(\d{1,9})m)?(?:(\d{1,9}(?:\.\d{1,9})?)s)?)?", re.ASCII
)
_QUANTITY = re.compile(r"\+?([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE]([+-]?[0-9]{1,2})|([A-Za-z]*))")


def parse_size(text: str) -> int:
    """Bytes of a size in Flink's syntax, where every unit is binary."""
    match = _WHOLE_NUMBER_AND_UNIT.fullmatch(text.lower())
    if not match or match[2] not in _SIZE_UNITS:
        raise InputError(f"{quoted(text)} is not a Flink size; {_size_hint(text)}")
    size = int(match[1]) * _SIZE_UNITS[match[2]]
    if size > MAX_BYTES:
        raise InputError(f"{quoted(text)} is more than Flink's largest size, 8 EiB; check the unit")
    return size


def _size_hint(text: str) -> str:
    near = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,2})?) ?([kmgt])i?b?", text.strip().lower())
    if near:
        return f"write {format_size(int(Fraction(near[1]) * _SIZE_UNITS[near[2]]))}"
    return "write a whole number and one of b, k, m, g or t, such as 512m"


def format_size(n: int) -> str:
    """The exact size in Flink's syntax, in the largest whole unit."""
    for unit, factor in (("t", TIB), ("g", GIB), ("m", MIB), ("k", KIB)):
        if n and n % factor == 0:
            return f"{n // factor}{unit}"
    return f"{n}b"


def human_size(n: float) -> str:
    """A size to read, to three or four digits: 1.5 GiB, 614 MiB."""
    value = float(n)
    for unit in ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"):
        if abs(value) < 1023.5 or unit == "EiB":
            break
        value /= 1024
    decimals = 0 if abs(value) >= 100 or unit == "B" else 1 if abs(value) >= 10 else 2
    return f"{round(value, decimals) + 0.0:g} {unit}"


def parse_duration(text: str) -> float:
    """Seconds of a duration in Flink's syntax. A bare number is milliseconds; 2.x also takes PT30S."""
    if iso := _ISO_DURATION.fullmatch(text.strip().lower()):
        return sum(float(n or 0) * unit for n, unit in zip(iso.groups(), (86400, 3600, 60, 1), strict=True))
    match = _WHOLE_NUMBER_AND_UNIT.fullmatch(text.lower())
    unit = match and (match[2] or "ms")
    if not match or unit not in _UNIT_NANOSECONDS:
        raise InputError(
            f"{quoted(text)} is not a Flink duration; write a whole number and one of ms, s, min, h or d, such as 30s"
        )
    return int(match[1]) * _UNIT_NANOSECONDS[unit] / 10**9


def parse_quantity(text: str) -> int:
    """Bytes of a Kubernetes memory quantity, where G is decimal, Gi is binary and m is a thousandth."""
    match = _QUANTITY.fullmatch(text.strip())
    if not match or (match[3] or "") not in _QUANTITY_UNITS:
        raise InputError(f"{quoted(text)} is not a Kubernetes quantity; write it like 2Gi, 1536Mi or 2G")
    factor = Fraction(10) ** int(match[2]) if match[2] else _QUANTITY_UNITS[match[3]]
    return math.ceil(Fraction(match[1]) * factor)
