"""The fingerprints that name a study and show drift."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from objectives.runner import RunnerName
from tuner.experiment import Experiment
from tuner.storage.catalogue import generation
from tuner.storage.stored import Stored


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def set_up(experiment: Experiment, identity: str) -> dict[str, str]:
    """A fingerprint of each thing that can drift, under the name by which a user knows it."""
    job, production = experiment.job, experiment.baseline.production
    return {
        "config": _digest(sorted(experiment.baseline.production_options.items()), job.collector),
        "image": _digest(identity, production.image),
        "limit": _digest(*(replace(each, image=None) for each in (job.container, production))),
        "workload": _digest(job.workload, experiment.rate, job.checkpoint_bandwidth),
        "experiment": _digest(experiment.spec.search, experiment.spec.require, job.timing),
    }


def study_name(experiment: Experiment, runner: RunnerName, identity: str) -> str:
    """Whatever changes a trial's figures or its judgement gives another name, and so another study."""
    baseline = experiment.baseline
    job = replace(experiment.job, baseline=dict(sorted(experiment.job.baseline.items())))
    knobs = sorted((knob.name, repr(knob.domain)) for knob in experiment.space.knobs)
    production = baseline.production, sorted(baseline.production_options.items())
    return f"{experiment.spec.name}/{runner}/{_digest(job, *production, knobs, experiment.rate, identity)}"


def current_study(studies: Sequence[Stored], experiment: Experiment, runner: RunnerName, identity: str) -> str:
    """The name of the study that a run of this experiment resumes, or starts."""
    return generation(studies, study_name(experiment, runner, identity))
