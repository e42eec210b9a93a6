"""Results and measurements in the terminal."""

from collections.abc import Iterable, Mapping, Sequence

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table

from flink_config import keys
from flink_config.errors import printable
from flink_config.options import effective
from objectives.measurement import Measurement
from tuner.confirmation.evidence import COMPARISON_TITLES
from tuner.records.scale import origins
from tuner.records.what_ran import OPERATOR_TITLES, Ran
from tuner.result import figure_text
from tuner.result.backend_advice import BackendAdvice
from tuner.result.checkpoint_bytes import BYTES_TITLES
from tuner.result.conclusion import Result
from tuner.result.saving import SIZE_TITLES, Saving

_MOST_COLUMNS = 5


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def plain_table(title: str, *headings: str) -> Table:
    columns = (Column(heading, overflow="fold") for heading in headings)
    return Table(
        *columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )


def figures_table(title: str, rows: Iterable[tuple[str, Measurement]], limit_bytes: int) -> Table:
    table = plain_table(title, "trial")
    for heading in figure_text.FIGURE_TITLES:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("result", overflow="fold")
    for label, m in rows:
        style = "bold green" if "recommended" in label else "" if m.feasible else "red"
        cells = (f"~{cell}" if m.scale > 1 and cell != "-" else cell for cell in figure_text.figures(m, limit_bytes))
        table.add_row(label, *cells, figure_text.status(m), style=style)
    return table


def _numbers_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = plain_table(title, headings[0])
    table.min_width = len(title)
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(printable, row))
    return table


def _settings_table(result: Result) -> Table:
    others = [entry for entry in result.shown[1:] if not result.recommends(entry)]
    entries = [result.search_baseline, *(entry for entry in result.shown[1:] if entry not in others), *others][
        :_MOST_COLUMNS
    ]
    more = " (--json has the others)" * (len(entries) < len(result.shown))
    table = plain_table(f"Their settings{more}", "option")
    for entry in entries:
        table.add_column("baseline" if entry.is_baseline else str(entry.number), justify="right", overflow="fold")
    for key in dict.fromkeys(key for entry in entries for key in (*entry.changes, *entry.removals)):
        values = (figure_text.short_value(_in_force(entry.options, key) or "-") for entry in entries)
        table.add_row(figure_text.short_key(key), *map(printable, values))
    return table


def _in_force(options: Mapping[str, str], key: str) -> str | None:
    is_cancelled = key == keys.MANAGED_FRACTION and keys.MANAGED_SIZE in options
    return None if is_cancelled else effective(options, key)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        console().print(printable(f"Note: {note}"), soft_wrap=True)


def print_ran(ran: Ran) -> None:
    console().print("What ran", style="bold")
    for line in ran.lines:
        console().print(printable(f"  {line}"), soft_wrap=True)
    console().print()


def print_operators(ran: Ran) -> None:
    if ran.operators:
        console().print(
            _numbers_table("Stateful operators (measured in one trial)", OPERATOR_TITLES, ran.operator_rows)
        )


def print_result(result: Result, *, json: bool) -> None:
    """Ends the command with exit code 1 where nothing is feasible."""
    if json:
        typer.echo(result.model_dump_json(indent=2))
    else:
        _print_for_people(result)
    if result.verdict == "infeasible":
        raise typer.Exit(1)


def _print_for_people(result: Result) -> None:
    out = console()
    rate = f" at {result.rate_eps:,.0f} events/s" if result.rate_eps else ""
    out.print(f"\n{result.name}: {len(result.trials)} trials on the {result.runner} runner{rate}\n", style="bold")
    print_ran(result.ran)
    if result.saving:
        out.print(_sizes_table(result.saving))
    else:
        _print_search(result)
    _print_answer(result)


def _sizes_table(saving: Saving) -> Table:
    table = plain_table("Sizes of one TaskManager", *SIZE_TITLES)
    table.show_edge = False  # with it, 80 columns break the longest words
    for point in saving.curve:
        table.add_row(*point.cells, style="bold green" if point.role == "advised" else "red" if point.misses else "")
    return table


def _print_search(result: Result) -> None:
    out = console()
    title = f"Baseline and {'nearest miss' if result.nearest_miss else 'Pareto set'}"
    if miniatures := [entry for entry in result.shown if entry.miniature]:
        title += f" (~ is {origins(miniatures)}; the rest is measured at full size)"
    else:
        title += f" ({result.search_baseline.source})" + ", from the search" * bool(result.comparison)
    out.print(
        figures_table(title, ((result.label(entry), entry) for entry in result.shown), result.container_limit_bytes)
    )
    if result.counted:
        rows = ((result.label(entry), *figure_text.counters(entry)) for entry in result.counted)
        out.print(_numbers_table("For each event", ("trial", *figure_text.COUNTER_TITLES), rows))
    if any(entry.changes for entry in result.shown):
        out.print(_settings_table(result))


def _print_backend(advice: BackendAdvice) -> None:
    out = console()
    out.print(printable(f"State backend: {advice.sentence}"), style="bold" if advice.steps else "", soft_wrap=True)
    for number, step in enumerate(advice.steps, 1):
        out.print(f"  {number}. {step}", soft_wrap=True)
    if advice.steps:
        typer.echo(f"\n{advice.options_to_paste}")


def _print_answer(result: Result) -> None:
    out = console()
    if result.contest:
        table = plain_table(
            f"{len(result.contest.pairs)} pairs of reruns (measured{' at full size' * result.on_miniatures})",
            *COMPARISON_TITLES,
        )
        for row in result.comparison:
            table.add_row(*row.cells)
        out.print(table)
    if uploads := result.checkpoint_bytes:
        out.print(_numbers_table(f"Checkpoint storage ({uploads.basis})", BYTES_TITLES, uploads.rows))
    if result.soak_summary:
        out.print(result.soak_summary, soft_wrap=True)
    out.print(f"Verdict: {result.verdict}. {result.headline}", style="bold", soft_wrap=True)
    if result.saving and result.recommended:
        out.print(result.saving.sentence, soft_wrap=True)
    for line in result.why_infeasible:
        out.print(printable(line), soft_wrap=True)
    if result.options_to_paste:
        # Not through Rich, which would wrap long lines.
        typer.echo(f"\n{result.options_to_paste}", nl=False)
    out.print()
    for key, reason in result.reasons.items():
        out.print(printable(f"Why {figure_text.short_key(key)}: {reason}."), soft_wrap=True)
    for limit in result.limits:
        out.print(f"What limits the job: {limit}", soft_wrap=True)
    if result.backend:
        _print_backend(result.backend)
    print_notes(result.notes)
    if result.report:
        out.print(printable(f"Report: {result.report}"), soft_wrap=True)
    if result.mlflow_run_id:
        out.print(f"MLflow run {result.mlflow_run_id}. Open it with: flink-tuner ui", soft_wrap=True)
