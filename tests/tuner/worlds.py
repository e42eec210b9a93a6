"""Jobs whose true figures a test knows. A world takes a trial's options and the runner, and gives its fields."""

import random

from flink_config.keys import ROCKSDB
from objectives.measurement import PerEvent, Soak

BLOOM = ROCKSDB + "use-bloom-filter"
SEARCH = "search: {preset: core, bloom_filter: [false, true]}"
PASSED_SOAK = Soak(seconds=600, restart_s=5, catch_up_s=9, growth_bytes=0, climbing=False, checkpoints_s=[1, 1.1, 1])


def figures(latency, checkpoint=1.0, **more):
    return {
        "latency_p99_ms": latency,
        "checkpoint_s": checkpoint,
        "headroom_bytes": 500 << 20,
        "capacity_eps": 5000,
        **more,
    }


def filter_helps(gain=0.5, soak=()):
    """The bloom filter cuts latency by `gain`, and no other knob does anything."""
    noise = random.Random(0)

    def world(options, runner):
        helped = options.get(BLOOM) == "true"
        latency = 100 * (1 - gain * helped) * noise.uniform(0.995, 1.005)
        fields = figures(latency, cache_hit_rate=0.9 if helped else 0.5, heap_after_gc_share=0.1, gc_time_share=0.01)
        fields["per_event"] = PerEvent(events=1000, block_misses=2 * (1 - gain * helped))
        return fields | (dict(soak) if runner.soaking else {})

    return world
