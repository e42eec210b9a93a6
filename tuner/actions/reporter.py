"""Turns what a study tells its listener into events for a `progress` callback."""

import math
import threading
from dataclasses import dataclass, field

from objectives.measurement import Measurement
from tuner.actions import events


@dataclass
class Reporter:
    progress: events.Progress | None
    trials: int
    limit_bytes: int = 1  # known once the experiment is loaded
    deadline_s: float = math.inf  # known once the machine is free
    _one_at_a_time: threading.RLock = field(default_factory=threading.RLock)  # parallel trials report from threads

    def notice(self, text: str) -> None:
        self._tell(events.Notice(text))

    def waiting(self, holder: str | None) -> None:
        self._tell(events.Waiting(holder))

    def start(self, done: int) -> None:
        self._tell(events.TrialsStarted(done, self.trials, self.deadline_s))

    def step(self, name: str, expected_s: float, build_s: float) -> None:
        self._tell(events.StepStarted(name, expected_s, build_s))

    def phase(self, name: str) -> None:
        self._tell(events.PhaseStarted(name))

    def advance(self, share_done: float) -> None:
        self._tell(events.PhaseAdvanced(share_done))

    def confirming(self, expected_s: float) -> None:
        self._tell(events.ConfirmationStarted(expected_s))

    def finished(self, label: str, m: Measurement) -> None:
        self._tell(events.Finished(label, m, self.limit_bytes))

    def _tell(self, event: events.Event) -> None:
        if self.progress is not None:
            with self._one_at_a_time:
                self.progress(event)
