"""What `run` and `trial` share: the wait for the machine, and a runner whose progress is reported."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from objectives.runner import Runner, RunnerName
from tuner.actions.reporter import Reporter
from tuner.experiment import Experiment
from tuner.storage.home import home_folder
from tuner.study import runners
from tuner.study.machine import machine_to_itself
from tuner.study.watched_runner import WatchedRunner


def take_machine(
    held: ExitStack, runner_name: RunnerName, purpose: str, check: Callable[[], object], reporter: Reporter
) -> float:
    """Holds the machine for as long as `held` is open, and gives the seconds that this took.

    If the machine is busy, `check` runs first, so that nobody waits for hours to be told of a slip.
    """
    started_s = time.monotonic()
    if runner_name in ("docker", "local"):
        held.enter_context(machine_to_itself(purpose, check, reporter.waiting))
    return time.monotonic() - started_s


def reporting_runner(
    held: ExitStack, name: RunnerName, experiment: Experiment, reporter: Reporter, *, unisolated: bool
) -> Runner:
    """It is closed with `held`."""
    job = experiment.job
    reporter.limit_bytes = job.container.memory_bytes
    runner = runners.make_runner(
        name,
        job,
        home_folder(),
        reporter.phase,
        on_progress=reporter.advance,
        on_notice=reporter.notice,
        target=experiment.spec.kubernetes.target,
        unisolated=unisolated,
        deadline_s=reporter.deadline_s,
    )
    held.callback(runner.close)
    return runner if name == "surrogate" else WatchedRunner(runner, reporter)
