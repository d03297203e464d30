"""The one class that moves things.

Positions are slide micrometres: at (x, y) that point of the slide is at the centre of the image, and z
grows toward the slide, on the oil objective's scale whichever objective is in place. A motor's own reading
differs from these by the slide's corner, the objective's offset and half the backlash.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from smearscan.instrument.config.calibration import Bench, Calibration
from smearscan.instrument.config.profile import Profile
from smearscan.instrument.devices.connection import Connection
from smearscan.instrument.devices.kinematics import travel_s
from smearscan.instrument.devices.retry import PATIENCE_S, PAUSE_S, Watch
from smearscan.instrument.errors import HardwareError, Stopped

CARRIED_Z_PROPERTY = "CarriedZ-um"
POLL_S = 0.002
CHECK_EVERY_S = 1.0
OVERDUE_S = 2.5
TURRET_DEADLINE_S = 6.0
HOMING_DEADLINE_S = 120.0
TURRET_CLEARANCE_UM = 400  # below the ceiling
XY, Z = slice(0, 2), slice(2, 3)


class NotThere(Exception):
    """The stage says that it has stopped, short of its target."""


class Motion:
    def __init__(
        self, connection: Connection, profile: Profile, bench: Bench, calibration: Calibration, watch: Watch
    ) -> None:
        self._core, self._connection = connection.core, connection
        self._stage, self._focus = profile.stage, profile.focus
        self._watch, self._clock = watch, watch.clock
        self._calibration = calibration
        self._z_sign = bench.z_sign
        self.retracted_um, self.approach_limit_um, self._limit_um = bench.heights_um
        self._film_ceiling: Callable[[float, float], float] | None = None
        self._origin_um = np.array([*bench.slide_corner_um, 0.0])
        self._objective_offset_um = np.zeros(3)
        self._play_um = np.array([calibration.xy_backlash_um] * 2 + [calibration.z_backlash_um]) / 2
        self._tolerance_um = np.array([self._stage.tolerance_um] * 2 + [self._focus.tolerance_um])
        self._direction = np.zeros(3)
        self._speed_mm_s: float | None = None
        self._due_s: dict[str, float] = {}  # for each device under way
        self._settled_s = 0.0
        self.moves = 0
        self.adopt_position()

    @property
    def position_um(self) -> tuple[float, float, float]:
        """Where the last move ends."""
        x_um, y_um, z_um = self._target_um.tolist()
        return x_um, y_um, z_um

    @property
    def seconds_until_still(self) -> float:
        dues_s = [due_s + self._settle_s(device) for device, due_s in self._due_s.items()]
        return max([self._settled_s, *dues_s]) - self._clock.now_s()

    def ceiling_um(self, x_um: float, y_um: float) -> float:
        """The nearest that the objective may come to the slide there."""
        if self._film_ceiling is None:
            return self.approach_limit_um
        return min(self._film_ceiling(x_um, y_um), self._limit_um)

    def follow_film(self, ceiling: Callable[[float, float], float]) -> None:
        """Once the film has been seen, its own height bounds Z in place of the approach limit."""
        self._film_ceiling = ceiling

    def can_reach(self, x_um: float, y_um: float) -> bool:
        x_mm, y_mm = (np.array([x_um, y_um]) - self._objective_offset_um[XY]) / 1000
        (x_from, x_to), (y_from, y_to) = self._stage.x_mm, self._stage.y_mm
        return bool(x_from <= x_mm <= x_to and y_from <= y_mm <= y_to)

    def move(self, x_um: float | None = None, y_um: float | None = None, z_um: float | None = None) -> None:
        self.start_move(x_um, y_um, z_um)
        self.wait_until_still()

    def start_move(
        self, x_um: float | None = None, y_um: float | None = None, z_um: float | None = None
    ) -> None:
        """Returns while the last leg is under way. An axis that is not named stays."""
        asked = (x_um, y_um, z_um)
        target = np.array(
            [old if new is None else new for old, new in zip(self._target_um, asked, strict=True)]
        )
        if np.array_equal(target, self._target_um):
            return
        clear_um = self._check(target)
        self.wait_for_travel()
        if not np.array_equal(target[XY], self._target_um[XY]):
            self._set_speed(self._stage.speed_mm_s)
            if max(target[2], self._target_um[2]) > clear_um or self._stage.z_while_moving == "no":
                level_um = min(target[2], self._target_um[2], clear_um)
                for leg in ([*self._target_um[XY], level_um], [*target[XY], level_um]):
                    self._send(np.array(leg))
                    self.wait_for_travel()
        self._send(target)

    def glide(self, y_um: float, speed_mm_s: float, z_um: float | None = None) -> None:
        """Starts along Y at a steady speed. Where moves queue, this one follows those under way."""
        target = np.array([self._target_um[0], y_um, self._target_um[2] if z_um is None else z_um])
        # Without a Z of its own the caller steers, and each step is checked then.
        self._check(target if z_um is not None else np.array([*target[XY], self.retracted_um]))
        self._set_speed(speed_mm_s)
        self._send(target)

    def steer_z(self, z_um: float, over_y_um: float) -> None:
        """A new Z target during a glide, for the place that the objective is over."""
        self._check(np.array([self._target_um[0], over_y_um, z_um]))
        self._send(np.array([*self._target_um[XY], z_um]))

    def read_y_um(self) -> tuple[float, float]:
        """The time and the position, during a glide."""

        def read() -> tuple[float, float]:
            asked_s = self._clock.now_s()
            motor_um = np.array([*self._core.getXYPosition(self._connection.xy), 0.0])
            return (asked_s + self._clock.now_s()) / 2, float(self._to_slide(motor_um)[1])

        t_s, y_um = self._watch.retry("Stage", read, self._require_known_position)
        return t_s, y_um

    def halt(self) -> None:
        for device in self._due_s:
            self._watch.retry("Stage", lambda device=device: self._core.stop(device))  # type: ignore[misc]
            self._wait_idle(device, self._clock.now_s())
        self._due_s.clear()
        self._watch.retry("Stage", self._require_known_position)
        self.adopt_position()

    def adopt_position(self) -> None:
        """Takes the motors' word for where they are: on connecting, or after someone moved them by hand."""
        self._motor_um = self._watch.retry("Stage", self._read_motors)
        self._span_um = np.array([self._motor_um, self._motor_um])
        self._target_um = self._to_slide(self._motor_um)
        self.moves += 1

    def nudge(self, dx_um: float = 0.0, dy_um: float = 0.0, dz_um: float = 0.0) -> None:
        """A relative move that no limit bounds, for a bench that is being taught or has lost its origin."""
        xy, z = self._connection.xy, self._connection.z
        if dx_um or dy_um:
            seconds = travel_s(math.hypot(dx_um, dy_um), self._stage)
            self._unplanned(xy, lambda: self._core.setRelativeXYPosition(xy, dx_um, dy_um), seconds)
        if dz_um:
            seconds = travel_s(dz_um, self._focus)
            self._unplanned(z, lambda: self._core.setRelativePosition(z, self._z_sign * dz_um), seconds)

    def home(self, device: str) -> None:
        """Runs a drive to its switch, whichever way that lies: the caller has seen to it that this is safe."""
        self._unplanned(device, lambda: self._core.home(device), 0.0, HOMING_DEADLINE_S)

    def _unplanned(
        self, device: str, start: Callable[[], object], seconds: float, overdue_s: float = OVERDUE_S
    ) -> None:
        self._watch.check_stop()
        try:
            start()  # once only: a relative move whose reply was lost may have been made
            self._wait_idle(device, self._clock.now_s() + seconds, overdue_s, known_position=False)
        except BaseException as error:
            with suppress(Exception):
                self._core.stop(device)
            if isinstance(error, Exception) and not isinstance(error, HardwareError | Stopped):
                raise HardwareError(f"{self._name(device)}: {error}") from error
            raise
        self.adopt_position()

    def shift_origin(self, dx_um: float, dy_um: float) -> None:
        """The slide was seen to lie this much further on than its coordinates say."""
        self._origin_um[XY] += dx_um, dy_um
        self._target_um[XY] -= dx_um, dy_um

    def wait_for_travel(self) -> None:
        for device, due_s in sorted(self._due_s.items(), key=lambda entry: entry[1]):
            self._wait_idle(device, due_s)
        for device in list(self._due_s):
            self._confirm_arrival(device)
        self._due_s.clear()
        self._span_um = np.array([self._motor_um, self._motor_um])

    def wait_until_still(self, early_s: float = 0.0) -> None:
        self.wait_for_travel()
        self._watch.sleep_until(self._settled_s - early_s)

    def retract(self) -> None:
        self.move(z_um=min(self.retracted_um, self._target_um[2]))

    def change_objective(
        self, label: str, offset_um: tuple[float, float, float], toward_um: tuple[float, float] | None = None
    ) -> None:
        turret = self._connection.turret
        assert turret is not None
        if self._watch.retry("Turret", lambda: self._core.getStateLabel(turret)) != label:
            # A thick slide leaves less room to turn.
            ceiling_um = min(
                self.ceiling_um(*at_um) for at_um in (self._target_um[XY], toward_um or self._target_um[XY])
            )
            self.start_move(z_um=min(self.retracted_um, ceiling_um - TURRET_CLEARANCE_UM, self._target_um[2]))
            self.wait_for_travel()
            self.start_move(*toward_um or ())
            self._watch.retry("Turret", lambda: self._core.setStateLabel(turret, label))
            self._wait_idle(turret, self._clock.now_s(), TURRET_DEADLINE_S)
            self.moves += 1
        self._objective_offset_um = np.array(offset_um) * (1, 1, -1)
        self._target_um = self._to_slide(self._motor_um)

    def make_safe(self) -> bool:
        """Stops, and retracts the objective. Never raises, and ignores the operator's stop."""
        for device in self._due_s:
            with suppress(Exception):
                self._core.stop(device)
        was_clear = self._span_um[1, 2] <= self.retracted_um + self._play_um[2] + self._tolerance_um[2]
        give_up_s = self._clock.now_s() + PATIENCE_S / 2
        while True:
            try:
                return self._retract_blindly()
            except Exception:
                if self._clock.now_s() >= give_up_s:
                    return bool(was_clear)
                self._clock.sleep(PAUSE_S)

    def _retract_blindly(self) -> bool:
        # A relative move, because a controller that was reset no longer knows its origin.
        z = self._connection.z
        reading_um = self._z_sign * self._core.getPosition(z)
        lowest_um, highest_um = self._span_um[:, 2]
        believable = lowest_um - self._tolerance_um[2] <= reading_um <= highest_um + self._tolerance_um[2]
        drop_um = max((reading_um if believable else highest_um) - self.retracted_um, 0)
        if drop_um > self._tolerance_um[2]:
            self._core.setRelativePosition(z, -self._z_sign * drop_um)
            self._span_um[:, 2] = self.retracted_um  # so that a second try does not drop it again
            deadline_s = self._clock.now_s() + travel_s(drop_um, self._focus) + 1
            while self._core.deviceBusy(z) and self._clock.now_s() < deadline_s:
                self._clock.sleep(10 * POLL_S)
        self._due_s.clear()
        return bool(reading_um - self._z_sign * self._core.getPosition(z) > drop_um - 10)

    def _check(self, target: np.ndarray) -> float:
        """Refuses a target out of range. Returns the height that is clear at both ends of the move."""
        x_um, y_um, z_um = target.tolist()
        sideways = not np.array_equal(target[XY], self._target_um[XY])
        if not np.isfinite(target).all() or (sideways and not self.can_reach(x_um, y_um)):
            raise HardwareError(
                f"x {x_um / 1000:.2f} mm, y {y_um / 1000:.2f} mm is outside the stage's travel."
            )
        ceiling_um = max(self.ceiling_um(x_um, y_um), self.retracted_um)
        if z_um > ceiling_um and (sideways or z_um > self._target_um[2]):
            raise HardwareError(f"Z {z_um:.0f} µm is nearer the slide than the limit of {ceiling_um:.0f} µm.")
        if not sideways:
            return ceiling_um
        return max(min(ceiling_um, self.ceiling_um(*self._target_um[XY])), self.retracted_um)

    def _send(self, target: np.ndarray) -> None:
        self._watch.check_stop()
        step_um = target - self._target_um
        self._direction = np.where(step_um != 0, np.sign(step_um), self._direction)
        motor_um = target + self._origin_um - self._objective_offset_um + self._direction * self._play_um
        motor_um[2] = min(
            motor_um[2], max(self._limit_um, self._motor_um[2])
        )  # slack is not taken up past it
        travel_um = np.where(step_um != 0, motor_um - self._motor_um, 0)
        self._target_um, self._motor_um = target, self._motor_um + travel_um
        self._span_um = np.array(
            [np.minimum(self._span_um[0], self._motor_um), np.maximum(self._span_um[1], self._motor_um)]
        )
        xy, z = self._connection.xy, self._connection.z
        z_s = travel_s(travel_um[2], self._focus)
        carried = travel_um[XY].any() and travel_um[2] and self._stage.z_while_moving == "carried"
        if travel_um[XY].any():
            self._command(xy, carried)
            xy_s = travel_s(math.hypot(*travel_um[XY]), self._stage, self._speed_mm_s)
            self._due_s[xy] = max(self._clock.now_s(), self._due_s.get(xy, 0)) + max(
                xy_s, z_s * bool(carried)
            )
        if carried:
            self._due_s[z] = self._due_s[xy]
        elif travel_um[2]:
            self._command(z)
            self._due_s[z] = self._clock.now_s() + z_s
        self.moves += bool(travel_um.any())

    def _command(self, device: str, carrying_z: bool = False) -> None:
        x_um, y_um, z_um = (self._motor_um * (1, 1, self._z_sign)).tolist()

        def send() -> None:
            if device == self._connection.z:
                self._core.setPosition(device, z_um)
                return
            if carrying_z:
                self._core.setProperty(device, CARRIED_Z_PROPERTY, z_um)
            self._core.setXYPosition(device, x_um, y_um)

        self._watch.retry(self._name(device), send, self._require_known_position)

    def _set_speed(self, speed_mm_s: float) -> None:
        name = self._stage.speed_property
        if name and speed_mm_s != self._speed_mm_s:
            setting = speed_mm_s * self._stage.speed_units_per_mm_s
            self._watch.retry("Stage", lambda: self._core.setProperty(self._connection.xy, name, setting))
            self._speed_mm_s = speed_mm_s

    def _wait_idle(
        self, device: str, due_s: float, overdue_s: float = OVERDUE_S, known_position: bool = True
    ) -> None:
        name, ended_s = self._name(device), due_s
        before_retry = self._require_known_position if known_position else lambda: None
        while (check_s := self._clock.now_s() + CHECK_EVERY_S) < due_s:  # a long move must not hide a fault
            self._watch.sleep_until(check_s)
            if not self._watch.retry(name, lambda: self._core.deviceBusy(device), before_retry):
                ended_s = due_s = self._clock.now_s()
        self._watch.sleep_until(due_s)
        deadline_s = self._clock.now_s() + overdue_s
        while self._watch.retry(name, lambda: self._core.deviceBusy(device), before_retry):
            if self._clock.now_s() > deadline_s:
                raise HardwareError(
                    f"{name}: stuck, still busy {overdue_s:.1f} s after its move should have ended. "
                    "Check that nothing blocks it, and its speed in the profile."
                )
            self._watch.sleep_until(self._clock.now_s() + POLL_S)
            ended_s = self._clock.now_s()
        self._settled_s = max(self._settled_s, ended_s + self._settle_s(device))

    def _confirm_arrival(self, device: str) -> None:
        axes = Z if device == self._connection.z else XY

        def confirm() -> None:
            miss_um = np.abs(self._read_motors(axes) - self._motor_um[axes])
            if (miss_um > self._tolerance_um[axes]).any():
                raise NotThere(
                    f"it stopped {miss_um.max():.0f} µm from its target. "
                    "Check for a limit switch or something in its way."
                )

        def go_again() -> None:
            self._require_known_position()
            self._command(device)
            self._wait_idle(device, self._clock.now_s())

        self._watch.retry(self._name(device), confirm, go_again)

    def _require_known_position(self) -> None:
        """After a fault, absolute moves are safe only if the motors are somewhere that we sent them."""
        motor_um, slack_um = self._read_motors(), self._tolerance_um + 2 * self._play_um + (50, 50, 2)
        if ((motor_um < self._span_um[0] - slack_um) | (motor_um > self._span_um[1] + slack_um)).any():
            raise HardwareError(
                "Stage: it has lost its position, as after a controller reset. Home it before going on."
            )

    def _read_motors(self, axes: slice = slice(0, 3)) -> np.ndarray:
        xy_um = self._core.getXYPosition(self._connection.xy) if axes != Z else ()
        z_um = (self._z_sign * self._core.getPosition(self._connection.z),) if axes != XY else ()
        return np.array([*xy_um, *z_um])

    def _to_slide(self, motor_um: np.ndarray) -> np.ndarray:
        return motor_um - self._origin_um + self._objective_offset_um - self._direction * self._play_um

    def _settle_s(self, device: str) -> float:
        is_z = device == self._connection.z
        return (self._calibration.z_settle_ms if is_z else self._calibration.xy_settle_ms) / 1000

    def _name(self, device: str) -> str:
        return {self._connection.xy: "Stage", self._connection.z: "Focus drive"}.get(device, "Turret")
