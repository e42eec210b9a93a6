"""Our searches and a peer's, which take turns so that they meet the same machine."""

import statistics
from collections.abc import Sequence

from experiments.benchmarks.live.bench import Bench, once, recorded
from experiments.benchmarks.replay.ours import Guided, fitter_for
from experiments.benchmarks.replay.recorded import baseline_point
from experiments.benchmarks.replay.studies import PEERS, Optimizer
from experiments.benchmarks.speed import figures_at_speed
from tuner.experiment import Experiment
from tuner.records.setting import setting_at
from tuner.records.trial import Entry
from tuner.search.finalists import choose_finalists
from tuner.search.pareto import pareto_set, recommend


class Search:
    """With the guided sampler. It advises the favourite that a confirmation would start from."""

    def __init__(self, name: str, experiment: Experiment, optimizer: Optimizer | None = None) -> None:
        self.name, self.experiment = name, experiment
        self._optimizer = optimizer or Guided(experiment, experiment.spec.seed)

    def entries(self) -> list[Entry]:
        rows = [*recorded("search", arm="defaults"), *recorded("search", arm=self.name)]
        entries = [Entry.model_validate(row | {"is_baseline": not row["number"]}) for row in rows]
        return _at_usual_speed(entries, self.experiment)

    def step(self, bench: Bench, number: int) -> None:
        def trial() -> dict[str, object]:
            entries = self.entries()
            # After a resume, a peer that follows a list starts it again.
            for _ in entries:
                if (point := dict(self._optimizer.ask(entries, []))) not in [entry.params for entry in entries]:
                    break
            setting = setting_at(self.experiment, point)
            return dict(setting) | bench.measure(setting.options)

        once("search", trial, arm=self.name, number=number)

    def advice(self) -> dict[str, str]:
        finalists = choose_finalists(fitter_for(self.experiment), self.entries(), self.experiment.spec.prefer, (), ())
        return finalists[0].options if finalists else dict(self.experiment.job.baseline)


class PeerSearch(Search):
    """It advises the best of its Pareto set."""

    def __init__(self, name: str, experiment: Experiment) -> None:
        super().__init__(name, experiment, PEERS[name](experiment, experiment.spec.seed))

    def entries(self) -> list[Entry]:
        baseline, *others = super().entries()
        return [baseline.model_copy(update={"params": baseline_point(self.experiment)}), *others]

    def advice(self) -> dict[str, str]:
        entries = self.entries()
        pareto = pareto_set(entries, self.experiment.job.container.memory_bytes)
        return (recommend(pareto, entries[0], self.experiment.spec.prefer) or entries[0]).options


def _at_usual_speed(entries: Sequence[Entry], experiment: Experiment) -> list[Entry]:
    """Every search gets the same correction: the powers that the guided sampler starts from."""
    usual, corrected = statistics.median(entry.machine_speed or 1 for entry in entries), []
    for entry in entries:
        timings = figures_at_speed(entry, usual / (entry.machine_speed or usual))
        judged = experiment.job.require.judge(entry.model_copy(update=timings | {"machine_speed": None}))
        corrected.append(Entry.model_validate(dict(judged)))
    return corrected


def advice_of_searches(bench: Bench, peer: str) -> dict[str, dict[str, str]]:
    """All start from one trial of the baseline."""
    core, default = bench.with_preset("core"), bench.with_preset("default")
    searches = [Search("ours, core", core), Search("ours, default", default), PeerSearch(peer, core)]
    once("search", lambda: bench.measure(core.job.baseline), arm="defaults", number=0)
    for number in range(1, core.spec.budget.trials):
        for turn in range(len(searches)):
            searches[(number + turn) % len(searches)].step(bench, number)
    return {
        search.name: once("advice", lambda: {"options": search.advice()}, arm=search.name)["options"]  # noqa: B023
        for search in searches
    }
