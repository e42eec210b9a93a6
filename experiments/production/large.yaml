# The window aggregate with 16 GB of state and checkpoints three minutes apart.
name: production-large
workload: {builtin: window-aggregate, keys: 15_000_000, rate: 70%}
container: {memory: 4g, cpus: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 3min
  execution.checkpointing.dir: s3://example-bucket/checkpoints
