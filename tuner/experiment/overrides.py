"""Flink options from the command line, on top of the baseline."""

from collections.abc import Sequence

from flink_config.errors import InputError
from flink_config.options import current_name, is_known, suggest, validate
from objectives.job import Job
from search_spaces.space import without_cancelling_keys
from tuner.experiment import require_allowed


def with_overrides(job: Job, settings: Sequence[str]) -> dict[str, str]:
    overrides = {}
    for setting in settings:
        key, _, value = (part.strip() for part in setting.partition("="))
        if not value:
            raise InputError("write KEY=VALUE, such as taskmanager.memory.managed.fraction=0.5", key="--set")
        if not is_known(key):
            meant = suggest(key)
            raise InputError(
                f"Flink has no such option; {f'did you mean {meant}?' if meant else 'write its full key'}", key=key
            )
        overrides[current_name(key)] = value
    require_allowed(overrides)
    options = without_cancelling_keys(job.baseline, overrides) | overrides
    validate(options, job.container.slots)
    return options
