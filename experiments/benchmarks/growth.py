"""Time and memory at ten times the usual size, and the time of a guided proposal.

python -m experiments.benchmarks.growth
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from experiments.benchmarks.recording import EXPERIMENTS, read_records
from objectives.measurement import Measurement, known_fields
from objectives.request import TrialRequest
from objectives.surrogate import SurrogateRunner
from tuner.experiment import load_experiment
from tuner.records.confirmation import Confirmation, Contest, Finalist, Pair
from tuner.records.setting import setting_at
from tuner.records.trial import Entry
from tuner.search.guided import GuidedSampler
from tuner.search.model_fitter import ModelFitter
from tuner.search.proposals import Proposer
from tuner.storage.catalogue import all_jobs
from tuner.storage.client import StorageClient
from tuner.storage.study_handle import StudyHandle

_FILE = EXPERIMENTS / "window-aggregate.yaml"


def command(home: Path, *arguments: object) -> tuple[float, int]:
    """Its seconds, and its peak resident megabytes."""
    environment = {"PATH": os.environ["PATH"], "FLINK_TUNER_HOME": str(home)}
    started_s, program = time.perf_counter(), Path(sys.executable).with_name("flink-tuner")
    process = subprocess.Popen([program, *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started_s, usage.ru_maxrss * 1024 // 10**6


def trials(folder: Path) -> None:
    for count in (200, 2000):
        seconds, megabytes = command(folder / str(count), "run", _FILE, "--runner", "surrogate", "--trials", count)
        print(f"{count} surrogate trials, with MLflow: {1000 * seconds / count:.0f} ms a trial, {megabytes} MB")


def status(folder: Path) -> None:
    """Each job is a copy of one study's attributes, with a confirmation of eight pairs of recorded trials."""
    (study,) = next(iter(all_jobs(StorageClient(folder / "200", None)).values()))
    m = Measurement.model_validate(known_fields(read_records("calibration")[0]))
    pairs = [Pair(rival=m, finalist=m, finalist_first=True)] * 8
    contest = Contest(finalist=Finalist(options=m.options, trial=1), rival="baseline", pairs=pairs)
    confirmation = Confirmation(
        trials=25, prefer="latency", worker="", hardware="", finalists=[], standing=None, contests=[contest]
    )
    (home := folder / "fleet").mkdir()
    store, made = StorageClient(home, None), 0
    for count in (40, 400):
        for number in range(made, count):
            handle = StudyHandle(store, f"job-{number}/docker/0")
            for key, value in {**study.attributes, "confirmations": [confirmation]}.items():
                handle.write(key, value)
        (seconds, megabytes), made = command(home, "status"), count
        print(f"status of {count} jobs: {seconds:.1f} s, {megabytes} MB")


def proposal() -> None:
    experiment = load_experiment(_FILE)
    runner, points = SurrogateRunner(), [{}, *ModelFitter(experiment).pool[0][:99]]
    entries = [
        Entry(
            **dict(runner.run(TrialRequest(experiment.job, setting_at(experiment, p).options, 1000))),
            number=n,
            params=p,
            is_baseline=not n,
        )
        for n, p in enumerate(points)
    ]
    fitter = ModelFitter(experiment)
    proposer = Proposer(experiment, lambda seed: GuidedSampler(fitter, seed), 0)
    for which in ("the first of a resumed run", "a later one"):
        started_s = time.perf_counter()
        proposer.propose(entries)
        print(f"a guided proposal at 100 trials and 12 knobs, {which}: {time.perf_counter() - started_s:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        trials(Path(temporary))
        status(Path(temporary))
    proposal()
