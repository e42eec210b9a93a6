"""The errors that reach a caller, whether that is a command or a program."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from flink_config.secrets import redact_text
from objectives.errors import MachineError, TrialFaultError


class InfeasibleError(Exception):
    """No setting of the study meets the requirements, so there is no advice to apply."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Takes secrets out of a fault's message, and makes a MachineError of what the operating system refused."""
    try:
        yield
    except (MachineError, TrialFaultError) as error:
        error.args = (redact_text(str(error)),)
        raise error from None  # a traceback would show the cause, whose message may hold a secret too
    except OSError as error:
        step = "Free some space." if error.errno == errno.ENOSPC else "Check it, or set FLINK_TUNER_HOME."
        what = f"{error.filename or 'A file or process'}: {error.strerror or error}. {step}"
        raise MachineError(redact_text(what)) from None
