"""Measures a setting on a miniature, where the study has an anchor to carry the result over to the full size."""

from collections.abc import Sequence
from dataclasses import dataclass

from flink_config.errors import InputError
from objectives.measurement import Measurement, without_series
from objectives.runner import Runner
from tuner.experiment import Experiment
from tuner.records import machine_speed
from tuner.records.setting import Setting
from tuner.records.trial import Entry
from tuner.search.full_size import at_full_size
from tuner.search.miniatures import Anchor, anchor_of, miniature_request, mismatch
from tuner.study.retrying import Notice, TrialsBroke, attempts, unbroken


@dataclass
class Miniatures:
    experiment: Experiment
    runner: Runner
    hardware: str | None
    on_notice: Notice
    given_up: bool = False

    def anchor(self, entries: Sequence[Entry]) -> Anchor | None:
        own = [each for each in entries if each.hardware == self.hardware]
        return None if self.given_up else anchor_of(self.experiment, own)

    def measure(self, setting: Setting, anchor: Anchor) -> tuple[Measurement, Measurement] | None:
        """What is predicted of the full size, and the miniature's own figures. None where it needs the full size."""
        try:
            request = miniature_request(self.experiment, setting.options, anchor.full, anchor.scale)
            *_, last = attempts(
                lambda: unbroken(lambda: self.runner.run(request), self.on_notice), _doubt, self.on_notice
            )
        except (InputError, TrialsBroke) as error:
            if anchor.twin:
                raise
            self._give_up(str(error))
            return None
        miniature = without_series(last.result)
        if anchor.twin is None and miniature.outcome != "ok":
            self._give_up(f"It ended in {miniature.outcome}.")
            return None
        if anchor.twin is None:
            self.on_notice(_match(anchor, miniature))
        elif machine_speed.died(miniature):
            self.on_notice("A miniature's memory is not that of the full size, so this setting runs at full size.")
            return None
        return at_full_size(self.experiment.job, miniature, anchor.full, anchor.twin or miniature), miniature

    def _give_up(self, reason: str) -> None:
        self.given_up = True
        self.on_notice(f"The job does not run as a miniature, so the search runs at full size. {reason}")


def _doubt(m: Measurement) -> str | None:
    if machine_speed.died(m):
        return "A miniature ran out of memory."
    # Its counters hold on a busy machine, but it may have fallen behind for that.
    if m.outcome != "ok" and machine_speed.is_crowded(m):
        return "A miniature failed while other programs used this machine."
    return None


def _match(anchor: Anchor, twin: Measurement) -> str:
    if reason := mismatch(anchor.full, twin):
        return f"The miniature does not match the full size: {reason}. The search runs at full size."
    return f"The miniature matches the full size, so the search runs at 1/{anchor.scale} of the job's size."
