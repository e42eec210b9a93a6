"""What goes to standard error while trials run."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from flink_config.errors import printable
from objectives.measurement import Measurement
from tuner.api import events
from tuner.records.scale import origin
from tuner.result import figure_text

_TICK_S = 0.5
# A log gets a line after so much silence. A step of hours gets about twenty, and one every ten minutes at least.
_LEAST_SILENCE_S, _MOST_SILENCE_S, _LINES_A_STEP = 30.0, 600.0, 20
# Before this share, the pace of a build is that of cold caches.
_TELLING_SHARE = 0.02


@dataclass
class _Step:
    name: str
    expected_s: float
    started_s: float
    share: float | None = None
    first_share: tuple[float, float] | None = None  # when a share was first told, and that share

    def text(self, now_s: float) -> str:
        left_s, done = (
            self.expected_s - (now_s - self.started_s),
            f"{figure_text.duration(now_s - self.started_s)} so far",
        )
        if self.share is not None and self.first_share:
            if self.share >= 1:
                return f"all input is in, and the savepoint is being written; {done}"
            done, (since_s, first) = f"{math.floor(100 * self.share)}% done", self.first_share
            if self.share - first >= _TELLING_SHARE:
                left_s = (now_s - since_s) * (1 - self.share) / (self.share - first)
        return f"{done}, about {figure_text.duration(left_s)} left" if left_s >= 1 else f"{done}, longer than estimated"


class TrialProgress:
    """A bar on a terminal. In a log, lines that say how far each slow step is."""

    def __init__(self, total: int | None = None, clock: Callable[[], float] = time.monotonic) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}"),
            BarColumn(bar_width=10),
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
        self.limit_bytes, self.deadline_s = 1, math.inf  # until the events say what they are
        self._total, self._clock, self._stopped = total or 0, clock, threading.Event()
        self._done, self._done_at_start, self._started_s, self._said_s = 0, 0, clock(), clock()
        self._phase, self._build_s = "preparing", 0.0
        self._step: _Step | None = None
        self._build: _Step | None = None  # it comes first inside a step that finds no state

    def __enter__(self) -> Self:
        self._bar.start()
        self._ticker = threading.Thread(target=self._keep_ticking, daemon=True)
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._ticker.join()
        self._bar.stop()

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.Notice(text):
                self.notice(text)
            case events.Waiting(holder):
                self.waiting(holder)
            case events.TrialsStarted(done, total, deadline_s):
                self._total, self.deadline_s = total, deadline_s
                self._bar.update(self._task, total=total)
                self.start(done)
            case events.StepStarted(name, expected_s, build_s):
                self.step(name, expected_s, build_s)
            case events.PhaseStarted(name):
                self.phase(name)
            case events.PhaseAdvanced(share_done):
                self.advance(share_done)
            case events.ConfirmationStarted(expected_s):
                self.confirming(expected_s)
            case events.Finished(label, measurement, limit_bytes):
                self.limit_bytes = limit_bytes
                self.finished(label, measurement)

    def waiting(self, holder: str | None) -> None:
        who = f": {holder}" if holder else ", and has not left its name"
        self.notice(f"Another run is measuring on this machine{who}. Waiting for it to end.")

    def _keep_ticking(self) -> None:
        while not self._stopped.wait(_TICK_S):
            self.tick()

    def tick(self) -> None:
        build, now_s = self._build, self._clock()
        if (step := build or self._step) is None:
            return
        self._bar.update(self._task, left=step.text(now_s))
        silence_s = min(max(_LEAST_SILENCE_S, step.expected_s / _LINES_A_STEP), _MOST_SILENCE_S)
        if not self._console.is_terminal and now_s - self._said_s >= silence_s:
            self.notice(f"{step.name}{'' if build else f' ({self._phase})'}: {step.text(now_s)}.")

    def start(self, done: int) -> None:
        self._done = self._done_at_start = done
        self._started_s, self._step = self._clock(), None
        self._bar.update(self._task, completed=done, left="")

    def step(self, name: str, expected_s: float, build_s: float) -> None:
        self._phase, self._build_s, self._build = "start", build_s, None
        self._step = _Step(name, expected_s, self._clock())

    def phase(self, name: str) -> None:
        if name == "swept":
            self.notice("Removed what a killed run had left behind.")
            return
        now_s, self._phase = self._clock(), name
        if self._build:  # its time says nothing of how long trials take
            self._started_s += now_s - self._build.started_s
            self._build = None
            if self._step:
                self._step.started_s = now_s
        self._bar.update(self._task, description=name)
        if name == "building state":
            self._build = _Step("Building the state", self._build_s, now_s)
            self.notice(f"Building the state that trials restore, in about {figure_text.duration(self._build_s)}.")
        elif name == "capacity" and not self._console.is_terminal:
            self.notice("Measuring the baseline's capacity.")

    def advance(self, share_done: float) -> None:
        if build := self._build:
            build.first_share = build.first_share or (self._clock(), share_done)
            build.share = share_done

    def confirming(self, expected_s: float) -> None:
        self.notice(
            "Confirming: finding the changes that matter, then rerunning in pairs until the evidence is clear."
            f" That usually takes about {figure_text.duration(expected_s)}."
        )
        self._total = 0
        self._bar.reset(self._task, total=None, left="")

    def notice(self, text: str) -> None:
        self._said_s = self._clock()
        self._console.print(printable(text), soft_wrap=True)

    def finished(self, label: str, m: Measurement) -> None:
        self._step = None
        if label.startswith("trial"):
            self._done += 1
        left = self._time_left()
        self._bar.update(self._task, advance=1, left=left)
        if m.source == "measured" or m.scale > 1:  # the surrogate's trials come too fast to read
            figures = figure_text.named_figures(m, self.limit_bytes)
            self.notice(
                f"{label}: {figure_text.status(m)}; {origin(m)}{':' * (m.scale > 1)} {figures}{left and f'; {left}'}"
            )

    def _time_left(self) -> str:
        if self._done == self._done_at_start or self._done >= self._total:
            return ""
        now_s = self._clock()
        each_s = (now_s - self._started_s) / (self._done - self._done_at_start)
        left_s = max(0, min(each_s * (self._total - self._done), self.deadline_s - now_s))
        return f"about {figure_text.duration(left_s)} of trials left"
