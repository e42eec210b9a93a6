# An interval join in two slots, with 3.4 GB of state. A timer removes each row when its time is up.
name: production-interval-join
workload: {builtin: interval-join, keys: 3_200_000, rate: 70%}
container: {memory: 4g, cpus: 2, slots: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 60s
  execution.checkpointing.dir: s3://example-bucket/checkpoints
