"""What a run tells its user on the way."""

from typing import Protocol

from objectives.measurement import Measurement


class Listener(Protocol):
    def phase(self, name: str) -> None: ...

    def notice(self, text: str) -> None: ...

    def start(self, done: int) -> None: ...

    def step(self, name: str, expected_s: float, build_s: float) -> None:
        """A run on Flink begins. `build_s` comes on top if it has to build the state first."""

    def confirming(self, expected_s: float) -> None: ...

    def finished(self, label: str, m: Measurement) -> None: ...
