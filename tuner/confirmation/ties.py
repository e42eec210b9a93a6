"""Tells when latency cannot decide a contest, because Flink's buffer timeout sets it on both sides."""

from collections.abc import Sequence

from tuner.records.confirmation import Pair
from tuner.records.latency_floor import at_latency_floor

# Buffers that fill before the timeout give a lower latency, and that does differ between settings.
_ALIKE = 1.1


def is_tied(pair: Pair) -> bool:
    a, b = pair.rival.latency_p99_ms or 0, pair.finalist.latency_p99_ms or 0
    return at_latency_floor(pair.rival) and at_latency_floor(pair.finalist) and max(a, b) <= _ALIKE * min(a, b)


def latency_is_tied(pairs: Sequence[Pair]) -> bool:
    return sum(map(is_tied, pairs)) > len(pairs) / 2
