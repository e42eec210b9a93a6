"""Makes the runs that a confirmation asks for. It saves after each pair, and goes on from there in a later run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from objectives.measurement import Measurement, peaks
from objectives.schedule import EVEN_STEP
from tuner.confirmation import repeats
from tuner.confirmation.contests import NextPair, Terms, decide
from tuner.confirmation.ruling import rule_on_soak
from tuner.records import machine_speed
from tuner.records.confirmation import Confirmation, Contest, Pair
from tuner.records.setting import Setting
from tuner.study.retrying import Notice, attempts

_MOST_SERIES_POINTS = 300
_SLOW = "A rerun failed while the machine was slow."
_CROWDED = "Other programs kept a rerun waiting for a core or the disk."
_JUMPED = "The machine's speed jumped inside a pair."
Side = tuple[str, Setting]  # with a label for the user
# Each side is measured on a fresh TaskManager. The number is the lead-in.
RunPair = Callable[[Sequence[Side], float], Sequence[Measurement]]


class TooSlow(Exception):
    """The machine is too slow or too busy at present for a run to say anything about the settings."""


def pair_doubt(pair: Pair, usual_speed: float | None, *, rival_can_run: bool = True) -> str | None:
    """Why the machine may have decided the pair, as a sentence for the user."""
    if repeats.was_crowded(pair):
        return _CROWDED
    if repeats.failed_while_slow(pair, usual_speed, rival_can_run=rival_can_run):
        return _SLOW
    return _JUMPED if repeats.speed_jumped(pair) else None


def run_in_order(pair: RunPair, finalist: Side, rival: Side, lead_in: float, *, finalist_first: bool) -> Pair:
    order = 1 if finalist_first else -1
    own, theirs = pair((finalist, rival)[::order], lead_in)[::order]
    return Pair(finalist=own, rival=theirs, finalist_first=finalist_first)


@dataclass(frozen=True)
class Reruns:
    terms: Terms
    pair: RunPair
    soak: Callable[[str, Setting], Measurement]
    save: Callable[[Confirmation], None]
    on_notice: Notice

    def finish(self, confirmation: Confirmation) -> Confirmation:
        while True:
            confirmation, step = decide(confirmation, self.terms)
            if step is None:
                confirmation.finished_s = time.time()
                self.save(confirmation)
                return confirmation
            if isinstance(step, NextPair):
                self._add_pair(confirmation, step)
            else:
                self._add_soak(confirmation, step.contest)

    def _add_pair(self, confirmation: Confirmation, step: NextPair) -> None:
        contest = step.contest
        rival_can_run = contest.rival != "baseline" or self.terms.baseline.outcome == "ok"
        doubt = partial(pair_doubt, usual_speed=self.terms.usual_speed, rival_can_run=rival_can_run)
        for attempt in attempts(lambda: self._pair(step), doubt, self.on_notice):
            # Its order is random, so a jump that comes again is noise like any other.
            if attempt.is_last and attempt.doubt in (None, _JUMPED):
                contest.pairs = [*contest.pairs, attempt.result]
                self.save(confirmation)
                return
            contest.set_aside = [*contest.set_aside, attempt.result]
            self.save(confirmation)
            again = decide(confirmation, self.terms)[1]
            if not (again and again.contest == contest):  # what still counts of the pair has settled the matter
                return
        if attempt.doubt == _CROWDED:
            self.on_notice(f"{_CROWDED} It happened twice in a row. Stop them, or use another machine.")
        raise TooSlow

    def _pair(self, step: NextPair) -> Pair:
        contest, done = step.contest, len(step.contest.pairs)
        sides = (f"pair {done + 1}, finalist", contest.finalist), (f"pair {done + 1}, {contest.rival}", step.rival)
        # On the same events, a side's compactions would fall alike in every pair, and its luck would pass for a gain.
        pair = run_in_order(self.pair, *sides, done * EVEN_STEP % 1, finalist_first=step.finalist_first)
        own, rival = (_thinned(m, is_first=not done) for m in (pair.finalist, pair.rival))
        return pair.model_copy(update={"finalist": own, "rival": rival})

    def _add_soak(self, confirmation: Confirmation, contest: Contest) -> None:
        def doubt(soak: Measurement) -> str | None:
            slow = rule_on_soak(soak) == "failed_soak" and machine_speed.failed_while_slow(soak, self.terms.usual_speed)
            return "The soak failed while the machine was slow or busy." if slow else None

        for attempt in attempts(lambda: self.soak("soak", contest.finalist), doubt, self.on_notice):
            soak = _thinned(attempt.result, is_first=True)
            if attempt.doubt:
                contest.soaks_set_aside = [*contest.soaks_set_aside, soak]
            else:
                contest.soak = soak
            self.save(confirmation)
        if contest.soak is None:
            raise TooSlow


def _thinned(m: Measurement, *, is_first: bool) -> Measurement:
    """The report draws the memory of the first pair and of any failure."""
    series = m.memory_series if is_first or m.outcome != "ok" else []
    return m.model_copy(update={"memory_series": peaks(series, _MOST_SERIES_POINTS)})
