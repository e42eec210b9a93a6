"""One replayed study."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import optuna
from optuna.samplers import GPSampler, RandomSampler, TPESampler

from experiments.benchmarks.replay.emulator import Emulator
from experiments.benchmarks.replay.ours import Guided, SurrogateAlone
from experiments.benchmarks.replay.peers import OptunaPeer
from experiments.benchmarks.replay.recorded import baseline_point
from experiments.benchmarks.replay.scoring import hypervolume
from tuner.experiment import Experiment
from tuner.records.setting import Point
from tuner.records.trial import Entry
from tuner.search.pareto import pareto_set

TRIALS = 45
optuna.logging.set_verbosity(optuna.logging.ERROR)


class Optimizer(Protocol):
    def ask(self, entries: Sequence[Entry], pending: Sequence[Point]) -> Point: ...


def _botorch(experiment: Experiment, seed: int) -> Optimizer:
    from experiments.benchmarks.replay.botorch_peer import BoTorchPeer

    return BoTorchPeer(experiment, seed)


PEERS: dict[str, Callable[[Experiment, int], Optimizer]] = {
    "random": lambda experiment, seed: OptunaPeer(experiment, RandomSampler, seed),
    "surrogate": SurrogateAlone,
    "tpe": lambda experiment, seed: OptunaPeer(experiment, lambda each: TPESampler(seed=each, multivariate=True), seed),
    "gp": lambda experiment, seed: OptunaPeer(experiment, lambda each: GPSampler(seed=each), seed),
    "qlognehvi": _botorch,
}
OURS: dict[str, Callable[[Experiment, int], Optimizer]] = {
    "guided": Guided,
    "guided-backward": lambda experiment, seed: Guided(experiment, seed, "backward"),
    "guided-scrambled": lambda experiment, seed: Guided(experiment, seed, "scrambled"),
    "guided-4-workers": Guided,
}
OPTIMIZERS = OURS | PEERS


def replay(emulator: Emulator, name: str, seed: int, trials: int = TRIALS) -> dict[str, list[float]]:
    """After each trial: the true hypervolume of the Pareto set that was observed, and the infeasible trials so far."""
    experiment = emulator.recorded.experiment
    optimizer, workers = OPTIMIZERS[name](experiment, seed), 4 if name.endswith("4-workers") else 1
    # All optimizers meet the same noise and drift at a seed.
    random = np.random.default_rng([seed, *emulator.recorded.name.encode()])
    conditions, running = emulator.conditions(random), [baseline_point(experiment)]
    entries: list[Entry] = []
    truths, volumes, infeasible = [], [], []
    while running:
        point = running.pop(0)
        measured, corrected = emulator.trial(point, *next(conditions), random)
        entries.append(Entry(**dict(corrected), number=len(entries), params=point, is_baseline=not entries))
        truths.append(emulator.truth(point))
        returned = [truths[entry.number] for entry in pareto_set(entries, experiment.job.container.memory_bytes)]
        volumes.append(round(hypervolume(returned, truths[0], experiment.job.require), 4))
        infeasible.append(not measured.feasible)
        while len(running) < min(workers, trials - len(entries)):
            running.append(dict(optimizer.ask(entries, running)))
    return {"hypervolume": volumes, "infeasible": np.cumsum(infeasible).tolist()}
