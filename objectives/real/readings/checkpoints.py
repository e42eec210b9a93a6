"""The checkpoints of a running job."""

import statistics
from typing import Any, Literal

from objectives.real.endings import TrialEnded
from objectives.real.running_job import RunningJob

_POLL_S = 0.25
_MOST_DETAILS = 16


class Checkpoints:
    def __init__(self, running: RunningJob, required_s: float, own_interval_s: float | None) -> None:
        """With `own_interval_s`, Flink starts no checkpoint by itself, and the trial triggers them."""
        self._running = running
        self.triggered = own_interval_s is not None
        self.interval_s: float = own_interval_s or running.ask("checkpoints/config")["interval"] / 1000
        # The first one uploads all state, so even a good setting needs more than the requirement.
        self._limit_s = max(120.0, 3 * required_s) + self.interval_s
        self._request: str | None = None

    def trigger(self) -> bool:
        """False while the one before is still going on."""
        if self._in_flight():
            return False
        self._request = self._running.ask("checkpoints", {})["request-id"]
        return True

    def _in_flight(self) -> bool:
        if self._request:
            answer = self._running.ask(f"checkpoints/{self._request}")
            if answer["status"]["id"] == "COMPLETED":
                self._request = None
                if answer["operation"].get("checkpointId") is None:
                    self._running.check_health()
                    raise TrialEnded("checkpoints_failed", "a checkpoint failed")
        return self._request is not None

    def await_triggered(self) -> None:
        if not self._running.wait(lambda: not self._in_flight(), self._limit_s, _POLL_S / 2):
            raise TrialEnded("checkpoints_failed", f"a checkpoint took more than {self._limit_s:.0f} s")

    def trigger_doomed(self) -> None:
        """Starts one that is meant to fail, where Flink does not start it by itself."""
        if self.triggered:
            self._running.ask("checkpoints", {})

    def between(self, from_s: float, to_s: float) -> list[dict[str, Any]]:
        history = self._running.ask("checkpoints")["history"]
        return [each for each in history if from_s <= each["trigger_timestamp"] / 1000 <= to_s]

    def count(self, kind: Literal["completed", "failed", "restored"]) -> int:
        return int(self._running.ask("checkpoints")["counts"][kind])

    def await_first(self) -> None:
        if not self._running.wait(lambda: self.count("completed"), self._limit_s, _POLL_S):
            raise TrialEnded("checkpoints_failed", f"no checkpoint completed in {self._limit_s:.0f} s")

    def finished(self, from_s: float, to_s: float) -> list[dict[str, Any]]:
        """Those triggered between two times, once all have ended: leaving out a slow last one would flatter."""

        def all_ended() -> bool:
            return all(each["status"] != "IN_PROGRESS" for each in self.between(from_s, to_s))

        if not self._running.wait(all_ended, self._limit_s, _POLL_S):
            raise TrialEnded("checkpoints_failed", f"a checkpoint took more than {self._limit_s:.0f} s")
        ended = self.between(from_s, to_s)
        if any(each["status"] == "FAILED" for each in ended):
            raise TrialEnded("checkpoints_failed", "a checkpoint failed")
        return ended

    def phases_s(self, completed: list[dict[str, Any]]) -> dict[str, float]:
        """Means over the checkpoints, of the subtask that each one waited for longest."""
        vertices = [vertex["id"] for vertex in self._running.ask("")["vertices"]]
        slowest = []
        for checkpoint in completed[-_MOST_DETAILS:]:
            paths = (f"checkpoints/details/{checkpoint['id']}/subtasks/{vertex}" for vertex in vertices)
            subtasks = [each for path in paths for each in self._running.ask(path)["subtasks"] if "checkpoint" in each]
            if subtasks:
                slowest.append(_phases_ms(max(subtasks, key=lambda each: each["end_to_end_duration"])))
        return {name: statistics.fmean(each[name] for each in slowest) / 1000 for name in next(iter(slowest), ())}


def _phases_ms(subtask: dict[str, Any]) -> dict[str, int]:
    return {
        "start_delay": subtask["start_delay"],
        "alignment": subtask["alignment"]["duration"],
        "sync": subtask["checkpoint"]["sync"],
        "async": subtask["checkpoint"]["async"],
    }


def checkpoint_figures(completed: list[dict[str, Any]]) -> dict[str, float]:
    return {
        "checkpoint_s": statistics.fmean(each["end_to_end_duration"] for each in completed) / 1000,
        "checkpoint_bytes": round(statistics.fmean(each["checkpointed_size"] for each in completed)),
        "checkpoint_stored_bytes": max(completed, key=lambda each: each["id"])["state_size"],
        "checkpoint_count": len(completed),
    }
