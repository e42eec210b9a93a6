# Recorded trials of this file fit the surrogate. See docs/surrogate.md.
name: calibration-regular-join
workload: {builtin: regular-join, keys: 600_000, rate: 2000, compressibility: 0.7}
container: {memory: 1536m, cpus: 2}
measure: {warmup: 8s, window: 16s, burst: 8s}
