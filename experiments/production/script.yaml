# A SQL script as a user would have it. It is held out: no choice in the design may rest on a run of it.
name: production-script
workload:
  sql: parcels.sql
  rate: 70%
  state: 3g
  tables:
    parcels: {columns: {label: {length: 700}}}
    scans: {weight: 3}
container: {memory: 4g, cpus: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 60s
  execution.checkpointing.dir: s3://example-bucket/checkpoints
