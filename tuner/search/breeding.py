"""Cheap proposals for a long study of predictions, where fitting TPE costs far more than the trial that it chooses."""

import random
from collections.abc import Sequence
from typing import Any

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import RandomSampler
from optuna.trial import FrozenTrial

from tuner.records.setting import Point

# On average. Fewer would mostly repeat settings, and more would undo what the parents got right.
_KNOBS_DRAWN_ANEW = 2


class BreedingSampler(RandomSampler):
    """Takes each knob from one of two good settings, and draws a few knobs at random."""

    def __init__(self, parents: Sequence[Point], seed: int) -> None:
        super().__init__(seed)
        self._parents, self._random = parents, random.Random(seed)
        self._pair: Sequence[Point] = ()

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._pair = self._random.choices(self._parents, k=2)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        parent = self._random.choice(self._pair)
        # With few knobs, half of them are still inherited.
        if self._random.random() < min(0.5, _KNOBS_DRAWN_ANEW / len(parent)):
            return super().sample_independent(study, trial, param_name, param_distribution)
        return parent[param_name]
