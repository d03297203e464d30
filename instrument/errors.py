"""What can end a run early."""


class HardwareError(Exception):
    """A device failed, or a move would be unsafe. The message names the cause. Exit status 4."""


class Stopped(Exception):
    """The operator stopped the run. Exit status 130."""


class RunShort(Exception):
    """The slide cannot give the count. The message is the reason in the result. Exit status 3."""
