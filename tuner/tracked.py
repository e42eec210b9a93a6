"""Runs a study's trials and keeps MLflow up with them. MLflow's failure never costs a trial."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tuner.record import Entry
from tuner.result import Result, conclude
from tuner.study import Study
from tuner.tracking import Tracker


def run_tracked(
    study: Study,
    trials: Iterator[Entry],
    home: Path,
    on_entry: Callable[[Entry], None],
    on_notice: Callable[[str], None],
) -> Result:
    tracker: Tracker | None = None

    def connected() -> Tracker:
        nonlocal tracker
        if tracker is None:
            tracker = Tracker(home, study.context, study.name)
            study.update_context(mlflow_run_id=tracker.run_id)
        return tracker

    @contextmanager
    def tolerated() -> Iterator[None]:
        nonlocal tracker
        try:
            yield
        except Exception as error:
            tracker = None
            # Only its kind: the message repeats the tracking address, which may hold a password.
            on_notice(
                f"MLflow could not be written ({type(error).__name__}). The study is kept, and the next run logs it."
            )

    finished = False
    try:
        for entry in trials:
            on_entry(entry)
            # Predictions come faster than a server that is down can refuse them.
            if entry.source == "measured":
                with tolerated():
                    connected().log_trials(study.entries)
        finished = True
    finally:
        if study.entries:
            with tolerated():
                connected().log_result(conclude(study.context, study.entries), finished=finished)
    return conclude(study.context, study.entries)
