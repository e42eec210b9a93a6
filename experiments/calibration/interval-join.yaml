# Recorded trials of this file fit the surrogate. See docs/surrogate.md.
name: calibration-interval-join
workload: {builtin: interval-join, keys: 400_000, rate: 1500, skew: 0.7}
container: {memory: 1280m, cpus: 2}
measure: {warmup: 8s, window: 16s, burst: 8s}
