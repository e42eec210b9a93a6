# Recorded trials of this file fit the surrogate. See docs/surrogate.md.
name: calibration-deduplication
workload: {builtin: deduplication, keys: 450_000, rate: 3000, compressibility: 0.2}
container: {memory: 1280m, cpus: 2}
measure: {warmup: 8s, window: 16s, burst: 8s}
