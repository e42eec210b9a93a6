"""The latency that Flink's network buffers cause by themselves, which no RocksDB setting can lower."""

from collections.abc import Mapping

from flink_config.options import effective
from flink_config.sizes import parse_duration
from objectives.measurement import Measurement

_TIMEOUT = "execution.buffer-timeout."
# Sound settings at light load have a p99 of 95 to 105 ms under the default timeout of 100 ms.
_MARGIN, _LEAST_MARGIN_MS = 0.1, 5.0


def buffer_timeout_ms(options: Mapping[str, str]) -> float:
    """Zero where no record waits for a timeout."""
    interval = (effective(options, _TIMEOUT + "interval") or "0").strip()
    if (effective(options, _TIMEOUT + "enabled") or "").strip().lower() == "false" or interval.startswith("-"):
        return 0.0
    return 1000 * parse_duration(interval)


def is_floor(latency_ms: float, options: Mapping[str, str]) -> bool:
    """A p99 well under the timeout is no floor: there the buffers fill first, and settings differ severalfold."""
    timeout_ms = buffer_timeout_ms(options)
    return timeout_ms > 0 and abs(latency_ms - timeout_ms) <= max(_MARGIN * timeout_ms, _LEAST_MARGIN_MS)


def at_latency_floor(m: Measurement) -> bool:
    """Whether its p99 is Flink's buffer timeout, give or take a little."""
    return m.latency_p99_ms is not None and is_floor(m.latency_p99_ms, m.options)
