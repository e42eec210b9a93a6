"""python -m experiments.benchmarks.production STEP [CASE]

  study      the time from built state to the verdict, by phase, beside the estimate of `plan`
  peers      GPSampler and qLogNEHVI on full-size trials, each for four times our search's time (after `study`)
  compare    our answer in fresh pairs with the defaults, two rules and the better optimizer (after `peers`)
  sizes      our TaskManager in fresh pairs, a step less memory, and the rules' smallest sizes (after `study`, for cost)
  miniature  the counters of miniatures against the full size's, on random settings
  same       confirmations of identical settings, every other one under a load that comes and goes
  summary    Markdown tables of what is recorded

A case is a file of experiments/production/, without its ending.
"""

import argparse
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import get_args

from experiments.benchmarks.production.bench import Bench
from experiments.benchmarks.production.records import Records, cases
from experiments.benchmarks.production.summary import summary
from experiments.benchmarks.recording import RECORDS
from objectives.runner import RunnerName

STEPS = ("study", "peers", "compare", "sizes", "miniature", "same")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("step", choices=(*STEPS, "summary"))
    parser.add_argument("case", choices=cases(), nargs="?")
    parser.add_argument("--count", type=int, help="pairs with each rival (4), settings (10), or confirmations (20)")
    parser.add_argument("--seed", type=int, default=12, help="of `miniature`; another gives settings not seen before")
    parser.add_argument("--defaults-only", action="store_true", help="`compare` leaves the other rivals for later")
    parser.add_argument("--runner", choices=get_args(RunnerName), default="docker")
    parser.add_argument("--records", type=Path, default=RECORDS, help="the folder of the records")
    given = parser.parse_args(arguments)
    if given.step == "summary":
        print(summary([Records(given.records, case) for case in cases() if given.case in (None, case)]))
        return
    if given.case is None:
        parser.error(f"name a case: {', '.join(cases())}")
    if given.count is not None and given.count < 1:
        parser.error("--count must be 1 or more")
    if given.runner == "surrogate" and given.records.resolve() == RECORDS.resolve():
        parser.error("predictions do not belong among the records; give --records another folder")
    bench = Bench(Records(given.records, given.case), given.runner, given.count, given.seed, given.defaults_only)
    # A study takes the machine itself. Steps are imported late, because the peers need PyTorch.
    with nullcontext() if given.step == "study" else bench.machine():
        import_module(f"{__package__}.{given.step}").run(bench)


if __name__ == "__main__":
    main()
