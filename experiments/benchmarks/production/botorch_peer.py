"""BoTorch's qLogNEHVI, with its default Gaussian processes."""

import math
import warnings
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from gpytorch.mlls import ExactMarginalLogLikelihood

from experiments.benchmarks.design import space_filling
from experiments.benchmarks.production.optuna_peer import outcomes
from search_spaces.knob import Choices
from tuner.experiment import Experiment
from tuner.records.setting import Point
from tuner.records.trial import Entry
from tuner.search.guided import best_tried, neighbours
from tuner.search.model_fitter import ModelFitter

_REFERENCE_FACTOR = 2.0  # a timing of this many times the baseline's is worth nothing
_SPACE_FILLING = 9  # as many as Ax would take of 45 trials
_PARENTS = 8


class BoTorchPeer:
    """The space is discrete, so it scores the same pool and the same kind of neighbours as the guided sampler."""

    def __init__(self, experiment: Experiment, seed: int) -> None:
        self._experiment, self._fitter, self._seed = experiment, ModelFitter(experiment), seed
        self._random = np.random.default_rng(seed)
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        warnings.simplefilter("ignore")

    def ask(self, entries: Sequence[Entry]) -> Point:
        if len(entries) < _SPACE_FILLING:
            return next(islice(space_filling(self._experiment, self._seed), len(entries) - 1, None))
        x = self._encoded([entry.params for entry in entries])
        y = torch.tensor(outcomes(entries, self._experiment), dtype=torch.double)
        model = SingleTaskGP(x, y)
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        require = self._experiment.job.require
        with torch.inference_mode():
            timings = model.posterior(x[:1]).mean[0, :2] - math.log(_REFERENCE_FACTOR)
            acquisition = qLogNoisyExpectedHypervolumeImprovement(
                model,
                ref_point=[*timings.tolist(), require.headroom_bytes / require.limit_bytes],
                X_baseline=x,
                prune_baseline=True,
                objective=IdentityMCMultiOutputObjective(outcomes=[0, 1, 2]),
                constraints=[lambda samples: samples[..., 3], lambda samples: samples[..., 4]],
            )

            def ranked(points: list[Point]) -> list[Point]:
                points = [point for point in points if all(point != entry.params for entry in entries)]
                scores = torch.cat([acquisition(batch) for batch in self._encoded(points).unsqueeze(1).split(128)])
                return [points[row] for row in scores.argsort(descending=True)]

            parents = ranked(self._fitter.pool[0])[:_PARENTS]
            near, _ = self._fitter.valid(
                neighbours([*parents, *best_tried(entries)], self._fitter.geometry.knobs, self._random)
            )
            return ranked([*parents, *near])[0]

    def _encoded(self, points: Sequence[Point]) -> torch.Tensor:
        columns = []
        for knob in self._experiment.space.knobs:
            domain, values = knob.domain, [point[knob.name] for point in points]
            if isinstance(domain, Choices):
                choices = domain.values[len(domain.values) == 2 :]
                columns += [[float(value == choice) for value in values] for choice in choices]
            else:
                low, high, *rest = (np.log if domain.log else np.array)([domain.low, domain.high, *values])
                columns.append([(each - low) / (high - low) for each in rest])
        return torch.tensor(columns, dtype=torch.double).T
