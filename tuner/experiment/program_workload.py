"""The workload of an experiment that names a jar or a PyFlink script."""

import stat
from pathlib import Path

from flink_config.files import read_config
from flink_config.sizes import human_size
from objectives.canonical import digest_of
from objectives.workloads import IN_THE_IMAGE, Profile, ProgramWorkload
from tuner.experiment.baseline import Baseline
from tuner.experiment.document import Document
from tuner.experiment.units import Share

DEFAULT_PREFILL_S = 60.0
_ASSUMED_ENTRY_BYTES = 500
_OVER_THE_SHARE = 1.5


def load_program_workload(document: Document, baseline: Baseline, state_bytes: int) -> ProgramWorkload:
    section = document.spec.workload
    kind, written = ("jar", section.jar) if section.jar else ("pyflink", section.pyflink or "")
    if isinstance(section.rate, Share):
        raise document.error(
            "this job's own source sets its rate; write events a second, or nothing", "workload", "rate"
        )
    if section.network in ("host", "none") or ":" in (section.network or ""):
        raise document.error("name a Docker network of your own (docker network create NAME)", "workload", "network")
    in_the_image = written.startswith(IN_THE_IMAGE)
    program = () if in_the_image else (document.file(written, "workload", kind),)
    files = tuple(document.file(file, "workload", "files") for file in section.files)
    savepoint = _savepoint(document, section.savepoint) if section.savepoint else None
    if savepoint:
        _require_one_share(document, savepoint, baseline)
    contents = (*program, *files, *([savepoint / "_metadata"] if savepoint else []))
    arguments = _arguments(document)
    return ProgramWorkload(
        program=program[0] if program else written,
        digest=digest_of(contents, [written * in_the_image, *arguments]),
        profile=Profile(kind, state_bytes, _ASSUMED_ENTRY_BYTES, python=kind == "pyflink"),
        main_class=section.main_class,
        args=arguments,
        files=files,
        savepoint=savepoint,
        prefill_s=section.prefill or (0.0 if savepoint else DEFAULT_PREFILL_S),
        network=section.network,
    )


def _arguments(document: Document) -> tuple[str, ...]:
    """Those of `args_from` are read anew by every run and held in memory only, because any may be a credential."""
    section, place = document.spec.workload, ("workload", "args_from")
    if section.args_from is None:
        return tuple(section.args)
    if "args" in section.model_fields_set:
        raise document.error("give args or args_from, not both", *place)
    job = read_config(document.file(section.args_from, *place), document.spec.resource).job
    if job is None:
        raise document.error("this file has no spec.job; name the job's FlinkDeployment, or write args", *place)
    return job.args


def _savepoint(document: Document, written: str) -> Path:
    if "://" in written.removeprefix("file://"):
        raise document.error("a trial reaches no remote storage; copy the savepoint here", "workload", "savepoint")
    path = document.path(written.removeprefix("file://"), "workload", "savepoint")
    folder = path.parent if path.name == "_metadata" else path
    if not (folder / "_metadata").is_file():
        raise document.error(f"{folder} is no savepoint: it has no _metadata file", "workload", "savepoint")
    if not all(each.stat().st_mode & stat.S_IROTH for each in (folder, *folder.iterdir())):
        raise document.error(
            f"Flink runs as another user and cannot read it; run chmod -R a+rX on {folder}", "workload", "savepoint"
        )
    return folder


def _require_one_share(document: Document, folder: Path, baseline: Baseline) -> None:
    """The whole job's savepoint would give a trial's one TaskManager the state of all of them."""
    share, subtasks = document.spec.workload.state, baseline.parallelism or 0
    size = sum(file.stat().st_size for file in folder.iterdir())
    if share and size > _OVER_THE_SHARE * share:
        cause, step = f"it holds {human_size(size)} and workload.state is {human_size(share)}", ""
    elif not share and subtasks > baseline.container.slots:
        cause, step = f"the job has {subtasks} subtasks", ", and give that size as workload.state"
    else:
        return
    message = f"{cause}, but a trial restores it all on one TaskManager; use a savepoint of one's share{step}"
    raise document.error(message, "workload", "savepoint")
