"""Turns a study's advice into a change of the user's file, and refuses where that would not be safe."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from flink_config.edit import EDITABLE_KINDS, cautions, edited, snippet
from flink_config.errors import InputError
from objectives.runner import RunnerName
from tuner.actions.arguments import require_runner
from tuner.actions.errors import InfeasibleError
from tuner.records.scale import scale_text
from tuner.result.applying import changes_for, chosen_entry, findings_after, is_confirmed, require_tried_limit
from tuner.storage.client import StorageClient
from tuner.storage.home import home_folder
from tuner.study.answers import standing_result
from tuner.study.target import mismatch, studied_config

_NO_TARGET = "The study does not record which file it was about. Check that this one is the same job's."


class Applied(BaseModel):
    """It has a `diff`, or for Helm values and SQL a `snippet` to paste. That is empty if nothing changes."""

    file: str
    trial: int
    confirmed: bool
    diff: str | None
    snippet: str | None
    written: bool
    notes: list[str]


def apply_advice(
    name: str,
    file: Path,
    *,
    write: bool,
    pick: int | None,
    unconfirmed: bool,
    other_file: bool,
    despite_check: bool,
    resource: str | None,
    runner: RunnerName | None,
    storage: str | None,
) -> Applied:
    require_runner(runner)
    context, result = standing_result(StorageClient(home_folder(), storage, for_reading=True), name, runner)
    config, resource = studied_config(file, context, resource)
    if result.verdict == "infeasible":
        raise InfeasibleError(f"No setting of {name} is feasible, so there is nothing to apply. `show` says why.")
    entry = chosen_entry(result, pick)
    if (other := mismatch(config, context)) and not other_file:
        message = f"the study of {name} is not for this file: {other}; tune this job itself, or add --other-file"
        raise InputError(message, file=file)
    changes = changes_for(config, entry, result, context)
    edit = edited(file, changes, resource) if config.kind in EDITABLE_KINDS else None
    if edit:
        require_tried_limit(edit.config, entry, context)
    if write and not edit:
        raise InputError("Helm values and SQL are not edited; leave out --write, and paste the snippet", file=file)
    text = edit.diff() if edit else snippet(config.kind, changes)

    changed = edit.config if edit else replace(config, options=changes.applied_to(config.options))
    # A script holds too few of the settings to be judged by itself.
    found = [f"{each.code} ({each.message})" for each in findings_after(config, changed) if config.kind != "sql"]
    if found and not despite_check:
        step = "take another trial with --pick, or add --despite-check"
        raise InputError(f"after this change `check` would report {' and '.join(found)}; {step}", file=file)
    confirmed = is_confirmed(entry, result)
    tried = f"measured once{f' at {scale_text(entry.scale)}' * (entry.scale > 1)}"
    if edit and write and text:
        if not (confirmed or unconfirmed):
            what = f"trial {pick} was {tried}" if pick is not None else f"the advice of {name} is unconfirmed"
            step = "leave out --pick" if pick is not None else "`show` says what it lacks. Let `run` confirm it"
            raise InputError(f"nothing was written, because {what}; {step}, or add --unconfirmed", file=file)
        edit.write()

    notes = ["Nothing to change."]
    if text:
        notes = [f"This is trial {entry.number}, {tried} and unconfirmed."] * (not entry.reruns)
        notes += [f"The study is not for this file: {other}."] * bool(other)
        notes += [_NO_TARGET] * (context.target is None)
        notes += [f"After this change `check` reports {each}." for each in found]
        notes += [f"Verdict: {result.verdict}. {result.headline}"] * bool(result.confirmation and pick is None)
        notes += [*result.notes, *cautions(config), *(edit.notes if edit else ())]
    return Applied(
        file=str(file),
        trial=entry.number,
        confirmed=confirmed,
        diff=text if edit else None,
        snippet=None if edit else text,
        written=write and bool(text),
        notes=notes,
    )
