"""What the model of a job can tell a reader. All of it is predicted."""

from collections.abc import Sequence

import numpy as np

from tuner.records.figures import FIGURES, SHOWN
from tuner.records.setting import Setting
from tuner.records.trial import Entry
from tuner.search.model_fitter import ModelFitter

_BINS = 4


def expectations(fitter: ModelFitter, entries: Sequence[Entry], settings: Sequence[Setting]) -> list[dict[str, float]]:
    """The figures of each setting, named as in a Measurement."""
    if not settings:
        return []
    estimates = fitter.job_model(entries)[0].about(fitter.geometry.place([each.options for each in settings]))
    limit_bytes = fitter.experiment.job.container.memory_bytes
    return [
        {each.field: each.value_at(float(estimates[each.name].mean[row]), limit_bytes) for each in SHOWN}
        for row in range(len(settings))
    ]


def predicted_entries(fitter: ModelFitter, entries: Sequence[Entry], settings: Sequence[Setting]) -> list[Entry]:
    """For settings that no trial has run."""
    job = fitter.experiment.job
    return [
        job.require.judge(
            Entry(
                **dict(setting),
                **{name: round(v) if name.endswith("_bytes") else v for name, v in figures.items()},
                source="predicted",
                outcome="ok",
                number=-1,
                container=job.size_for(setting.options),
                rate_eps=entries[0].rate_eps,
            )
        )
        for setting, figures in zip(settings, expectations(fitter, entries, settings), strict=True)
    ]


def importance(fitter: ModelFitter, entries: Sequence[Entry]) -> dict[str, dict[str, float]]:
    """For each figure and knob: from its best values to its worst, with the other knobs anywhere in their ranges.

    It is a share of the figure, and for headroom of the limit.
    """
    placed = fitter.pool[1]
    estimates = fitter.job_model(entries)[0].about(placed)
    found: dict[str, dict[str, float]] = {figure.name: {} for figure in SHOWN}
    for knob, positions in zip(fitter.geometry.knobs, placed.positions.T, strict=True):
        few = len(np.unique(positions)) <= 2 * _BINS
        bins = positions if few else np.minimum(_BINS - 1, (positions * _BINS).astype(int))
        for name, effects in found.items():
            swing = float(np.ptp([estimates[name].mean[bins == each].mean() for each in np.unique(bins)]))
            effects[knob.name] = FIGURES[name].share(swing)
    return found
