"""Decides what a study's result changes in a config file, and whether it still may."""

from collections.abc import Mapping
from dataclasses import replace

from flink_config import keys
from flink_config.budget import left_idle
from flink_config.collector import JVM_OPTION_KEYS
from flink_config.edit import ConfigChanges
from flink_config.errors import InputError
from flink_config.files import FlinkConfig
from flink_config.lint import Finding, new_findings, review
from flink_config.options import effective
from flink_config.sizes import MIB, human_size
from flink_config.values import same_value
from objectives.inheritance import inheritable
from objectives.job import INTERVAL
from tuner.experiment.baseline import with_defaults
from tuner.records.context import Context
from tuner.records.trial import Entry
from tuner.result.conclusion import Result, credited_changes

_RELEVANT = (keys.MEMORY, keys.ROCKSDB, keys.INCREMENTAL, INTERVAL, *JVM_OPTION_KEYS)
_AGAIN = "run the study again on this file"


def chosen_entry(result: Result, pick: int | None) -> Entry:
    if result.baseline.source == "predicted":
        raise InputError(
            f"The latest result of {result.name} was only predicted."
            " Measure it with `run --runner docker`, or choose a measured study with --runner."
        )
    if result.withdrawn and pick is None:
        raise InputError(f"There is nothing to apply to {result.name}. {result.headline}")
    chosen = result.recommended if pick is None else next((e for e in result.pareto if e.number == pick), None)
    if chosen is None:
        numbers = ", ".join(str(entry.number) for entry in result.pareto)
        raise InputError(f"trial {pick} is not in the Pareto set; write one of {numbers}", key="--pick")
    return chosen


def is_confirmed(entry: Entry, result: Result) -> bool:
    """A trial of the Pareto set never is, even the one that the confirmed advice was shortened from."""
    return result.verdict in ("change", "keep") and entry is result.recommended


def changes_for(config: FlinkConfig, entry: Entry, result: Result, context: Context) -> ConfigChanges:
    overrides = credited_changes(entry, result.trials)
    if (overrides or entry.removals) and config.backend is None and config.kind != "sql":
        # Under Flink's default backend, memory given to RocksDB would only be taken from the heap.
        overrides = {keys.BACKEND: "rocksdb", **overrides}
    # A study of release 0.1.0 does not list the keys that its advice leaves without effect.
    today = context.production_options
    idle = left_idle(today, ConfigChanges(overrides, entry.removals).applied_to(today))
    changes = ConfigChanges(overrides, [*entry.removals, *idle])
    # A script holds only some of the settings, so it cannot show whether they changed.
    if config.kind != "sql":
        _require_as_studied(config, changes, context, _tried_limit(entry, context))
    return changes


def require_tried_limit(changed: FlinkConfig, entry: Entry, context: Context) -> None:
    """Or the advice would come with a headroom that no trial had. Flink rounds a pod's limit to whole MiB."""
    limit, tried = changed.limit_bytes or 0, _tried_limit(entry, context)
    if changed.limit_stated and abs(limit - tried) > MIB:
        message = f"this change would make the memory limit {human_size(limit)}, but its trial had {human_size(tried)}"
        raise InputError(f"{message}; {_AGAIN}", file=changed.path, line=changed.limit_line)


def _tried_limit(entry: Entry, context: Context) -> int:
    """At production's size."""
    today = context.production.memory_bytes
    return entry.limit_bytes(today) if context.container.memory_bytes == today else today


def findings_after(config: FlinkConfig, changed: FlinkConfig) -> list[Finding]:
    """What `check` reports of the changed file and not of today's. Both count as on RocksDB, as the trials were."""
    before, after = (replace(each, options={**each.options, keys.BACKEND: "rocksdb"}) for each in (config, changed))
    return new_findings(review(before), review(after))


def _require_as_studied(config: FlinkConfig, changes: ConfigChanges, context: Context, tried_limit: int) -> None:
    """The file may hold the settings that were studied, or those and the change."""

    def refusal(what: str, now: object, then: object, key: str | None, line: int | None) -> InputError:
        return InputError(
            f"{what}is {now} here and was {then} in the study; {_AGAIN}", file=config.path, line=line, key=key
        )

    box = context.production
    if config.backend not in (None, "rocksdb"):
        raise refusal("", config.backend, "rocksdb", keys.BACKEND, config.line_of(keys.BACKEND))
    if config.limit_stated and config.limit_bytes not in (box.memory_bytes, tried_limit):
        sizes = human_size(config.limit_bytes or 0), human_size(box.memory_bytes)
        raise refusal("the memory limit ", *sizes, None, config.limit_line)
    if config.cpus and config.cpus != box.cpus:
        raise refusal("the number of CPUs ", f"{config.cpus:g}", f"{box.cpus:g}", None, None)
    if config.slots != box.slots:
        raise refusal("", config.slots, box.slots, keys.SLOTS, config.line_of(keys.SLOTS))
    now, then = with_defaults(inheritable(config.options), box.memory_bytes), context.production_options
    if INTERVAL not in then and not config.line_of(INTERVAL):
        now.pop(INTERVAL, None)  # the operator's default, which a study of release 0.1.0 did not record
    if differences(now, changes.applied_to(then)):
        # Keys that the change sets or removes come last: after an earlier apply, they are not the news.
        changed = {*changes.overrides, *changes.removals}
        for key in sorted(differences(now, then), key=lambda key: (key in changed, key)):
            values = (effective(options, key) or "not set" for options in (now, then))
            raise refusal("", next(values), next(values), key, config.line_of(key))


def differences(a: Mapping[str, str], b: Mapping[str, str], *, every_key: bool = False) -> list[str]:
    relevant = (key for key in a.keys() | b.keys() if every_key or key.startswith(_RELEVANT))
    return [key for key in relevant if not same_value(key, effective(a, key), effective(b, key))]
