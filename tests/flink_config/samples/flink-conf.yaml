# Clickstream sessions
env.java.opts.taskmanager: -Dnote=x: y -XX:+UseParallelGC
taskmanager.memory.process.size: 3072 mb  # was 2g
taskmanager.numberOfTaskSlots: 3
taskmanager.memory.managed.size: 900m

state.backend: rocksdb
state.backend.incremental: true
state.backend.rocksdb.thread.num: 2
