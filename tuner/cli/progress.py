"""What goes to standard error while trials run."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from flink_config.errors import printable
from objectives.measurement import Measurement
from tuner import wording


class TrialProgress:
    """A bar on a terminal. In a log, a line for each slow step instead."""

    def __init__(self, total: int, limit_bytes: int, deadline_s: float = float("inf")) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description:<15}"),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("preparing", total=total, left="")
        self._total, self._limit_bytes, self._deadline_s = total, limit_bytes, deadline_s
        self._done, self._done_at_start, self._started_s = 0, 0, time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def start(self, done: int) -> None:
        self._done = self._done_at_start = done
        self._started_s = time.monotonic()
        self._bar.update(self._task, completed=done)

    def phase(self, name: str) -> None:
        self._bar.update(self._task, description=name, left=self._time_left())
        if name in ("building state", "capacity") and not self._console.is_terminal:
            self.notice(
                "Building the state that trials restore."
                if name != "capacity"
                else "Measuring the baseline's capacity."
            )

    def notice(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)

    def finished(self, label: str, m: Measurement) -> None:
        self._done += 1
        self._bar.update(self._task, completed=self._done, left=self._time_left())
        if m.source == "measured":
            named = zip(wording.FIGURE_TITLES, wording.figures(m, self._limit_bytes), strict=True)
            figures = ", ".join(f"{title} {figure}" for title, figure in named if figure != "-")
            left = "" if self._console.is_terminal or self._done >= self._total else f"; {self._time_left()}"
            self.notice(f"{label}: {wording.status(m)}; measured {figures}{left}")

    def _time_left(self) -> str:
        if self._done == self._done_at_start:
            return ""
        now = time.monotonic()
        each_s = (now - self._started_s) / (self._done - self._done_at_start)
        left_s = max(0, min(each_s * (self._total - self._done), self._deadline_s - now))
        return f"about {left_s / 60:.0f} min left" if left_s > 90 else f"about {left_s:.0f} s left"
