"""Chooses what to confirm: by what all trials say together, not by the luckiest one, and with a short diff."""

import math
from collections.abc import Sequence
from contextlib import suppress

from flink_config.errors import RefusedError
from objectives.surrogate.settings import Array
from search_spaces.knob import Value
from tuner.experiment import Experiment
from tuner.experiment.schema import Preference
from tuner.records.confirmation import Finalist
from tuner.records.figures import FIGURES, OBJECTIVES
from tuner.records.machine_speed import like_speed
from tuner.records.setting import Setting, setting_at
from tuner.records.trial import Entry
from tuner.search.figures import observed
from tuner.search.job_model import LIKELY_FEASIBLE, JobModel
from tuner.search.lint_filter import LintFilter
from tuner.search.model_fitter import ModelFitter

# ruling.py's thresholds allow for two.
FINALISTS = 2
_WORTH_A_RERUN = 0.4  # of the least gain: a model understates a gain that few trials show
_TOLERATED_LOSS = {figure.name: figure.tolerated_loss for figure in OBJECTIVES}
_WITH_EVIDENCE = 4  # times that, where a trial without the change did as well as the one with it
_SPARED_GAIN = 0.25  # of a trial's gain may go for a shorter diff, so that the reruns can still see the rest
# A change is undone only if a rerun stays this likely to be feasible, or about as likely as with it.
_SAFE = math.log(0.9)
_LOST_CHANCE = 0.05


def choose_finalists(
    fitter: ModelFitter,
    entries: Sequence[Entry],
    prefer: Preference,
    probes: Sequence[Entry],
    failed: Sequence[Setting],
) -> list[Finalist]:
    """None is among `failed`, or comes from a trial that is: tried often enough, it would pass by luck."""

    def has_failed(setting: Setting) -> bool:
        return any(map(setting.same_options, failed))

    job_model, trials = fitter.job_model([*entries, *probes])
    costs, chance = _costs(job_model, [*(each.options for each in trials), dict(fitter.experiment.job.baseline)])
    rows = [row for row, each in enumerate(trials) if each.feasible and not each.is_baseline and each not in probes]
    rows = [
        row for row in rows if trials[row].number not in {each.trial for each in failed if isinstance(each, Finalist)}
    ]
    rows = [row for row in rows if not has_failed(Setting.of(trials[row]))]
    gains = {name: cost[-1] - cost for name, cost in costs.items()}
    keeping = [row for row in rows if all(gains[name][row] > -_TOLERATED_LOSS[name] for name in FIGURES[prefer].keeps)]
    to_beat = all(each.feasible and not has_failed(Setting.of(each)) for each in trials if each.is_baseline)
    if to_beat:
        rows = [row for row in keeping if gains[prefer][row] > _WORTH_A_RERUN * FIGURES[prefer].least_gain]
    rows.sort(key=lambda row: (chance[row] < LIKELY_FEASIBLE, row not in keeping, costs[prefer][row]))

    overridden = {key for entry in entries for key in entry.overridden}
    finalists: list[Finalist] = []
    # If there is no runner-up, the best one gets a second try whole, in case the wrong change was reverted.
    for row, shorten in (*((row, True) for row in rows[: 2 * FINALISTS]), *((row, False) for row in rows[:1])):
        spare = (
            min(_TOLERATED_LOSS[prefer], gains[prefer][row] * _SPARED_GAIN if to_beat else math.inf)
            if shorten
            else -math.inf
        )
        finalist = _shortened(fitter.experiment, job_model, trials[row], prefer, spare, overridden, probes)
        is_new = not (any(map(finalist.same_advice, finalists)) or has_failed(finalist))
        if (finalist.changes or finalist.removals) and is_new:
            finalists.append(finalist)
        if len(finalists) == FINALISTS:
            break
    return finalists


def _costs(job_model: JobModel, batch: Sequence[dict[str, str]]) -> tuple[dict[str, Array], Array]:
    estimates = job_model.about(job_model.geometry.place(batch))
    costs = {figure.name: -figure.sign * estimates[figure.name].mean for figure in OBJECTIVES}
    return costs, job_model.log_chance(estimates)


def each_undone(experiment: Experiment, setting: Setting) -> dict[str, Setting]:
    """By the name of the knob that has today's value again."""
    undone, lint = {}, LintFilter(experiment)
    for knob in experiment.space.knobs:
        if knob.name in setting.params and knob.key in setting.changes and not knob.fixed:
            with suppress(RefusedError):
                rest = {name: value for name, value in setting.params.items() if name != knob.name}
                lint.require_clean(rest)
                undone[knob.name] = setting_at(experiment, rest)
    return undone


def _shortened(
    experiment: Experiment,
    job_model: JobModel,
    entry: Entry,
    prefer: Preference,
    spare: float,
    overridden: set[str],
    probes: Sequence[Entry],
) -> Finalist:
    """Undoes one change after another, the least useful first, for as long as all of that loses less than `spare`."""
    knobs = {knob.name: knob for knob in experiment.space.knobs}
    point: dict[str, Value] = {name: value for name, value in entry.params.items() if knobs[name].key not in overridden}
    tolerated = _TOLERATED_LOSS | {prefer: spare}
    as_good = [p for p in probes if p.params.items() <= entry.params.items() and _no_worse(p, entry, experiment)]
    idle = {name for probe in as_good for name in entry.params.keys() - probe.params.keys()}
    while True:
        current = setting_at(experiment, point)
        undone = each_undone(experiment, current)
        costs, chance = _costs(job_model, [entry.options, current.options, *(each.options for each in undone.values())])
        harmless = {
            name: costs[prefer][row]
            for row, name in enumerate(undone, 2)
            if all(
                cost[row] - cost[0] <= tolerated[figure] * (_WITH_EVIDENCE if name in idle else 1)
                for figure, cost in costs.items()
            )
            and chance[row] >= min(_SAFE, chance[0] - _LOST_CHANCE)
        }
        if not harmless:
            break
        del point[min(harmless, key=harmless.__getitem__)]
    return Finalist(
        **dict(current),
        trial=entry.number,
        reverted=[key for key in entry.changes if key not in current.changes],
        undoing_costs={knobs[name].key: costs[prefer][row] - costs[prefer][1] for row, name in enumerate(undone, 2)},
        fixed=[knob.key for knob in knobs.values() if knob.fixed and knob.key in current.changes],
    )


def _no_worse(probe: Entry, entry: Entry, experiment: Experiment) -> bool:
    def loss(name: str) -> float:
        change = observed(name, probe, experiment.job) - observed(name, entry, experiment.job)
        return -FIGURES[name].sign * change

    return probe.feasible and like_speed(probe, entry) and all(loss(n) <= most for n, most in _TOLERATED_LOSS.items())


def standing_finalist(experiment: Experiment, earlier: Finalist) -> Finalist | None:
    """An earlier recommendation on top of today's settings. None if it was merged, or no longer fits."""
    knobs = {knob.name: knob for knob in experiment.space.knobs}
    if all(name in knobs and knobs[name].allows(value) for name, value in earlier.params.items()):
        with suppress(RefusedError):
            pinned = {name: knob.extremes[0] for name, knob in knobs.items() if knob.fixed}
            setting = setting_at(experiment, pinned | earlier.params)
            LintFilter(experiment).require_clean(setting.params)
            if setting.changes or setting.removals:
                return Finalist(**dict(setting), trial=None, fixed=earlier.fixed)
    return None
