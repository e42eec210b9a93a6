image:
  repository: flink
  tag: "2.0.0"
flink:
  params: |
    state.backend.type: rocksdb
    state.backend.rocksdb.thread.num: 2
    execution.checkpointing.incremental: true
    taskmanager.memory.managed.size: 900m
taskmanager:
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: 3
    taskmanager.memory.process.size: 3g
  resources:
    limits:
      memory: 3Gi
      cpu: 2
