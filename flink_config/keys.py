"""The option keys that the rules refer to by name."""

ROCKSDB = "state.backend.rocksdb."
FORST = "state.backend.forst."
AUTOSCALER_PREFIXES = ("job.autoscaler.", "kubernetes.operator.job.autoscaler.")
MEMORY = "taskmanager.memory."
FLINK_FAMILIES = ("state.", "taskmanager.", "jobmanager.", "execution.", "pipeline.", "restart-strategy.")

BACKEND = "state.backend.type"
BACKENDS_OF_FLINK_1 = ("filesystem", "jobmanager")  # both keep state on the heap
SLOTS = "taskmanager.numberOfTaskSlots"
PARALLELISM = "parallelism.default"
PARALLELISM_OVERRIDES = "pipeline.jobvertex-parallelism-overrides"
INTERVAL = "execution.checkpointing.interval"
CHECKPOINT_FOLDER = "execution.checkpointing.dir"
CHECKPOINT_STORAGE = "execution.checkpointing.storage"
REGISTRATION_TIMEOUT = "taskmanager.registration.timeout"
INCREMENTAL = "execution.checkpointing.incremental"
LIMIT_FACTOR = "kubernetes.taskmanager.memory.limit-factor"
CPU_AMOUNT = "kubernetes.taskmanager.cpu.amount"
CPU_LIMIT_FACTOR = "kubernetes.taskmanager.cpu.limit-factor"

TASK_MANAGER_ENV = "containerized.taskmanager.env."
NODE_SELECTOR = "kubernetes.taskmanager.node-selector"
TOLERATIONS = "kubernetes.taskmanager.tolerations"
PULL_SECRETS = "kubernetes.container.image.pull-secrets"
PLACEMENT = (NODE_SELECTOR, TOLERATIONS, PULL_SECRETS)
MERGE_BY_NAME = "kubernetes.operator.pod-template.merge-arrays-by-name"
_WORKING_FOLDERS = ("process.taskmanager.working-dir", "process.working-dir", "io.tmp.dirs")
LOCAL_FOLDER = ROCKSDB + "localdir"
# In each of these three, the first key that is set counts.
ROCKSDB_FOLDERS = (LOCAL_FOLDER, *_WORKING_FOLDERS)
RECOVERY_FOLDERS = ("execution.checkpointing.local-backup.dirs", *_WORKING_FOLDERS)
LOCAL_RECOVERY = ("execution.checkpointing.local-backup.enabled", "execution.state-recovery.from-local")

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
WRITE_BUFFERS_TO_MERGE = ROCKSDB + "writebuffer.number-to-merge"
BLOCK_CACHE_SIZE = ROCKSDB + "block.cache-size"
COMPRESSION = ROCKSDB + "compression.per.level"
PARTITIONED_FILTERS = ROCKSDB + "memory.partitioned-index-filters"
PREDEFINED = ROCKSDB + "predefined-options"


def is_read_at_start(key: str) -> bool:
    """Whether only the TaskManager's own configuration can set this key, and a job cannot."""
    of_the_pod = (TASK_MANAGER_ENV, *PLACEMENT, MERGE_BY_NAME, *_WORKING_FOLDERS)
    return key.startswith(("taskmanager.", "env.java.", *of_the_pod)) or key == FIXED_PER_TM


def backend_name(value: str) -> str:
    """`rocksdb`, `forst` or another name in lower case, also where the value names the backend's factory class."""
    name = value.lower()
    return next((known for known in ("rocksdb", "forst") if name.endswith(known + "statebackendfactory")), name)
