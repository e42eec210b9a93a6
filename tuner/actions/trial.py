"""Measures one setting, outside any study."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from objectives.measurement import Measurement
from objectives.request import TrialRequest
from objectives.runner import Runner, RunnerName
from tuner.actions.arguments import require_runner, require_whole
from tuner.actions.events import Progress
from tuner.actions.measuring import reporting_runner, take_machine
from tuner.actions.reporter import Reporter
from tuner.experiment import Experiment, load_experiment
from tuner.experiment.overrides import with_overrides
from tuner.records.fingerprint import current_study
from tuner.records.what_ran import Ran, what_ran
from tuner.result import figure_text
from tuner.result.caveats import measurement_notes
from tuner.storage.catalogue import studies_of
from tuner.storage.client import StorageClient
from tuner.storage.home import home_folder
from tuner.study import runners
from tuner.study.subject import subject_of


class Trial(Measurement):
    ran: Ran


class Trials(list[Trial]):
    """One trial for each repeat, with what holds for them all as attributes."""

    def __init__(self, experiment: Experiment, runner: RunnerName, measurements: list[Measurement]) -> None:
        job, subject = experiment.job, subject_of(experiment, runner)
        super().__init__(
            Trial.model_validate(dict(m) | {"ran": what_ran(subject, runner, job.container, [m])}) for m in measurements
        )
        self.name = experiment.spec.name
        self.container_limit_bytes = job.container.memory_bytes
        self.ran = what_ran(subject, runner, job.container, measurements)
        self.notes = [
            f"Trial {number}: {reason}."
            for number, m in enumerate(measurements, 1)
            for reason in figure_text.reasons(m, job.require)
        ]
        self.notes += measurement_notes(measurements, runner)


def run_trials(
    path: Path,
    *,
    runner: RunnerName | None,
    settings: Mapping[str, object] | Iterable[str],
    repeat: int,
    storage: str | None,
    unisolated: bool,
    progress: Progress | None,
) -> Trials:
    require_runner(runner)
    require_whole("--repeat", repeat, 1)
    experiment = load_experiment(path)
    job, runner_name = experiment.job, runner or experiment.spec.runner
    options = with_overrides(job, _as_assignments(settings))
    measurements = []
    reporter = Reporter(progress, repeat)

    def prepare() -> tuple[Runner, StorageClient]:
        chosen = reporting_runner(held, runner_name, experiment, reporter, unisolated=unisolated)
        return chosen, StorageClient(home_folder(), storage)

    with ExitStack() as held:
        take_machine(held, runner_name, f"a trial of {experiment.spec.name}", prepare, reporter)
        if removed := sorted(job.baseline.keys() - options.keys()):
            reporter.notice(f"Removed, since they would cancel what you set: {', '.join(removed)}")
        chosen, store = prepare()
        studies = studies_of(store, experiment.spec.name)
        study = current_study(studies, experiment, runner_name, chosen.identity(job))
        # Measuring the study's rate again would give another, and figures that do not compare.
        context = next((each.context for each in studies if each.name == study), None)
        pace = context.pace if context else runners.settle_pace(experiment, chosen)
        if pace.note:
            reporter.notice(pace.note)
        reporter.start(0)
        for number in range(1, repeat + 1):
            measurements.append(chosen.run(TrialRequest(job, options, pace.rate_eps)))
            reporter.finished(f"trial {number}", measurements[-1])
    return Trials(experiment, runner_name, measurements)


def _as_assignments(settings: Mapping[str, object] | Iterable[str]) -> list[str]:
    if isinstance(settings, Mapping):
        return [f"{key}={_spelled(value)}" for key, value in settings.items()]
    return [settings] if isinstance(settings, str) else list(settings)


def _spelled(value: object) -> str:
    """As in a config file. None is no value, which is refused."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
