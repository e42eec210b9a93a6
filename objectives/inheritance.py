"""Which of production's options a trial may take.

The list names what is let in, so an option that nobody thought of stays out. Paths, addresses, high
availability, reporters and credentials are never on it.
"""

import re
from collections.abc import Mapping

from flink_config.collector import JVM_OPTION_KEYS
from flink_config.environment import jvm_flags
from flink_config.secrets import redact_options

_TAKEN = (
    "classloader.",
    "execution.async-state.",
    "execution.buffer-timeout",
    "execution.checkpointing.",
    "pipeline.",
    "python.",
    "state.backend.type",
    "state.backend.rocksdb.",
    "state.latency-track.",
    "state.size-track.",
    "table.",
    "taskmanager.memory.",
    "taskmanager.network.memory.",
    "taskmanager.runtime.",
)
_NOT_TAKEN = (
    "execution.checkpointing.externalized-checkpoint-retention",
    "execution.checkpointing.local-backup.",
    "execution.checkpointing.storage",
    "pipeline.cached-files",
    "pipeline.classpaths",
    "pipeline.global-job-parameters",
    "pipeline.jars",
    "pipeline.jobvertex-parallelism-overrides",
    "python.archives",
    "python.files",
    "python.pythonpath",
    "python.requirements",
    "state.backend.rocksdb.log.",
    "state.backend.rocksdb.metrics.",
    "table.catalog-",
    "table.exec.resource.default-parallelism",
    "table.workflow-scheduler.",
)
_PLACE_KEY = re.compile(r"(dirs?|directory|paths?|uri|url|address|host|endpoint|port)$")


def inheritable(options: Mapping[str, str]) -> dict[str, str]:
    """The part of `options`, whose keys are canonical, that is safe in a trial and in a report."""
    redacted = redact_options(options)
    taken = {}
    for key, value in options.items():
        if key in JVM_OPTION_KEYS:
            if flags := jvm_flags(value):
                taken[key] = flags
        elif (
            key.startswith(_TAKEN)
            and not key.startswith(_NOT_TAKEN)
            and not _PLACE_KEY.search(key)
            and "://" not in value
            and redacted[key] == value
        ):
            taken[key] = value
    return taken
