"""Decides whether an experiment's built-in workload only stands in for a job of the user's."""

from flink_config.files.source import Source
from tuner.experiment import Experiment
from tuner.experiment.schema import ExperimentFile

# In an experiment file that `init` wrote before the key `stand_in` existed, only this comment says so.
_COMMENT_OF_INIT = "# A stand-in. For advice on your own job"


def stands_in(spec: ExperimentFile, text: str) -> bool:
    """`text` is that of the experiment file.

    A file under `flink:` configures some real job, whatever kind of file it is, and `apply` would write into it.
    """
    if spec.workload.builtin is None:
        return False
    return spec.workload.stand_in or isinstance(spec.flink, str) or _COMMENT_OF_INIT in text


def is_stand_in(experiment: Experiment) -> bool:
    # `init` writes a path or a map under `flink:`, and a map's own file is the experiment file.
    config = experiment.baseline.config
    inline = config is not None and isinstance(experiment.spec.flink, dict)
    return stands_in(experiment.spec, Source.read(config.path).text if config and inline else "")
