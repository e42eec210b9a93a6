"""Prints the live comparison. Only reruns give figures: the trials that chose an advice would flatter it.

python -m experiments.benchmarks.live.summary
"""

from experiments.benchmarks.live.bench import EXPERIMENT, recorded
from objectives.measurement import Measurement, known_fields
from tuner.confirmation.evidence import Compared, comparison
from tuner.experiment import load_experiment
from tuner.records.confirmation import Contest, Finalist, Pair
from tuner.result import figure_text


def reruns(arm: str) -> list[Measurement]:
    return [Measurement.model_validate(known_fields(row)) for row in recorded("rerun", arm=arm)]


def compared(rival: str, arm: str, limit_bytes: int) -> list[Compared]:
    """A run that ended early has only cut-off figures, so it is left out."""

    def whole(m: Measurement) -> Measurement:
        return m if m.outcome == "ok" else Measurement(source=m.source, outcome=m.outcome, options=m.options)

    rounds = zip(map(whole, reruns(rival)), map(whole, reruns(arm)), strict=False)
    pairs = [Pair(rival=theirs, finalist=own, finalist_first=False) for theirs, own in rounds]
    return comparison(Contest(finalist=Finalist(options={}, trial=None), rival="baseline", pairs=pairs), limit_bytes)


if __name__ == "__main__":
    job, arms = load_experiment(EXPERIMENT).job, sorted({row["arm"] for row in recorded("rerun")})
    for arm in arms:
        own, searched = reruns(arm), recorded("search", arm=arm)
        changes = {key: value for key, value in own[0].options.items() if job.baseline.get(key) != value}
        print(f"{arm}, at {own[0].rate_eps:,.0f} events/s: {changes}")
        print(f"  search: {sum(not row['feasible'] for row in searched)} of {len(searched)} trials infeasible")
        print(f"  reruns: {', '.join(map(figure_text.status, own))}")
        print("  median (range):", *(row.cells[2] for row in compared(arm, arm, job.container.memory_bytes)), sep=" | ")
        for rival in sorted(set(arms if arm.startswith("ours") else ["defaults"]) - {arm}):
            texts = (row.change_text for row in compared(rival, arm, job.container.memory_bytes))
            print(f"  against {rival}, within rounds (95% interval):", *texts, sep=" | ")
