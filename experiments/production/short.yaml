# A small job for the step `same`, whose confirmations must be short enough to run twenty.
name: production-short
workload: {builtin: window-aggregate, keys: 330_000, rate: 70%}
container: {memory: 1280m, cpus: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 4s
  execution.checkpointing.dir: s3://example-bucket/checkpoints
measure: {warmup: 4s, window: 8s, burst: 4s}
confirm: {soak: 1m}
