"""The option keys that the rules refer to by name."""

ROCKSDB = "state.backend.rocksdb."
FORST = "state.backend.forst."
AUTOSCALER_PREFIXES = ("job.autoscaler.", "kubernetes.operator.job.autoscaler.")
MEMORY = "taskmanager.memory."

BACKEND = "state.backend.type"
SLOTS = "taskmanager.numberOfTaskSlots"
PARALLELISM = "parallelism.default"
PARALLELISM_OVERRIDES = "pipeline.jobvertex-parallelism-overrides"
INTERVAL = "execution.checkpointing.interval"
INCREMENTAL = "execution.checkpointing.incremental"
LIMIT_FACTOR = "kubernetes.taskmanager.memory.limit-factor"
CPU_AMOUNT = "kubernetes.taskmanager.cpu.amount"
CPU_LIMIT_FACTOR = "kubernetes.taskmanager.cpu.limit-factor"

PROCESS_SIZE = MEMORY + "process.size"
FLINK_SIZE = MEMORY + "flink.size"
TASK_HEAP = MEMORY + "task.heap.size"
MANAGED_SIZE = MEMORY + "managed.size"
MANAGED_FRACTION = MEMORY + "managed.fraction"
CONSUMER_WEIGHTS = MEMORY + "managed.consumer-weights"

USE_MANAGED = ROCKSDB + "memory.managed"
FIXED_PER_SLOT = ROCKSDB + "memory.fixed-per-slot"
FIXED_PER_TM = ROCKSDB + "memory.fixed-per-tm"
WRITE_BUFFER_RATIO = ROCKSDB + "memory.write-buffer-ratio"
HIGH_PRIORITY_RATIO = ROCKSDB + "memory.high-prio-pool-ratio"
WRITE_BUFFER_SIZE = ROCKSDB + "writebuffer.size"
WRITE_BUFFER_COUNT = ROCKSDB + "writebuffer.count"
BLOCK_CACHE_SIZE = ROCKSDB + "block.cache-size"
COMPRESSION = ROCKSDB + "compression.per.level"
PARTITIONED_FILTERS = ROCKSDB + "memory.partitioned-index-filters"
PREDEFINED = ROCKSDB + "predefined-options"


def is_read_at_start(key: str) -> bool:
    """Whether only the TaskManager's own configuration can set this key, and a job cannot."""
    return key.startswith(("taskmanager.", "env.java.")) or key == FIXED_PER_TM


def backend_name(value: str) -> str:
    """`rocksdb`, `forst` or another name in lower case, also where the value names the backend's factory class."""
    name = value.lower()
    return next((known for known in ("rocksdb", "forst") if name.endswith(known + "statebackendfactory")), name)
