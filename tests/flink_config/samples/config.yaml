# Clickstream sessions
taskmanager:
  numberOfTaskSlots: 3
  memory:
    process:
      size: '3g'   # as the node allows
    managed:
      size: 900m

state:
  backend:
    type: rocksdb
    rocksdb.thread.num: 2
execution.checkpointing.incremental: true
