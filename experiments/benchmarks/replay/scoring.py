"""The score of every optimizer. It was fixed before the guided sampler was written, and is not to be tuned.

Each axis is 0 at the reference point and 1 at the baseline's noise-free figure, so the baseline alone scores 1.

| Axis       | Scale  | Reference point       |
| p99        | log    | twice the baseline's  |
| checkpoint | log    | twice the baseline's  |
| headroom   | linear | the required headroom |
"""

import math
from collections.abc import Sequence

import moocore

from objectives.measurement import Measurement
from objectives.requirements import Requirements
from tuner.search.pareto import costs

REFERENCE_FACTOR = 2.0


def scaled(m: Measurement, baseline: Measurement, require: Requirements) -> tuple[float, float, float]:
    """Higher is better in each."""
    (latency, checkpoint, memory), (base_latency, base_checkpoint, base_memory) = costs(m), costs(baseline)
    return (
        1 - math.log(latency / base_latency, REFERENCE_FACTOR),
        1 - math.log(checkpoint / base_checkpoint, REFERENCE_FACTOR),
        (memory + require.headroom_bytes) / (base_memory + require.headroom_bytes),
    )


def hypervolume(returned: Sequence[Measurement], baseline: Measurement, require: Requirements) -> float:
    """Of noise-free figures. A setting that is not truly feasible adds nothing."""
    points = [scaled(m, baseline, require) for m in returned if m.feasible]
    return float(moocore.hypervolume(points, ref=[0, 0, 0], maximise=True)) if points else 0.0
