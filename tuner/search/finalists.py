"""Chooses what to confirm: by what all trials say together, not by the luckiest one, and with a short diff."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from flink_config.errors import RefusedError
from tuner.experiment import Experiment
from tuner.experiment.schema import Preference
from tuner.records.confirmation import Finalist
from tuner.records.figures import CAPACITY, CHECKPOINT, COST, FIGURES, LATENCY, OBJECTIVES, SHOWN, kept_figures
from tuner.records.latency_floor import at_latency_floor, is_floor
from tuner.records.setting import Point, Setting, setting_at
from tuner.records.trial import Entry
from tuner.search.figures import EXPECTED
from tuner.search.job_model import LIKELY_FEASIBLE, JobModel, safe_beside
from tuner.search.lint_filter import LintFilter
from tuner.search.model_fitter import ModelFitter
from tuner.search.pareto import TIED_LATENCY
from tuner.search.trimming import Trimmed, each_undone, trim

# ruling.py's thresholds allow for two.
FINALISTS = 2
_WORTH_A_RERUN = 0.4  # of the least gain: a model understates a gain that few trials show
_SPARED_GAIN = 0.25  # of a trial's gain may go for a shorter diff or a tie, so that the reruns can still see the rest
_TODAY = -1


class _Belief:
    """What the model says of some settings, a row each."""

    def __init__(self, job_model: JobModel, batch: Sequence[Mapping[str, str]]) -> None:
        estimates = job_model.about(job_model.geometry.place(batch))
        self.costs = {figure.name: -figure.sign * estimates[figure.name].mean for figure in SHOWN}
        self.chance = job_model.log_chance(estimates)
        levels = zip(self.costs[LATENCY.name], batch, strict=True)
        self.at_floor = [is_floor(math.exp(level), options) for level, options in levels]

    def both_at_floor(self, row: int, other: int) -> bool:
        return self.at_floor[row] and self.at_floor[other]

    def gain(self, name: str, row: int, over: int) -> float:
        if name == LATENCY.name and self.both_at_floor(row, over):
            return 0.0
        return float(self.costs[name][over] - self.costs[name][row])

    def deciding(self, prefer: Preference, row: int) -> str:
        """The figure in which the row has to beat today's settings. Capacity is what lets a TaskManager shrink."""
        if prefer == COST.name:
            return CAPACITY.name
        if prefer != LATENCY.name or not self.both_at_floor(row, _TODAY):
            return prefer
        if self.gain(CAPACITY.name, row, _TODAY) < -CAPACITY.tolerated_loss:
            return CAPACITY.name
        return max((CAPACITY.name, CHECKPOINT.name), key=lambda name: self.gain(name, row, _TODAY))


def choose_finalists(
    fitter: ModelFitter,
    entries: Sequence[Entry],
    prefer: Preference,
    probes: Sequence[Entry],
    failed: Sequence[Setting],
) -> list[Finalist]:
    """None is among `failed`, or comes from a trial that is: tried often enough, it would pass by luck."""

    def has_failed(setting: Setting) -> bool:
        return any(each.same_options(setting) for each in failed)

    # Without the probes, so that the favourite stays the same while it is probed.
    job_model, trials = fitter.job_model(entries)
    experiment, baselines = fitter.experiment, [each for each in trials if each.is_baseline]
    belief = _Belief(job_model, [*(each.options for each in trials), experiment.job.baseline])
    # The model is smooth and has no floor, so a trial's own word counts too.
    seen = [*map(at_latency_floor, trials), any(map(at_latency_floor, baselines))]
    belief.at_floor = [any(each) for each in zip(belief.at_floor, seen, strict=True)]
    spent = {each.trial for each in failed if isinstance(each, Finalist)}
    rows = [
        row
        for row, each in enumerate(trials)
        if each.feasible and not (each.is_baseline or each.number in spent or has_failed(Setting.of(each)))
    ]
    # The model knows only RocksDB, so it cannot tell what beats a job that is on hashmap today.
    to_beat = bool(baselines) and all(each.feasible and not has_failed(Setting.of(each)) for each in baselines)
    if prefer == COST.name:
        # Only the favourite is sized, and it need not promise a saving yet.
        rows, to_beat = _cheapest(belief, rows, trials, experiment.job.require.may_worsen, to_beat=to_beat)[:1], False
    else:
        rows = _ranked(belief, rows, prefer, to_beat=to_beat)

    overridden = {key for entry in entries for key in entry.overridden}
    knobs = experiment.space.by_name
    finalists: list[Finalist] = []
    judged: set[int] = set()
    # If there is no runner-up, the best one gets a second try whole, in case the model reverted the wrong change.
    for row, shorten in (*((row, True) for row in rows[: 2 * FINALISTS]), *((row, False) for row in rows[:1])):
        if row in judged or len(finalists) == FINALISTS:
            break
        entry, deciding = trials[row], belief.deciding(prefer, row)
        trimmed = trim(experiment, entry, entries, probes) if shorten and not finalists else None
        trimmed = trimmed if trimmed and trimmed.probed else None
        point: Point = {
            n: v for n, v in (trimmed.left if trimmed else entry).params.items() if knobs[n].key not in overridden
        }
        if trimmed:
            judged.add(row)
        elif shorten:
            figures = SHOWN if prefer == COST.name or (belief.at_floor[row] and prefer == LATENCY.name) else OBJECTIVES
            tolerated = {figure.name: figure.tolerated_loss for figure in figures}
            if to_beat:
                tolerated[deciding] = min(tolerated[deciding], _SPARED_GAIN * belief.gain(deciding, row, _TODAY))
            point = _shortened(experiment, job_model, entry, point, deciding, tolerated)
        informed = fitter.job_model([*entries, *probes])[0] if trimmed and probes else job_model
        finalist = _finalist(experiment, informed, entry, point, deciding, trimmed)
        is_new = not (any(map(finalist.same_advice, finalists)) or has_failed(finalist))
        if point and (finalist.changes or finalist.removals) and is_new:
            finalists.append(finalist)
    return finalists


