"""A study's answer as the description of its MLflow run, and as a table."""

import csv
import io
import re

from tuner import wording
from tuner.result import Result


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~!#])", r"\\\1", text)


def summary_markdown(result: Result) -> str:
    source = result.baseline.source
    lines = [f"**{result.verdict}**: {_plain(result.headline)}", "", *map(_plain, result.why_infeasible), ""]
    lines += ["    " + line for line in result.options_to_paste.splitlines()]
    lines += ["", f"| trial | {' | '.join(f'{title} ({source})' for title in wording.FIGURE_TITLES)} |"]
    lines += ["|---" * (1 + len(wording.FIGURE_TITLES)) + "|"]
    for entry in result.shown:
        cells = (result.label(entry), *wording.figures(entry, result.container_limit_bytes))
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", *(f"- {_plain(note)}" for note in result.notes)]) + "\n"


def pareto_csv(result: Result) -> str:
    figures = ("source", "outcome", "latency_p99_ms", "checkpoint_s", "headroom_bytes", "capacity_eps")
    knobs = list(dict.fromkeys(key for entry in result.shown for key in entry.changes))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["trial", *figures, *knobs])
    for entry in result.shown:
        # A spreadsheet would run a user's value that starts like a formula.
        values = [re.sub(r"^(?=[=+@]|-(?!\d+$))", "'", entry.options.get(key, "")) for key in knobs]
        numbers = [getattr(entry, name) for name in figures]
        writer.writerow([result.label(entry), *(round(n, 3) if isinstance(n, float) else n for n in numbers), *values])
    return text.getvalue()
