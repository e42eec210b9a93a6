"""`flink-tuner apply`: the recommendation as a diff of the user's file."""

import sys
from dataclasses import replace
from itertools import takewhile
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from flink_config.errors import InputError, printable
from tuner.cli.arguments import ExperimentName, Json, RunnerToShow, Storage

_NO_TARGET = "The study does not record which file it was about. Check that this one is the same job's."


def apply(
    name: ExperimentName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The config file to change.", readable=False)],
    write: Annotated[bool, typer.Option("--write", help="Change the file, in one step.")] = False,
    pick: Annotated[
        int | None, typer.Option(metavar="TRIAL", help="Take this trial of the Pareto set instead.")
    ] = None,
    unconfirmed: Annotated[
        bool, typer.Option("--unconfirmed", help="With --write: also write advice that no reruns have confirmed.")
    ] = False,
    other_file: Annotated[
        bool, typer.Option("--other-file", help="Take a file or resource that the study was not about.")
    ] = False,
    despite_check: Annotated[
        bool, typer.Option("--despite-check", help="Take advice that `check` would warn of.")
    ] = False,
    resource: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of several resources in FILE. Default: the study's.")
    ] = None,
    runner: RunnerToShow = None,
    storage: Storage = None,
    json: Json = False,
) -> None:
    """Print the recommendation as a diff of FILE, or write it."""
    from flink_config.edit import EDITABLE_KINDS, cautions, edited, snippet
    from tuner.result.applying import changes_for, chosen_entry, findings_after, is_confirmed, require_tried_limit
    from tuner.storage.client import StorageClient
    from tuner.storage.home import home_folder
    from tuner.study.answers import standing_result
    from tuner.study.target import mismatch, studied_config

    context, result = standing_result(StorageClient(home_folder(), storage, for_reading=True), name, runner)
    config, resource = studied_config(file, context, resource)
    if result.verdict == "infeasible":
        typer.echo(
            printable(f"No setting of {name} is feasible, so there is nothing to apply. `show` says why."), err=True
        )
        raise typer.Exit(1)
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
    if edit and write and text:
        if not (confirmed or unconfirmed):
            what = f"trial {pick} was measured once" if pick is not None else f"the advice of {name} is unconfirmed"
            step = "leave out --pick" if pick is not None else "`show` says what it lacks. Let `run` confirm it"
            raise InputError(f"nothing was written, because {what}; {step}, or add --unconfirmed", file=file)
        edit.write()

    notes = ["Nothing to change."]
    if text:
        notes = [f"This is trial {entry.number}, measured once and unconfirmed."] * (not entry.reruns)
        notes += [f"The study is not for this file: {other}."] * bool(other)
        notes += [_NO_TARGET] * (context.target is None)
        notes += [f"After this change `check` reports {each}." for each in found]
        notes += [f"Verdict: {result.verdict}. {result.headline}"] * bool(result.confirmation and pick is None)
        notes += [*result.notes, *cautions(config), *(edit.notes if edit else ())]
    written = write and bool(text)
    if json:
        kind = "diff" if edit else "snippet"
        answer = {"file": str(file), "trial": entry.number, "confirmed": confirmed, kind: text}
        typer.echo(dumps(answer | {"written": written, "notes": notes}))
        return
    typer.echo(text.encode(), nl=False)
    if edit and not write and not sys.stdout.isatty():
        # In a pipe, nobody sees what the diff's first lines say about applying it.
        notes += [line.removeprefix("# ") for line in takewhile(_is_advice, text.splitlines())]
    for note in [*notes, *[f"Wrote {file}."] * written]:
        typer.echo(printable(note), err=True)


def _is_advice(line: str) -> bool:
    return line.startswith("# ") and line.endswith(".")
