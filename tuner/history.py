"""The advice that a job has had."""

from collections.abc import Sequence

from tuner.storage.catalogue import Decision, decisions
from tuner.storage.stored import Stored


def advice_history(studies: Sequence[Stored]) -> list[Decision]:
    """What was confirmed on a stand-in, before it was known as one, is no advice for the job."""
    return decisions([each for each in studies if not (each.context and each.context.stand_in)])
