"""Failures that get a one-line message and an exit status, never a traceback."""


class MrAlgosError(Exception):
    """The base of every error that names its cause and the remedy."""

    exit_status = 1


class DataError(MrAlgosError):
    """The input is at fault: running again will not help."""


class UsageError(MrAlgosError):
    """The options are at fault."""

    exit_status = 2


class MachineError(MrAlgosError):
    """The machine or the cluster failed: the run is worth retrying."""

    exit_status = 3
