"""What to know before rolling a change out."""

from __future__ import annotations

from flink_config import keys
from flink_config.files import FlinkConfig


def cautions(config: FlinkConfig) -> list[str]:
    found = []
    if config.job and config.job.upgrade_mode == "stateless":
        found.append(
            "upgradeMode is stateless (also the operator's default), so the restart that applies this change "
            "drops the job's state. Set spec.job.upgradeMode to savepoint or last-state first."
        )
    for key in (prefix + "memory.tuning.enabled" for prefix in keys.AUTOSCALER_PREFIXES):
        if config.options.get(key, "").lower() == "true":
            found.append(
                "The operator's memory autotuning would overwrite the process size, the managed fraction and "
                f"the JVM overhead. Set {key} to false to keep them."
            )
    return found
