"""Runs and pairs with exactly the figures that a test asks for."""

import math
import statistics

from scipy.special import stdtrit

from objectives.measurement import Measurement, Soak
from objectives.requirements import Requirements
from tuner.confirmation.boundaries import critical_t
from tuner.records.confirmation import Confirmation, Finalist, Pair
from tuner.records.trial import Entry

LIMIT = 1_000_000_000
REQUIRE = Requirements(LIMIT, LIMIT // 10)
SOAK = Soak(seconds=600, restart_s=5, catch_up_s=5, growth_bytes=0, climbing=False, checkpoints_s=[])


def run(outcome="ok", latency=100.0, checkpoint=1.0, headroom=0.3, capacity=5000.0, speed=100.0, **more):
    """`headroom` is a share of the limit. A capacity under 1,200 misses its requirement."""
    fields = {
        "latency_p99_ms": latency,
        "checkpoint_s": checkpoint,
        "headroom_bytes": None if headroom is None else round(headroom * LIMIT),
        "capacity_eps": capacity,
        "machine_speed": speed,
    }
    usual = {"source": "measured", "options": {}, "rate_eps": 1000, "room_bytes": LIMIT}
    return REQUIRE.judge(Measurement(outcome=outcome, **usual | fields | more))


def dead(outcome="oom_killed", **more):
    return run(outcome, **{"latency": None, "checkpoint": None, "headroom": None, "capacity": None} | more)


def entry(number=0, baseline=False, hardware="a", slowed=False, **figures):
    return Entry(**dict(run(**figures)), number=number, is_baseline=baseline, hardware=hardware, slowed=slowed)


def paired(rivals, finalists=None):
    finalists = finalists or [run()] * len(rivals)
    return [Pair(rival=a, finalist=b, finalist_first=True) for a, b in zip(rivals, finalists, strict=True)]


def gains(count, mean, error=0.0):
    """Values with exactly this mean and standard error."""
    steps = [n - (count - 1) / 2 for n in range(count)]
    return [mean + error * math.sqrt(count) * step / statistics.stdev(steps) for step in steps]


def with_chance(count, mean, chance):
    """Gains that noise alone gives with this chance."""
    return gains(count, mean, mean / stdtrit(count - 1, 1 - chance))


def with_bound(count, mean, quantile, bound):
    return gains(count, mean, (bound - mean) / stdtrit(count - 1, quantile))


def with_low(count, mean, low, error_rate, most_pairs):
    """Gains whose lower bound over all looks is `low`."""
    return gains(count, mean, (mean - low) / critical_t(count, most_pairs, error_rate))


def gaining(latency, checkpoint=None, headroom=None):
    """Pairs in which the finalist has these gains, far above the latency floor."""
    none = [0] * len(latency)
    rows = zip(latency, checkpoint or none, headroom or none, strict=True)
    own = [run(latency=1000 / math.exp(a), checkpoint=1 / math.exp(b), headroom=0.3 + c) for a, b, c in rows]
    return paired([run(latency=1000)] * len(own), own)


def finalist(name):
    return Finalist(options={"setting": name}, changes={"setting": name}, trial=1)


def confirmation(finalists="", standing=None, **more):
    fields = {"trials": 9, "prefer": "latency", "pairs": 6, "worker": "", "hardware": ""} | more
    return Confirmation(finalists=[*map(finalist, finalists)], standing=standing and finalist(standing), **fields)
