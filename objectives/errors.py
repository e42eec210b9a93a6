"""Failures that say nothing about the settings under test."""


class MachineError(Exception):
    """This machine cannot run trials: no engine, no image, no Java, no disk. Trying again will not help."""


class TrialFaultError(Exception):
    """The harness broke during one trial. The trial is never scored."""


class OutOfTime(Exception):
    """The time budget ended during a trial, which is dropped."""


class NoRoomBeside(Exception):
    """The second side of a pair does not fit beside the first."""
