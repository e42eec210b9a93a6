"""What a study keeps in Optuna's storage. A result can be rebuilt from this alone."""

import hashlib
import unicodedata
from dataclasses import replace

import optuna
from optuna.storages import BaseStorage
from pydantic import BaseModel

from flink_config.errors import InputError
from objectives.measurement import Measurement
from objectives.requirements import Requirements
from objectives.runner import RunnerName
from search_spaces.container import Container
from search_spaces.knob import Value
from tuner.experiment import Experiment
from tuner.experiment.schema import Preference

FORMAT = 1


class Entry(Measurement):
    """A measurement in a study."""

    number: int
    params: dict[str, Value] = {}
    # What turns production's settings into this trial's.
    changes: dict[str, str] = {}
    removals: list[str] = []
    is_baseline: bool = False
    # It failed while the machine was slow, so it says nothing about its settings.
    slowed: bool = False


class Context(BaseModel):
    """What a study was about."""

    format: int = FORMAT
    name: str
    runner: RunnerName
    created_s: float
    updated_s: float
    prefer: Preference
    require: Requirements
    container: Container
    production: Container
    production_options: dict[str, str]
    production_version: str | None = None
    baseline_notes: list[str] = []
    rate_eps: float | None = None
    calibration_speed: float | None = None
    rate_note: str | None = None
    mlflow_run_id: str | None = None


def study_name(experiment: Experiment, runner: RunnerName, identity: str) -> str:
    """Whatever changes a trial's figures or its judgement gives another name, and so another study."""
    baseline = experiment.baseline
    job = replace(experiment.job, baseline=dict(sorted(experiment.job.baseline.items())))
    knobs = sorted((knob.name, repr(knob.domain)) for knob in experiment.space.knobs)
    set_up = repr(
        (job, baseline.production, sorted(baseline.production_options.items()), knobs, experiment.rate, identity)
    )
    return f"{experiment.spec.name}/{runner}/{hashlib.sha256(set_up.encode()).hexdigest()[:12]}"


def read_context(study: optuna.Study) -> Context | None:
    stored = study.user_attrs.get("context")
    if stored and stored["format"] > FORMAT:
        raise InputError(f"The study {study.study_name} was written by a newer flink-tuner. Upgrade to open it.")
    return Context.model_validate(stored) if stored else None


def write_context(study: optuna.Study, context: Context) -> None:
    study.set_user_attr("context", context.model_dump(mode="json"))


def read_entries(study: optuna.Study) -> list[Entry]:
    trials = study.get_trials(deepcopy=False)
    return [Entry.model_validate(trial.user_attrs["entry"]) for trial in trials if "entry" in trial.user_attrs]


def latest_study(storage: BaseStorage, name: str, runner: RunnerName | None) -> tuple[Context, list[Entry]]:
    name, names = unicodedata.normalize("NFC", name), optuna.get_all_study_names(storage)
    prefix = f"{name}/{runner}/" if runner else f"{name}/"
    studies = [optuna.load_study(study_name=each, storage=storage) for each in names if each.startswith(prefix)]
    found = [
        (context, entries) for study in studies if (context := read_context(study)) and (entries := read_entries(study))
    ]
    if not found:
        others = sorted({each.partition("/")[0] for each in names} - {name})
        step = f"The store has: {', '.join(others[:20])}." if others else "Start one with: flink-tuner run EXPERIMENT"
        raise InputError(f"No {runner + ' ' if runner else ''}study of {name!r} has a finished trial. {step}")
    return max(found, key=lambda pair: pair[0].updated_s)
