"""What to know before rolling a change out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from flink_config.autoscaler import autotuning_key
from flink_config.files import FlinkConfig
from flink_config.files.model import Entry
from flink_config.files.source import Source
from flink_config.files.templates import PLACEHOLDER, variable_names


def cautions(config: FlinkConfig) -> list[str]:
    found = []
    if config.job and config.job.upgrade_mode == "stateless":
        found.append(
            "upgradeMode is stateless (also the operator's default), so the restart that applies this change "
            "drops the job's state. Set spec.job.upgradeMode to savepoint or last-state first."
        )
    if key := autotuning_key(config.options):
        found.append(
            "The operator's memory autotuning would overwrite the process size, the managed fraction and "
            f"the JVM overhead. Set {key} to false to keep them."
        )
    return found


def lost_placeholders(old_source: Source, old: FlinkConfig, new_source: Source, new: FlinkConfig) -> Iterator[str]:
    """One note for each setting that a tool filled in, and that the edit has fixed or removed."""
    kept = Counter((entry.key, written) for entry, written in _with_placeholders(new_source, new))
    for entry, written in _with_placeholders(old_source, old):
        kept[entry.key, written] -= 1
        if kept[entry.key, written] < 0:
            # Only the name: a default may be a credential.
            names = " and ".join(f"${{{name}}}" for name in variable_names(written))
            yield (
                f"Line {old_source.line_at(entry.start)} takes {entry.key} from {names or 'a placeholder'}."
                " The change drops that placeholder, so a value that is given for it no longer reaches this key."
            )


def _with_placeholders(source: Source, config: FlinkConfig) -> Iterator[tuple[Entry, str]]:
    for section in config.sections:
        for entry in section.entries:
            if PLACEHOLDER.search(written := source.text[slice(*entry.value_span)]):
                yield entry, written
