"""The memory figures of a trial, from the samples that were taken while it ran."""

import statistics
from collections.abc import Sequence
from typing import Any

from objectives.errors import TrialFaultError
from objectives.measurement import MemorySample

_AT_THE_LIMIT = 0.95


def is_at_the_limit(series: Sequence[MemorySample], limit_bytes: int) -> bool:
    # The peak of the last seconds: memory drops for a moment with every flush.
    return max((sample.resident_bytes for sample in series[-25:]), default=0) >= _AT_THE_LIMIT * limit_bytes


def memory_figures(
    series: Sequence[MemorySample], limit_bytes: int, unfilled_cache_bytes: int, *, killed: bool
) -> dict[str, Any]:
    """The part of the block cache that is still empty counts as used, because a longer run would fill it."""
    if not series:
        raise TrialFaultError("The TaskManager's memory could not be read. Is the memory cgroup enabled?")
    peak = max(sample.resident_bytes for sample in series)
    headroom = limit_bytes - peak - unfilled_cache_bytes
    caches = [sample.page_cache_bytes for sample in series[-10:] if sample.page_cache_bytes is not None]
    return {
        # A kill means that the limit was reached, even between two samples.
        "headroom_bytes": min(0, headroom) if killed else headroom,
        "peak_resident_bytes": peak,
        "page_cache_bytes": round(statistics.fmean(caches)) if caches else None,
        "memory_series": series,
    }
