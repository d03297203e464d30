"""GRBL 1.1. Moves are jogs, which queue like G1 but can be cancelled without losing position."""

import re

from smearscan.instrument.devices.serial_stages.dialect import NUMBER, Dialect, Place, g_code_words
from smearscan.instrument.devices.serial_stages.faults import (
    HIT_LIMIT_SWITCH,
    WAS_RESET,
    OriginLost,
    StageFault,
)
from smearscan.instrument.errors import HardwareError

BANNER = r"Grbl\w* \d+\.\d+\w* \[.*"
REPORT = rf"<(\w+)(?::\d)?\|MPos:{NUMBER},{NUMBER},{NUMBER}[,|>].*"
SOFT_RESET, JOG_CANCEL = b"\x18", b"\x85"
# Motors stay on, or they would slip to a whole step; reports give the machine's own position, in mm.
NEEDED_SETTINGS = {1: 255, 10: 1, 13: 0}
ALARMS = {1: HIT_LIMIT_SWITCH, 2: "it was sent beyond its soft limits", 3: WAS_RESET}
ERRORS = {
    5: "homing is switched off ($22)",
    8: "it is held or locked",
    9: "it is locked by an alarm",
    15: "the target is beyond its soft limits ($130 to $132)",
}


class Grbl(Dialect):
    TITLE, BAUD, TERMINATOR = "GRBL 1.1", 115200, "\n"  # CR LF would earn two replies
    BOOT_S, Z_WHILE_MOVING, READOUT_UM = 3.0, "carried", 1.0

    _deaf = False  # after a limit alarm it heeds nothing but a reset
    _homing = False
    _silences = 0
    _met = False

    def screen(self, line: str) -> None:
        if re.search(BANNER, line):
            self._deaf = self._homing = False
            raise OriginLost(WAS_RESET)
        if alarm := re.fullmatch(r"ALARM:(\d+)", line):
            code = int(alarm[1])
            self._deaf, self._homing = code in (1, 2), False
            cause = "homing failed" if 6 <= code <= 9 else ALARMS.get(code, "of an alarm")
            raise OriginLost(f"{cause} (GRBL alarm {code})")
        if error := re.fullmatch(r"error:(\d+)", line):
            self._homing = False
            cause = ERRORS.get(int(error[1]), "it did not understand")
            raise StageFault(f"GRBL refused a command: {cause} ({line}).")
        if line == "ok":
            self._homing = False

    def wake(self) -> None:
        super().wake()
        self._silences += 1
        if self._silences > 1:  # an alarm from before we came
            self.link.write(SOFT_RESET)

    def prepare(self) -> None:
        if self._deaf:
            self._reset()
        settings: dict[int, float] = {}
        reply = rf"ok|\$(\d+)={NUMBER}( \(.*)?"
        line = self.link.ask("$$", reply)
        while line[1] or not settings:
            if line[1]:
                settings[int(line[1])] = float(line[2])
            line = self.link.expect(reply)
        if not settings.keys() >= {30, 100, 101, 102}:  # $30 came with 1.1
            raise HardwareError(f"Stage: the controller on {self.link.name} needs GRBL 1.1 or later.")
        for number, value in NEEDED_SETTINGS.items():
            if settings.get(number) != value:
                self.link.ask(f"${number}={value}", "ok")
        self.step_um = {axis: 1000 / settings[100 + "xyz".index(axis)] for axis in self.axes}
        first_meeting, self._met = not self._met, True
        if first_meeting and self._report()[1] == "Alarm":
            raise OriginLost("GRBL is locked until it is homed")

    def recover(self) -> None:
        """Its settings last, and it announces a restart."""

    def allow_unhomed_moves(self) -> None:
        self.link.ask("$X", "ok")

    def move(self, target_um: Place) -> None:
        self.link.ask(f"$J=G21 G90 G53 {g_code_words(target_um, self.speed_mm_s)}", "ok")

    def moving(self, axes: str) -> bool:
        self.link.catch_up()
        return self._homing or self._report()[1] not in ("Idle", "Alarm")

    def position(self) -> Place | None:
        self.link.catch_up()
        if self._homing:  # it answers nothing meanwhile
            return None
        report = self._report()
        return {axis: 1000 * float(report[2 + "xyz".index(axis)]) for axis in self.axes}

    def halt(self) -> None:
        if self._homing:
            self._reset()
        else:
            self.link.write(JOG_CANCEL)

    def homing_choices(self) -> tuple[str, ...]:
        return (self.axes,)  # $H would drive a Z with no switch on into the slide

    def start_homing(self, axes: str) -> str:
        self.link.catch_up()
        self.link.send("$H")
        self._homing = True
        return self.axes

    def _report(self) -> re.Match[str]:
        report = self.link.ask(b"?", REPORT)
        if report[1] in ("Hold", "Door", "Sleep", "Check"):
            raise StageFault(f"GRBL is in its {report[1]} state. Release it with its resume or reset button.")
        return report

    def _reset(self) -> None:
        self.link.write(SOFT_RESET)
        self._deaf = self._homing = False
        if self.link.expect(f"{BANNER}|(ALARM:6)")[1]:  # a reset during homing is itself an alarm
            self.link.expect(BANNER)
