# A window aggregate with 3.4 GB of state. It reads and writes one key for every event.
name: production-window-aggregate
workload: {builtin: window-aggregate, keys: 3_200_000, rate: 70%}
container: {memory: 4g, cpus: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 60s
  execution.checkpointing.dir: s3://example-bucket/checkpoints
