"""Says where a figure comes from, in the same words everywhere."""

from collections.abc import Iterable

from objectives.measurement import Measurement


def scale_text(scale: int) -> str:
    return "full size" if scale == 1 else f"1/{scale} scale"


def origin(m: Measurement) -> str:
    """Of its latency, checkpoint time, headroom and capacity."""
    if m.scale == 1:
        return m.source
    return f"{'measured at' if m.source == 'measured' else 'predicted from'} {scale_text(m.scale)}"


def origins(trials: Iterable[Measurement]) -> str:
    return " or ".join(dict.fromkeys(map(origin, trials)))