def _cheapest(
    belief: _Belief, rows: Sequence[int], trials: Sequence[Entry], may_worsen: Collection[str], *, to_beat: bool
) -> list[int]:
    kept = kept_figures(COST.name, may_worsen) if to_beat else []

    def place(row: int) -> tuple[bool, float, float, float]:
        # Reruns prove a timing no worse only with a lead over its noise, and a larger size may not bring one:
        # an upload takes as long on any TaskManager. The trial that lacks the least needs the least added.
        timings = [each.name for each in kept if not (each is LATENCY and belief.both_at_floor(row, _TODAY))]
        lack = max([0.0, *(EXPECTED[name].noise - belief.gain(name, row, _TODAY) for name in timings)])
        doubted = belief.chance[row] < LIKELY_FEASIBLE
        return doubted, round(lack / COST.least_gain), trials[row].cost_ratio or 1, belief.costs[CAPACITY.name][row]

    return sorted(rows, key=place)


def _ranked(belief: _Belief, rows: Sequence[int], prefer: Preference, *, to_beat: bool) -> list[int]:
    """Those that are worth a rerun, the best first."""

    def keeps(row: int) -> bool:
        return all(belief.gain(name, row, _TODAY) > -FIGURES[name].tolerated_loss for name in FIGURES[prefer].keeps)

    def promises(row: int) -> bool:
        name = belief.deciding(prefer, row)
        return keeps(row) and belief.gain(name, row, _TODAY) > _WORTH_A_RERUN * FIGURES[name].least_gain

    def doubts(row: int) -> tuple[bool, bool]:
        return belief.chance[row] < LIKELY_FEASIBLE, not keeps(row)

    left = sorted(filter(promises, rows) if to_beat else rows, key=lambda row: (doubts(row), belief.costs[prefer][row]))
    if prefer != LATENCY.name:
        return left
    ranked = []
    while left:
        best = left[0]
        tie = min(TIED_LATENCY, _SPARED_GAIN * max(0, belief.gain(prefer, best, _TODAY))) if to_beat else TIED_LATENCY
        tied = (row for row in left if doubts(row) == doubts(best) and belief.gain(prefer, best, row) <= tie)
        ranked.append(min(tied, key=lambda row: belief.costs[CAPACITY.name][row] + belief.costs[CHECKPOINT.name][row]))
        left.remove(ranked[-1])
    return ranked


def _shortened(
    experiment: Experiment, job_model: JobModel, entry: Entry, point: Point, deciding: str, tolerated: dict[str, float]
) -> Point:
    """Undoes one change after another, the least useful first, for as long as the model tolerates the whole loss."""
    while True:
        undone = each_undone(experiment, setting_at(experiment, point))
        belief = _Belief(job_model, [entry.options, *(each.options for each in undone.values())])
        harmless = {
            name: belief.costs[deciding][row]
            for row, name in enumerate(undone, 1)
            if all(belief.gain(figure, 0, row) <= most for figure, most in tolerated.items())
            and belief.chance[row] >= safe_beside(belief.chance[0])
        }
        if not harmless:
            return point
        point = undone[min(harmless, key=harmless.__getitem__)].params


def _finalist(
    experiment: Experiment, job_model: JobModel, entry: Entry, point: Point, deciding: str, trimmed: Trimmed | None
) -> Finalist:
    knobs = experiment.space.by_name
    setting, figure = setting_at(experiment, point), FIGURES[deciding]
    undone = each_undone(experiment, setting)
    belief = _Belief(job_model, [setting.options, *(each.options for each in undone.values())])
    costs = {name: belief.gain(deciding, 0, row) for row, name in enumerate(undone, 1)}
    kept = {name: each for name, each in trimmed.kept.items() if name in point} if trimmed else {}
    for name, each in kept.items():
        with_it, without = figure.of(each.with_it), figure.of(each.without)
        # What a miniature predicts is quiet. A measured timing is not, so there the model's word stands.
        if each.without.miniature and with_it is not None and without is not None:
            tied = figure is LATENCY and at_latency_floor(each.with_it) and at_latency_floor(each.without)
            costs[name] = 0 if tied else figure.gain(without, with_it, experiment.job.container.memory_bytes)
    return Finalist(
        **dict(setting),
        trial=entry.number,
        reverted=[key for key in entry.changes if key not in setting.changes],
        undoing_costs={knobs[name].key: cost for name, cost in costs.items()},
        costs_in=deciding,
        effects={knobs[name].key: each.effect for name, each in kept.items()},
        fixed=[knob.key for knob in knobs.values() if knob.fixed and knob.key in setting.changes],
    )


def standing_finalist(experiment: Experiment, earlier: Finalist) -> Finalist | None:
    """An earlier recommendation on top of today's settings. None if it was merged, or no longer fits."""
    knobs = experiment.space.by_name
    if all(name in knobs and knobs[name].allows(value) for name, value in earlier.params.items()):
        with suppress(RefusedError):
            pinned = {name: knob.extremes[0] for name, knob in knobs.items() if knob.fixed}
            setting = setting_at(experiment, pinned | earlier.params)
            LintFilter(experiment).require_clean(setting.params)
            if setting.changes or setting.removals:
                return Finalist(**dict(setting), trial=None, fixed=earlier.fixed)
    return None
