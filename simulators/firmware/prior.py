"""Prior ProScan III.

Quirks: `R` comes at the end of a move, among other replies; a move starts a moment after it is read, so `$`
can overtake it; it starts in compatibility mode, where it answers nothing during a move; units are 1 µm in
XY and 0.1 µm in Z; a limit switch and a restart go unannounced.
"""

import re
from collections import deque

from smearscan.simulators.firmware.base import Firmware

_UNIT_UM = {"x": 1.0, "y": 1.0, "z": 0.1}
_QUEUE_LENGTH = 100
_START_S = 0.004


class Prior(Firmware):
    BAUD, LINE_ENDS, NEWLINE = 9600, b"\r", "\r"

    def clear_memory(self) -> None:
        self._compatible = True
        self._speed_percent = 100
        self._moves: deque[tuple[float, str, list[int]]] = deque()
        self._running: str | None = None
        self._unread: deque[str] = deque()

    def work(self) -> None:
        if self._running and not self.moving():
            if self._running == "SIS":
                self.read_as({"x": 0.0, "y": 0.0})
            self._running = None
            self.say("R")
        if not self._running and self._moves and self.now_s >= self._moves[0][0]:
            self._start(*self._moves.popleft()[1:])
        while self._unread and not (self._running or self._moves):
            self.execute(self._unread.popleft())

    def execute(self, line: str) -> None:
        name, *arguments = re.split(r"[, \t;:]+", line.strip().upper())
        if name in ("I", "K"):
            self._moves.clear()
            self._running = None
            (self.brake if name == "I" else self.stop_dead)()
            self.say("R")
        elif self._compatible and (self._running or self._moves):
            self._unread.append(line)
        elif name == "RES" and arguments in (["S"], ["Z"]):
            self.say(f"{_UNIT_UM['x' if arguments == ['S'] else 'z']:g}")
        elif not all(re.fullmatch(r"-?\d+", argument) for argument in arguments):
            self.say("E,4")
        elif reply := self._run(name, list(map(int, arguments))):
            self.say(reply)

    def _run(self, name: str, numbers: list[int]) -> str | None:
        units = {axis: round(um / _UNIT_UM[axis]) for axis, um in self.position_um().items()}
        counts = {"G": (2, 3), "GR": (2, 3), "GZ": (1,), "U": (1,), "D": (1,), "SIS": (0,)}
        if name in counts:
            if len(numbers) not in counts[name]:
                return "E,4"
            if name in ("GZ", "U", "D") and "z" not in self.axes:
                return "E,7"
            if len(self._moves) >= _QUEUE_LENGTH:
                return "E,18"
            self._moves.append((self.now_s + _START_S, name, numbers))
            return None
        if name == "$":
            return str(sum(1 << bit for bit, axis in enumerate("xyz") if self.moving(axis)))
        if name in ("P", "PS", "PX", "PY", "PZ") and not numbers:
            axes = {"P": "xyz", "PS": "xy"}.get(name, name[-1].lower())
            return ",".join(str(units[axis]) for axis in axes)
        if name == "LMT":
            return f"{self._closed_switches():02X}"
        if name == "COMP" and len(numbers) == 1:
            self._compatible = bool(numbers[0])
        elif name == "SMS" and len(numbers) == 1:
            if not 1 <= numbers[0] <= 100:
                return "E,8"
            self._speed_percent = numbers[0]
        else:
            return "E,5"
        return "0"

    def _start(self, name: str, numbers: list[int]) -> None:
        self._running = name
        if name == "SIS":
            return self.seek_switches("xy")
        base_um = self.position_um() if name in ("GR", "U", "D") else dict.fromkeys("xyz", 0.0)
        units = zip("xyz" if len(numbers) > 1 else "z", numbers, strict=False)
        place_um = {axis: base_um[axis] + (-n if name == "D" else n) * _UNIT_UM[axis] for axis, n in units}
        speed_um_s = 10 * self._speed_percent * self.world.rig.xy.speed_mm_s
        self.go(place_um, speed_um_s if "x" in place_um else None, queued=False)

    def _closed_switches(self) -> int:
        closed = int(self.on_limit_switch)
        for axis in self.axes:
            (low, high), here_um = self.travel_um(axis), self.position_um()[axis]
            closed |= ((here_um >= high - 1e-3) | (here_um <= low + 1e-3) << 1) << 2 * "xyz".index(axis)
        return closed
