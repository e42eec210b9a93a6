"""A setting moved into a TaskManager of another size."""

import numpy as np

from flink_config.memory import split_memory
from flink_config.sizes import MIB
from objectives.job import Job
from objectives.measurement import ContainerSize, Measurement
from search_spaces.knob import Range
from search_spaces.size import CPUS, MEMORY
from tuner.experiment import Experiment
from tuner.records.setting import Point, Setting, setting_at
from tuner.search.job_model import JobModel, safe_beside
from tuner.search.model_fitter import ModelFitter
from tuner.search.sizing import Size

_MANAGED, _OVERHEAD = "managed_fraction", "jvm_overhead"
_FRACTIONS = 16


def size_of(job: Job, m: Measurement | Setting) -> Size:
    return Size(split_memory(m.options).process // MIB, job.cpus(m.options))


def cost_of(job: Job, size: Size) -> float:
    """Over today's."""
    assert job.require.pricing
    return job.require.pricing.ratio(ContainerSize(memory_bytes=job.limit_around(size.memory * MIB), cpus=size.cpus))


def rungs(experiment: Experiment, name: str) -> list[float]:
    knob = experiment.space.by_name[name]
    return list(knob.domain.rungs) if isinstance(knob.domain, Range) else sorted(map(float, knob.extremes))


def resized(fitter: ModelFitter, job_model: JobModel, point: Point, size: Size) -> Setting | None:
    """The JVM's fixed costs do not shrink, so the memory is divided anew. None where no division can run.

    The point's own division stays unless the model finds another clearly safer.
    """
    knobs, sized = fitter.experiment.space.by_name, {**point, MEMORY: size.memory, CPUS: size.cpus}
    divisions = [sized]
    if _MANAGED in knobs:
        overheads = [{}, *({_OVERHEAD: knobs[_OVERHEAD].at(q)} for q in (0, 0.4, 0.8) if _OVERHEAD in knobs)]
        fractions = [knobs[_MANAGED].at(step / _FRACTIONS) for step in reversed(range(_FRACTIONS))]
        divisions += [sized | {_MANAGED: each} | overhead for overhead in overheads for each in fractions]
    points, placed = fitter.valid(divisions)
    if placed is None:
        return None
    chance = job_model.log_chance(job_model.about(placed))
    return setting_at(fitter.experiment, points[int(np.argmax(chance >= safe_beside(chance.max())))])
