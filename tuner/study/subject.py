"""Says what an experiment runs, in the form that a study stores."""

from typing import get_args

from flink_config.secrets import redact_text
from objectives.image import image_tag
from objectives.runner import RunnerName
from objectives.workloads import InputNotes, ProgramWorkload
from tuner.experiment import Experiment
from tuner.experiment.stand_in import is_stand_in
from tuner.records.what_ran import Kind, Subject


def subject_of(experiment: Experiment, runner_name: RunnerName) -> Subject:
    section, workload = experiment.spec.workload, experiment.job.workload
    kind = next(kind for kind in get_args(Kind) if getattr(section, kind) is not None)
    samples = {name: redact_text(table.sample) for name, table in section.tables.items() if table.sample}
    notes = InputNotes() if isinstance(workload, ProgramWorkload) else workload.notes
    return Subject(
        kind=kind,
        name=redact_text(getattr(section, kind)),
        stand_in=is_stand_in(experiment),
        image=image_tag(experiment.job) if runner_name in ("docker", "kubernetes") else None,
        data="own_source" if isinstance(workload, ProgramWorkload) else "samples" if samples else "generated",
        samples=samples,
        savepoint=section.savepoint is not None,
        # A built-in workload always has a size: its keys give one, or the container does.
        state_asked_bytes=section.state or (workload.profile.state_bytes if kind == "builtin" else None),
        replaced=list(notes.replaced),
        assumed=list(notes.assumed),
    )
