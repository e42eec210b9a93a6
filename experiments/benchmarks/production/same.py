"""Confirmations in which the finalist has the baseline's very settings, so that every `change` is false.

A confirmation's order is seeded. So one that was cut off is played again from its recorded runs, and goes on live.
"""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import count

from experiments.benchmarks.production.bench import Bench
from experiments.benchmarks.production.disturbance import disturbed
from experiments.benchmarks.production.records import Row, measurement, stored
from objectives.measurement import Measurement
from objectives.request import TrialRequest
from tuner.confirmation.contests import Terms
from tuner.experiment.schema import ConfirmSection
from tuner.records.confirmation import Confirmation, Finalist
from tuner.records.setting import Setting
from tuner.storage.home import home_folder
from tuner.study.rerunning import Reruns, TooSlow

_CONFIRMATIONS = 20
_RUNS_AGAIN = 3  # as a user would, whom a busy machine has told to


def run(bench: Bench) -> None:
    rate_eps = bench.own_rate_eps("same")
    baseline = bench.run("same baseline", bench.trial(bench.experiment.job.baseline, rate_eps))
    for number in range(bench.count or _CONFIRMATIONS):
        if not bench.records.first("same", confirmation=number):
            loaded = number % 2 == 1 and bench.runner_name != "surrogate"
            with disturbed(number, home_folder()) if loaded else nullcontext():
                outcome = _confirm(bench, baseline, rate_eps, {"confirmation": number, "loaded": loaded}, seed=number)
            bench.records.add("same", confirmation=number, loaded=loaded, **outcome, **bench.stamp)


def _confirm(bench: Bench, baseline: Measurement, rate_eps: float, labels: Row, seed: int) -> Row:
    job, spec, numbers = bench.experiment.job, bench.experiment.spec, count()
    plan = spec.confirm or ConfirmSection()

    def pair(sides: Sequence[tuple[str, Setting]], lead_in: float) -> list[Measurement]:
        def take() -> Row:
            runs = bench.runner.run_pair(*(bench.trial(job.baseline, rate_eps, lead_in) for _ in sides))
            return {"sides": [label for label, _ in sides], "runs": list(map(stored, runs))}

        return list(map(measurement, bench.once("same pair", take, **labels, number=next(numbers))["runs"]))

    def soak(_label: str, setting: Setting) -> Measurement:
        request = TrialRequest(job, setting.options, rate_eps, kind="soak", soak_s=plan.soak)
        return bench.run("same soak", request, **labels, number=next(numbers))

    finalists = [Finalist(options=dict(job.baseline), trial=1)]
    saved = [
        Confirmation(
            trials=2,
            prefer=spec.prefer,
            pairs=plan.pairs,
            soak_s=plan.soak,
            seed=seed,
            worker="",
            hardware="",
            finalists=finalists,
            standing=None,
        )
    ]
    reruns = Reruns(Terms(baseline, job.require, baseline.machine_speed), pair, soak, saved.append, print)
    for _ in range(_RUNS_AGAIN):
        with suppress(TooSlow):
            reruns.finish(saved[-1])
            break
    last = saved[-1]
    return {
        "verdict": last.verdict if last.finished_s else None,
        "rulings": [contest.ruling for contest in last.contests],
        "pairs": last.pairs_run,
        "soaked": any(contest.soak or contest.soaks_set_aside for contest in last.contests),
    }
