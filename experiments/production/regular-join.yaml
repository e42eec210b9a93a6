# A join whose 3.4 GB of state has a TTL, which an interval join's does not. Only the step `miniature` needs it.
name: production-regular-join
workload: {builtin: regular-join, keys: 3_200_000, rate: 70%}
container: {memory: 4g, cpus: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 60s
  execution.checkpointing.dir: s3://example-bucket/checkpoints
