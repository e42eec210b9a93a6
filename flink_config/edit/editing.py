"""Making a change in a config file's text, and proving that it did what was meant."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from flink_config import keys
from flink_config.edit.cautions import lost_placeholders
from flink_config.edit.changes import ConfigChanges
from flink_config.edit.harmless import harmless_lines
from flink_config.edit.result import Edit
from flink_config.edit.splice import Splice
from flink_config.edit.steps import next_to_remove, next_to_set
from flink_config.errors import InputError, RefusedError
from flink_config.files import FlinkConfig, select
from flink_config.files.formats import read_source
from flink_config.files.source import Source
from flink_config.files.templates import variable_names
from flink_config.options import current_name, refused_values, validate
from flink_config.secrets import secret_values
from flink_config.values import same_value

EDITABLE_KINDS = ("flink-conf", "config-yaml", "flinkdeployment", "configmap", "compose")

# A key needs one splice for each place that sets it. This many means that the splices do not take.
_MOST_SPLICES_A_KEY = 30
_BY_HAND = "make the change by hand"

Step = Callable[[Source, FlinkConfig], Splice | None]


def edited(path: Path, changes: ConfigChanges, name: str | None = None) -> Edit:
    """The file with the changes made. Nothing is written. `name` picks one of several configurations."""
    changes = changes.normalised()
    original = Source.read(path)
    before = read_source(original)
    chosen = select(before, name)
    if chosen[0].kind not in EDITABLE_KINDS:
        raise InputError("Helm values and SQL are not edited; paste the snippet into them", file=path)
    for refusal in refused_values(changes.overrides):
        raise refusal

    source, configs = original, before
    targets = [index for index, config in enumerate(before) if any(config is c for c in chosen)]
    for index in targets:
        options = before[index].options
        steps: dict[str, Step] = {
            key: partial(next_to_set, key=key, value=value)
            for key, value in changes.overrides.items()
            if not same_value(key, options.get(key), value)
        }
        steps |= {key: partial(next_to_remove, key=key) for key in changes.removals}
        for key, step in steps.items():
            source, configs = _repeat(step, key, source, configs, index)

    for index, (old, new) in enumerate(zip(before, configs, strict=True)):
        _verify(old, new, changes if index in targets else ConfigChanges())
    entries = [entry for config in (*before, *configs) for section in config.sections for entry in section.entries]
    secrets = frozenset().union(*(secret_values({entry.key: entry.value}) for entry in entries))
    changed = {*changes.overrides, *changes.removals}
    own = frozenset(f"{entry.key} {entry.value}" for entry in entries if current_name(entry.key) in changed)
    sections = [section for config in before for section in config.sections]
    replaced = (entry for section in sections for entry in section.entries if current_name(entry.key) in changed)
    own |= {name for entry in replaced for name in variable_names(original.text[slice(*entry.value_span)])}
    harmless = harmless_lines(original, sections)
    lost = (note for index in targets for note in lost_placeholders(original, before[index], source, configs[index]))
    notes = tuple(dict.fromkeys(lost))
    return Edit(path, original.saved_text, source.saved_text, configs[targets[0]], secrets, own, harmless, notes)


def _repeat(
    step: Step, key: str, source: Source, configs: list[FlinkConfig], index: int
) -> tuple[Source, list[FlinkConfig]]:
    """Reading the text again after each splice keeps every offset true."""
    for _ in range(_MOST_SPLICES_A_KEY):
        splice = step(source, configs[index])
        if splice is None:
            return source, configs
        source = splice.applied_to(source)
        try:
            reread = read_source(source)
        except InputError:
            break
        if [config.kind for config in reread] != [config.kind for config in configs]:
            break
        configs = reread
    message = f"cannot be written into this file so that Flink reads it as meant; {_BY_HAND}"
    raise InputError(message, file=source.path, key=key)


def _verify(old: FlinkConfig, new: FlinkConfig, changes: ConfigChanges) -> None:
    wanted = changes.applied_to(old.options)
    for key in {**wanted, **new.options}:
        if key == keys.LIMIT_FACTOR and old.limit_factor is None and key not in changes.overrides:
            continue  # the operator derives it from a limit that stays and a request that may have changed
        if not same_value(key, wanted.get(key), new.options.get(key)):
            owner = f" of {old.name}" if old.name else ""
            message = f"the edit would leave this setting{owner} other than intended; {_BY_HAND}"
            raise InputError(message, file=old.path, line=old.line_of(key), key=key)
    if _refusal(old) is None and (refusal := _refusal(new)):
        raise RefusedError(f"after the change, {refusal.message}", file=old.path, key=refusal.key)


def _refusal(config: FlinkConfig) -> RefusedError | None:
    try:
        validate(config.options, config.slots)
    except RefusedError as refusal:
        return refusal
    return None
