"""OpenFlexure's Sangaboard, with firmware that can move without blocking (version 1)."""

from smearscan.instrument.devices.serial_stages.dialect import Dialect, Place
from smearscan.instrument.devices.serial_stages.faults import WAS_RESET, OriginLost, StageFault
from smearscan.instrument.errors import HardwareError

VERSION = r"Sangaboard Firmware (v\S+).*"
UNKNOWN = r"Type 'help'.*|Invalid command"


class Sangaboard(Dialect):
    TITLE, BAUD, TERMINATOR = "Sangaboard", 115200, "\n"
    SETS_SPEED = False  # its step time is kept in EEPROM, which wears

    _goal: dict[str, int] | None = None

    def screen(self, line: str) -> None:
        if "Sangaboard Firmware" in line:
            raise OriginLost(WAS_RESET)
        if line.startswith(("Type 'help'", "Invalid command")):
            raise StageFault("the Sangaboard did not understand a command.")

    def prepare(self) -> None:
        self.step_um = {axis: drive.um_per_step or 0 for axis, drive in self.drives.items()}
        if not self.link.ask("blocking_moves false", rf"(done)\.?|{UNKNOWN}")[1]:
            version = self.link.ask("version", VERSION)[1]
            raise HardwareError(
                f"Stage: Sangaboard firmware {version} cannot be stopped during a move. Update it to v1."
            )

    def move(self, target_um: Place) -> None:
        """Its moves are relative, so each is worked out afresh from a standstill, and never sent twice."""
        goal = self.steps(target_um)
        if self.moving(self.axes):
            goal = (self._goal or {}) | goal  # a new move would end that of the other axes
            self.halt()
        self._goal = goal
        steps = (goal.get(axis, count) - count for axis, count in self._count().items())
        self.link.ask(f"mr {' '.join(map(str, steps))}", r"done\.?")

    def moving(self, axes: str) -> bool:
        return self.link.ask("moving?", "true|false")[0] == "true"

    def position(self) -> Place:
        count = self._count()
        return {axis: count[axis] * self.step_um[axis] for axis in self.axes}

    def halt(self) -> None:
        self._goal = None
        self.link.ask("stop", r"Move aborted|done\.?")

    def homing_choices(self) -> tuple[str, ...]:
        return ()

    def _count(self) -> dict[str, int]:
        reply = self.link.ask("p?", r"(-?\d+) (-?\d+) (-?\d+)( -?\d+)?")
        return {axis: int(reply[1 + index]) for index, axis in enumerate("xyz")}
