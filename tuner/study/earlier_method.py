"""What a new study takes from those that were measured by an earlier method: their deaths, and no figure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tuner.experiment import Experiment
from tuner.records import machine_speed
from tuner.records.failures import Failure
from tuner.records.fingerprint import had_conditions
from tuner.records.setting import Setting
from tuner.records.study_record import StudyRecord
from tuner.result.standing import standing
from tuner.storage.catalogue import add_failure, studies_of
from tuner.storage.client import StorageClient
from tuner.storage.study_handle import StudyHandle

WHY_A_NEW_STUDY = (
    "Starting a new study. An earlier release measured this job's last one in another way, so its trials and its rate"
    " do not compare with new ones. Any advice that it confirmed stands until this study decides."
)


def only_earlier(studies: Sequence[StudyRecord]) -> bool:
    """Whether there are studies, and none by today's method."""
    return bool(studies) and all(each.is_of_earlier_method for each in studies)


def of_the_same_workload(studies: Sequence[StudyRecord], experiment: Experiment, identity: str) -> list[StudyRecord]:
    """The earlier ones under the experiment's conditions, at its rate or at one that a schedule had grown."""

    def at_rate(rate_eps: float | None) -> Experiment:
        section = experiment.spec.workload.model_copy(update={"rate": rate_eps})
        return replace(experiment, spec=experiment.spec.model_copy(update={"workload": section}))

    return [
        study
        for study in studies
        if study.is_of_earlier_method
        and (context := study.context)
        and any(had_conditions(context.set_up, each, identity) for each in (experiment, at_rate(context.pace.rate_eps)))
    ]


def inherit_deaths(handle: StudyHandle, experiment: Experiment, identity: str) -> None:
    """Records in the study those under its conditions that it would not find, because fingerprints have changed."""
    studies = studies_of(handle.store, experiment.spec.name)
    known = standing(studies).deaths(handle.read())
    for study in studies:
        context = study.context
        if not (context and study.is_of_earlier_method) or context.stand_in:
            continue
        if had_conditions(context.set_up, experiment, identity):
            for death in _deaths(handle.store, study):
                if not any(each.setting.same_options(death.setting) for each in known):
                    add_failure(handle, death)
                    known.append(death)


def _deaths(store: StorageClient, study: StudyRecord) -> Iterator[Failure]:
    yield from (each for each in study.failures if each.is_death)
    # Release 0.1.0 put no trial's death on record.
    for entry in filter(machine_speed.died, StudyHandle(store, study.name).entries):
        yield Failure.of(Setting.of(entry), entry, "a trial", 0)
