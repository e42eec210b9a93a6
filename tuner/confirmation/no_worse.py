"""The non-inferiority test for a figure that must not get worse."""

import math

from tuner.confirmation.gains import Gain

# A finalist that is worse by the margin passes with this chance at most, over all looks together.
ERROR_RATE = 0.10
MARGIN = 0.10
# Ruling out a loss of 10% takes more pairs than proving a gain of a factor of two, beside which it is small.
WIDE_MARGIN, _LARGE_GAIN = 0.25, math.log(2)
# Whatever the margin, the loss that was measured must be under this.
_SMALL_LOSS = math.log1p(0.05)
_NO_PROSPECT = 0.02


def margin_beside(gain: float) -> float:
    return WIDE_MARGIN if gain >= _LARGE_GAIN else MARGIN


def is_kept(kept: Gain, margin: float) -> bool:
    return kept.mean >= -_SMALL_LOSS and kept.low(ERROR_RATE) > -math.log1p(margin)


def is_lost(kept: Gain, margin: float) -> bool:
    """More pairs would hardly show that it is kept."""
    return kept.mean < -_SMALL_LOSS and (
        kept.high() < 0 or kept.prospect(-math.log1p(margin), ERROR_RATE) < _NO_PROSPECT
    )
