"""ASI MS-2000.

Quirks: it starts with X's unit negative, as Micro-Manager leaves it; its backlash move overshoots; HALT
during a move answers with an error; a limit switch and a restart go unannounced.
"""

import math
import re

from smearscan.simulators.firmware.base import Firmware

_SHORT_NAMES = {
    "MOVE": "M",
    "MOVREL": "R",
    "WHERE": "W",
    "STATUS": "/",
    "HERE": "H",
    "HOME": "!",
    "\\": "HALT",
}
_IDLE_BITS, _MOVING_BITS, _UPPER_LIMIT_BIT, _LOWER_LIMIT_BIT = 0x0A, 0x05, 0x40, 0x80


class Asi(Firmware):
    BAUD, LINE_ENDS = 9600, b"\r"

    def clear_memory(self) -> None:
        self._settings = {
            "UM": {"x": -10_000.0, "y": 10_000.0, "z": 10_000.0},  # units per mm
            "B": {"x": 0.04, "y": 0.04, "z": 0.01},  # mm
            "S": {"x": 5.745, "y": 5.745, "z": 0.5},  # mm/s
        }
        self._last_leg_um: dict[str, float] = {}

    def work(self) -> None:
        for axis in [axis for axis in self._last_leg_um if not self.moving(axis)]:
            self.go({axis: self._last_leg_um.pop(axis)}, queued=False)

    def execute(self, line: str) -> None:
        name, *arguments = line.upper().split() or [""]
        parsed = [re.fullmatch(r"([A-Z])(?:=([-+]?\d+\.?\d*))?", argument) for argument in arguments]
        values = {match[1].lower(): float(match[2] or 0) for match in parsed if match}
        if not all(parsed) or values.keys() - set(self.axes):
            self.say(":N-2")
        else:
            self.say(self._run(_SHORT_NAMES.get(name, name), values))

    def _run(self, name: str, values: dict[str, float]) -> str:
        units_per_um = {axis: units / 1000 for axis, units in self._settings["UM"].items()}
        place_um = {axis: units / units_per_um[axis] for axis, units in values.items()}
        asked = sorted(values)  # answers come in its own order
        if name == "/":
            return "B" if self.moving() else "N"
        if name == "HALT":
            was_moving, self._last_leg_um = self.moving(), {}
            self.brake()
            return ":N-21" if was_moving else ":A"
        if name not in ("M", "R", "W", "RS", "H", "!", *self._settings):
            return ":N-1"
        if not values:
            return ":N-3"
        if name == "W":
            units = (f"{self.position_um()[axis] * units_per_um[axis]:.1f}" for axis in asked)
            return f":A {' '.join(text.removesuffix('.0') for text in units)} "
        if name == "RS":
            return f":A {' '.join(str(self._status(axis)) for axis in asked)} "
        if name in self._settings:
            if name != "B" and not all(values.values()):
                return ":N-4"
            self._settings[name] |= values
        elif name == "H":
            self.read_as(place_um)
        elif name == "!":
            self.seek_switches("".join(values), math.inf if "z" not in values else -math.inf)
        else:
            base_um = self.target_um() if name == "R" else dict.fromkeys("xyz", 0.0)
            for axis, um in place_um.items():
                self._move(axis, base_um[axis] + um)
        return ":A"

    def _move(self, axis: str, um: float) -> None:
        self._last_leg_um.pop(axis, None)
        if (backlash_um := 1000 * self._settings["B"][axis]) and um > self.position_um()[axis]:
            self._last_leg_um[axis] = um
            um += backlash_um
        self.go({axis: um}, 1000 * self._settings["S"][axis], queued=False)

    def _status(self, axis: str) -> int:
        low, high = self.travel_um(axis)
        here_um = self.position_um()[axis]
        upper = here_um >= high - 1e-3 or (axis != "z" and self.on_limit_switch)
        limits = _UPPER_LIMIT_BIT * upper | _LOWER_LIMIT_BIT * (here_um <= low + 1e-3)
        return _IDLE_BITS | _MOVING_BITS * self.moving(axis) | limits
