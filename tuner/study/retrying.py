"""The one policy for running something again: in the search, in reruns, in a soak and in a drift check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from objectives.errors import MachineError, TrialFaultError

T = TypeVar("T")
Notice = Callable[[str], None]

# A broken run has no result, so it may be tried more often. So many in a row mean that the machine is broken.
_BROKEN_TRIES = 3
# A run with a doubtful result is repeated once. With more tries, a bad setting would pass by luck.
_DOUBTFUL_TRIES = 2


class TrialsBroke(MachineError):
    """The same run broke each time that it was tried."""


@dataclass(frozen=True)
class Attempt(Generic[T]):
    result: T
    doubt: str | None  # why the result may be the machine's doing
    is_last: bool


def unbroken(run: Callable[[], T], on_notice: Notice) -> T:
    """Tries again where the harness broke."""
    for _ in range(_BROKEN_TRIES - 1):
        try:
            return run()
        except TrialFaultError as fault:
            on_notice(f"A trial broke and is not scored. {fault}")
    try:
        return run()
    except TrialFaultError as fault:
        raise TrialsBroke(f"{_BROKEN_TRIES} trials in a row broke. {fault}") from fault


def attempts(run: Callable[[], T], doubt: Callable[[T], str | None], on_notice: Notice) -> Iterator[Attempt[T]]:
    """Runs until a result is beyond doubt or the tries are used up. `doubt` gives a sentence for the user, or None."""
    for number in range(1, _DOUBTFUL_TRIES + 1):
        result = run()
        reason = doubt(result)
        yield Attempt(result, reason, is_last=reason is None or number == _DOUBTFUL_TRIES)
        if reason is None or number == _DOUBTFUL_TRIES:
            return
        on_notice(f"{reason} It is repeated.")
