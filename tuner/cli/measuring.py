"""What `run` and `trial` share: the wait for the machine, and a runner whose progress is shown."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from objectives.job import Job
from objectives.runner import Runner, RunnerName
from tuner import runners
from tuner.cli.notices import waiting_for_machine
from tuner.cli.progress import TrialProgress
from tuner.home import home_folder
from tuner.machine import machine_to_itself
from tuner.watched import WatchedRunner


def take_machine(held: ExitStack, runner_name: RunnerName, purpose: str, check: Callable[[], object]) -> float:
    """Holds the machine for as long as `held` is open, and gives the seconds that this took.

    If the machine is busy, `check` runs first, so that nobody waits for hours to be told of a slip.
    """
    started_s = time.monotonic()
    if runner_name != "surrogate":
        held.enter_context(machine_to_itself(purpose, check, waiting_for_machine))
    return time.monotonic() - started_s


def shown_runner(name: RunnerName, job: Job, progress: TrialProgress, *, unisolated: bool) -> Runner:
    progress.limit_bytes = job.container.memory_bytes
    runner = runners.make_runner(
        name,
        job,
        home_folder(),
        progress.phase,
        on_progress=progress.advance,
        unisolated=unisolated,
        deadline_s=progress.deadline_s,
    )
    return runner if name == "surrogate" else WatchedRunner(runner, progress)
