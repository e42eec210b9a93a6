"""The latency that Flink's network buffers cause by themselves, which no RocksDB setting can lower."""

from collections.abc import Mapping

from flink_config.options import effective
from flink_config.sizes import parse_duration
from objectives.measurement import Measurement

_TIMEOUT = "execution.buffer-timeout."
# Sound settings at light load have a p99 of 1 to 5 ms over the default timeout of 100 ms.
_MARGIN, _LEAST_MARGIN_MS = 0.1, 5.0


def latency_floor_ms(options: Mapping[str, str]) -> float:
    """The highest p99 that the buffer timeout explains. Zero where no record waits for a timeout."""
    interval = (effective(options, _TIMEOUT + "interval") or "0").strip()
    if (effective(options, _TIMEOUT + "enabled") or "").strip().lower() == "false" or interval.startswith("-"):
        return 0.0
    timeout_ms = 1000 * parse_duration(interval)
    return timeout_ms and timeout_ms + max(_MARGIN * timeout_ms, _LEAST_MARGIN_MS)


def at_latency_floor(m: Measurement) -> bool:
    """Whether its p99 is no more than Flink's buffer timeout plus a little."""
    return m.latency_p99_ms is not None and 0 < m.latency_p99_ms <= latency_floor_ms(m.options)
