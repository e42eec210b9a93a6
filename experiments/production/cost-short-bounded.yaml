# The case `cost-short` with a bound on latency, which takes the place of "no worse than today".
name: production-cost-short-bounded
workload: {builtin: window-aggregate, keys: 200_000, rate: 50%}
container: {memory: 2g, cpus: 2, count: 12}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 4s
  execution.checkpointing.dir: s3://example-bucket/checkpoints
prefer: cost
require: {latency: 1s}
budget: {trials: 6}
measure: {warmup: 4s, window: 8s, burst: 4s}
confirm: {soak: 1m, other_backend: false}
