"""How a serial stage fails."""

from smearscan.instrument.errors import HardwareError

WAS_RESET = "its controller was reset"
HIT_LIMIT_SWITCH = "it hit a limit switch"


class StageFault(Exception):
    """Something that may pass, so the command is worth another try."""


class OriginLost(HardwareError):
    """The controller's readings no longer mean what they did when the limits were taught."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Stage: it has lost its position, because {cause}. Run `smearscan home` to find it again."
        )
        self.cause = cause
