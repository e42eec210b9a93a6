"""Decides a contest from its pairs, as early as the evidence allows.

experiments/benchmarks/verdicts.py simulates how often these rules give a wrong verdict.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from objectives.measurement import Measurement, Outcome
from objectives.requirements import Requirements
from tuner.confirmation import no_worse
from tuner.confirmation.feasibility import feasibility
from tuner.confirmation.gains import ERROR_RATE, Gain
from tuner.confirmation.ties import is_tied, latency_is_tied
from tuner.experiment.schema import LEAST_PAIRS, Preference
from tuner.records.confirmation import WINNING, Pair, Ruling, failed_outright, unsafe
from tuner.records.figures import CAPACITY, CHECKPOINT, FIGURES, HEADROOM, HEAP, LATENCY, Figure, kept_figures
from tuner.records.machine_speed import died

# Of a contest's error rate. A rescue is a second way to win, and a tie has two ways, so each of these gets less.
_RESCUE_SHARE = _TIE_SHARE = 0.5
# The pairs stop early if the gain has this little chance to become clear, or if a gain worth merging is ruled out.
_NO_PROSPECT, _RULED_OUT = 0.05, 0.995
# The figure that shows how far a setting is from each kind of death.
_MARGINS = {"oom_killed": HEADROOM, "thrashing": HEADROOM, "jvm_out_of_memory": HEAP}


@dataclass(frozen=True)
class Claim:
    """That the finalist is better in one figure, and no worse in some others."""

    figure: Figure
    gain: Gain | None
    kept: dict[str, Gain | None]
    error_rate: float

    @property
    def gains(self) -> bool:
        return _wins(self.gain, self.figure, self.error_rate)

    @property
    def margin(self) -> float:
        return no_worse.margin_beside(self.gain.mean) if self.gain else no_worse.MARGIN

    @property
    def not_kept(self) -> list[str]:
        return [name for name, each in self.kept.items() if not (each and no_worse.is_kept(each, self.margin))]

    @property
    def holds(self) -> bool:
        return self.gains and not self.not_kept

    @property
    def is_hopeless(self) -> bool:
        if self.gain is None:
            return False
        if self.gains:
            return any(each and no_worse.is_lost(each, self.margin) for each in self.kept.values())
        too_small = self.gain.bound(_RULED_OUT) < self.figure.least_gain
        return too_small or self.gain.prospect(0, self.error_rate) < _NO_PROSPECT


def claims(
    pairs: Sequence[Pair],
    prefer: Preference,
    limit_bytes: int,
    most_pairs: int,
    error_rate: float = ERROR_RATE,
    may_worsen: Collection[str] = (),
) -> list[Claim]:
    """The ways in which the finalist can be better. The one that has come furthest is first."""
    tied = latency_is_tied(pairs)

    def gain(figure: Figure) -> Gain | None:
        level = tied and figure is LATENCY
        compared = [p.model_copy(update={"finalist": p.rival}) if level and is_tied(p) else p for p in pairs]
        return Gain.of(compared, figure, limit_bytes, most_pairs)

    if not (tied and prefer == LATENCY.name):
        kept = {each.name: gain(each) for each in kept_figures(prefer, may_worsen)}
        return [Claim(FIGURES[prefer], gain(FIGURES[prefer]), kept, error_rate)]
    # A figure that no run has can be neither gained nor given up.
    gains = {each: gain(each) for each in (CAPACITY, CHECKPOINT, LATENCY) if any(each.of(p.rival) for p in pairs)}
    shared = _TIE_SHARE * error_rate
    either = [
        Claim(figure, gains.get(figure), {f.name: g for f, g in gains.items() if f is not figure}, shared)
        for figure in (CAPACITY, CHECKPOINT)
    ]
    return sorted(either, key=lambda claim: (not claim.holds, not claim.gains))


def rule(
    pairs: Sequence[Pair],
    prefer: Preference,
    require: Requirements,
    most_pairs: int,
    rival_deaths: Collection[Outcome] = (),
    error_rate: float = ERROR_RATE,
) -> Ruling | None:
    """None while another pair is needed. `rival_deaths` tells of runs outside these pairs."""
    own = [pair.finalist for pair in pairs]
    if any(map(failed_outright, own)):
        return "infeasible"
    if len(pairs) < LEAST_PAIRS:
        return None
    if (feasible := feasibility(own, most_pairs)) == "misses":
        return "infeasible"
    ruling = _compare(pairs, prefer, require, most_pairs, rival_deaths, error_rate)
    if ruling in WINNING and feasible == "unclear":
        return "borderline" if len(pairs) >= most_pairs else None
    return ruling


def _compare(
    pairs: Sequence[Pair],
    prefer: Preference,
    require: Requirements,
    most_pairs: int,
    deaths: Collection[Outcome],
    error_rate: float,
) -> Ruling | None:
    rivals = [pair.rival for pair in pairs]
    margins = {_MARGINS[outcome] for outcome in (*deaths, *(m.outcome for m in rivals if died(m)))}
    safety = [(figure, _gain_in_margin(pairs, figure, require.limit_bytes, most_pairs)) for figure in margins]
    is_safer = any(_wins(gain, figure, _RESCUE_SHARE * error_rate) for figure, gain in safety)
    if is_safer or _fails_less(pairs, require, most_pairs, _RESCUE_SHARE * error_rate):
        return "rescues"

    best, *others = claims(pairs, prefer, require.limit_bytes, most_pairs, error_rate, require.may_worsen)
    if best.holds:
        return "better"
    # While the finalist may yet prove safer, neither a loss nor the lack of a gain ends the contest.
    open_rescue = any(not (gain and gain.bound(_RULED_OUT) < figure.least_gain) for figure, gain in safety)
    rival_is_sound = not open_rescue and sum(m.feasible for m in rivals) > len(rivals) / 2
    if len(pairs) >= most_pairs or (rival_is_sound and all(claim.is_hopeless for claim in (best, *others))):
        return "gives_up" if best.gains else "no_gain"
    return None


def _wins(gain: Gain | None, figure: Figure, error_rate: float) -> bool:
    return gain is not None and gain.mean >= figure.least_gain and gain.low(error_rate) > 0


def _gain_in_margin(pairs: Sequence[Pair], figure: Figure, limit_bytes: int, most_pairs: int) -> Gain | None:
    """A run that died had none left. One death is a single outlier, which the t-test does not take for a gain."""
    values = [
        (
            figure.exhausted if _MARGINS.get(p.rival.outcome) is figure else figure.under(p.rival, limit_bytes),
            figure.under(p.finalist, limit_bytes),
        )
        for p in pairs
    ]
    return Gain.between(values, figure, limit_bytes, most_pairs)


def _fails_less(pairs: Sequence[Pair], require: Requirements, most_pairs: int, error_rate: float) -> bool:
    """A rival that sits on a bound misses it by chance, so the finalist must be clearly better in what is missed."""
    rivals = [pair.rival for pair in pairs]
    failures = sum(m.outcome != "ok" for m in rivals)
    # Between equal settings, each failure would fall on either side like a coin, and one of the finalist's ends it.
    if failures == len(rivals) or 0.5**failures < error_rate:
        return True
    living = [pair for pair in pairs if not died(pair.rival)]
    missed = {CAPACITY if name == "outcome" else FIGURES[name] for pair in living for name in pair.rival.missed}
    gains = (Gain.of(living, figure, require.limit_bytes, most_pairs) for figure in missed)
    return unsafe([pair.rival for pair in living]) and any(g and g.low(error_rate) > 0 for g in gains)


def rule_on_soak(soak: Measurement) -> Ruling | None:
    """None if it passed."""
    if soak.soak is None or set(soak.missed) - {CAPACITY.name}:
        return "failed_soak"
    return "climbing" if soak.soak.climbing else None
