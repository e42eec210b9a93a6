# An interval join whose RocksDB memory is unmanaged, with the large buffers that many guides suggest. Each of its
# states gets its own cache and write buffers, so the TaskManager runs out of memory.
name: oom-join
workload: {builtin: interval-join, keys: 350_000, skew: 0.7, rate: 3000}
container: {memory: 1280m, cpus: 2}
flink:
  execution.checkpointing.incremental: true
  execution.checkpointing.interval: 3s
  taskmanager.memory.managed.fraction: 0
  state.backend.rocksdb.memory.managed: false
  state.backend.rocksdb.block.cache-size: 512m
  state.backend.rocksdb.writebuffer.size: 256m
  state.backend.rocksdb.writebuffer.count: 4
search:
  preset: core
  bloom_filter: [false, true]
measure: {warmup: 6s, window: 12s, burst: 4s}
budget: {trials: 7}
confirm: {soak: 15m}
