# A small job at half of its capacity, whose cheapest TaskManager is found in half an hour.
name: production-cost-short
workload: {builtin: window-aggregate, keys: 200_000, rate: 50%}
container: {memory: 2g, cpus: 2, count: 12}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 4s
  execution.checkpointing.dir: s3://example-bucket/checkpoints
prefer: cost
budget: {trials: 6}
measure: {warmup: 4s, window: 8s, burst: 4s}
confirm: {soak: 1m, other_backend: false}
