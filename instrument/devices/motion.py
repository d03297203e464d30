"""The one class that moves things.

Positions are slide micrometres: at (x, y) that point of the slide is at the centre of the image, and z
grows toward the slide, on the oil objective's scale whichever objective is in place. A motor's own reading
differs from these by the slide's corner, the objective's offset and half the backlash.
"""

from functools import partial

import numpy as np

from smearscan.instrument.config.calibration import Calibration, TaughtBench
from smearscan.instrument.config.profile import Profile
from smearscan.instrument.devices.connection import Connection
from smearscan.instrument.devices.drives import Drives
from smearscan.instrument.devices.envelope import Envelope
from smearscan.instrument.devices.motors import XY
from smearscan.instrument.devices.retry import Waiter
from smearscan.instrument.errors import HardwareError

TURRET_DEADLINE_S = 6.0
LONG_MOVE_UM = 1000  # after which the oil may have been left behind


class Motion:
    def __init__(
        self,
        connection: Connection,
        profile: Profile,
        bench: TaughtBench,
        calibration: Calibration,
        waiter: Waiter,
    ) -> None:
        self._core, self._connection = connection.core, connection
        self._stage, self._focus = profile.stage, profile.focus
        self._waiter = waiter
        self._drives = Drives(connection, profile, calibration, bench.z_sign, waiter)
        self._z_sign = bench.z_sign
        self.envelope = Envelope(bench, profile)
        self._origin_um = np.array([*bench.slide_corner_um, 0.0])
        self._objective_offset_um = np.zeros(3)
        self._play_um = np.array([calibration.xy_backlash_um] * 2 + [calibration.z_backlash_um]) / 2
        self._direction = np.zeros(3)
        self._target_um = self._to_slide(self._drives.target_um)
        self.moves = 0
        self.lifted_um = 0.0  # toward the slide, in all
        self.long_move_ended_s = -np.inf

    @property
    def position_um(self) -> tuple[float, float, float]:
        """Where the last move ends."""
        x_um, y_um, z_um = self._target_um.tolist()
        return x_um, y_um, z_um

    @property
    def seconds_until_still(self) -> float:
        return self._drives.seconds_until_still

    def can_reach(self, x_um: float, y_um: float) -> bool:
        return self.nearest_reachable_um(x_um, y_um) == (x_um, y_um)

    def nearest_reachable_um(self, x_um: float, y_um: float) -> tuple[float, float]:
        """For planning near the end of travel, where a field still shows what its centre cannot reach."""
        travel_um = 1000 * np.array([self._stage.x_mm, self._stage.y_mm]).T + self._objective_offset_um[XY]
        x_um, y_um = np.clip(
            (x_um, y_um), travel_um[0] + self._play_um[XY], travel_um[1] - self._play_um[XY]
        ).tolist()
        return x_um, y_um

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
            self._drives.set_speed(self._stage.speed_mm_s)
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
        self._check(target if z_um is not None else np.array([*target[XY], self.envelope.retracted_um]))
        self._drives.set_speed(speed_mm_s)
        self._send(target)

    def steer_z(self, z_um: float, over_y_um: float) -> None:
        """A new Z target during a glide, for the place that the objective is over."""
        self._check(np.array([self._target_um[0], over_y_um, z_um]))
        self._send(np.array([*self._target_um[XY], z_um]))

    def read_y_um(self) -> tuple[float, float]:
        """The time and the position, during a glide."""
        t_s, xy_um = self._drives.read_xy_um()
        return t_s, float(self._to_slide(np.array([*xy_um, 0.0]))[1])

    def halt(self) -> None:
        self._drives.halt()
        self.long_move_ended_s = min(self.long_move_ended_s, self._waiter.clock.now_s())
        self._follow_drives()

    def adopt_position(self) -> None:
        """Takes the motors' word for where they are, after someone has moved them by hand."""
        self._drives.adopt_position()
        self._follow_drives()

    def nudge(self, dx_um: float = 0.0, dy_um: float = 0.0, dz_um: float = 0.0) -> None:
        """A relative move that no limit bounds, for a bench that is being taught or has lost its origin."""
        self._drives.nudge(dx_um, dy_um, dz_um)
        self.adopt_position()

    def home(self, device: str) -> None:
        """Runs a drive to its switch, whichever way that lies. The caller must know this to be safe."""
        self._drives.home(device)
        self.adopt_position()

    def shift_origin(self, dx_um: float, dy_um: float) -> None:
        """The slide was seen to lie this much further on than its coordinates say."""
        self._origin_um[XY] += dx_um, dy_um
        self._target_um[XY] -= dx_um, dy_um

    def stage_is_busy(self) -> bool:
        """By its own word, as it may be quicker than its profile says."""
        return self._drives.stage_is_busy()

    def wait_for_travel(self) -> None:
        self._drives.wait_for_travel()

    def wait_until_still(self, early_s: float = 0.0) -> None:
        self._drives.wait_until_still(early_s)

    def wait_for_z(self) -> None:
        self._drives.wait_for_z()

    def wait_for_arrival(self) -> bool:
        return self._drives.wait_for_arrival()

    def retract(self) -> None:
        self.start_retracting()
        self.wait_until_still()

    def start_retracting(self) -> None:
        self.start_move(z_um=min(self.envelope.retracted_um, self._target_um[2]))

    def change_objective(self, label: str, offset_um: tuple[float, float, float]) -> None:
        turret = self._connection.turret
        assert turret is not None
        if self._waiter.retry("Turret", lambda: self._core.getStateLabel(turret)) != label:
            turning_um = self.envelope.turning_height_um(*self._target_um[XY])
            self.start_move(z_um=min(turning_um, self._target_um[2]))
            self.wait_for_travel()
            turn = partial(self._waiter.retry, "Turret", lambda: self._core.setStateLabel(turret, label))
            self._drives.run_once(turret, turn, 0, TURRET_DEADLINE_S)
            self.moves += 1
        self._objective_offset_um = np.array(offset_um) * (1, 1, -1)
        self._target_um = self._to_slide(self._drives.target_um)

    def make_safe(self) -> bool:
        """Stops, and retracts the objective. Never raises, and ignores the operator's stop."""
        return self._drives.stop_and_drop_z(self.envelope.retracted_um)

    def _check(self, target: np.ndarray) -> float:
        """Refuses a target out of range. Returns the height that is clear at both ends of the move."""
        x_um, y_um, z_um = target.tolist()
        sideways = not np.array_equal(target[XY], self._target_um[XY])
        if not np.isfinite(target).all() or (sideways and not self.can_reach(x_um, y_um)):
            raise HardwareError(
                f"x {x_um / 1000:.2f} mm, y {y_um / 1000:.2f} mm is outside the stage's travel."
            )
        ceiling_um = max(self.envelope.ceiling_um(x_um, y_um), self.envelope.retracted_um)
        if z_um > ceiling_um and (sideways or z_um > self._target_um[2]):
            raise HardwareError(f"Z {z_um:.0f} µm is nearer the slide than the limit of {ceiling_um:.0f} µm.")
        if not sideways:
            return ceiling_um
        return max(
            min(ceiling_um, self.envelope.ceiling_um(*self._target_um[XY])), self.envelope.retracted_um
        )

    def _send(self, target: np.ndarray) -> None:
        self._waiter.check_stop()
        step_um = target - self._target_um
        self._direction = np.where(step_um != 0, np.sign(step_um), self._direction)
        motor_um = target + self._origin_um - self._objective_offset_um + self._direction * self._play_um
        standing_um = self._drives.target_um
        motor_um[2] = min(
            motor_um[2], max(self.envelope.limit_um, standing_um[2])
        )  # not even to take up slack
        self._target_um = target
        self.moves += bool(step_um.any())
        self.lifted_um += max(float(step_um[2]), 0.0)
        self._drives.start(np.where(step_um != 0, motor_um, standing_um))
        if np.hypot(*step_um[XY]) >= LONG_MOVE_UM:
            self.long_move_ended_s = self._waiter.clock.now_s() + self.seconds_until_still

    def _follow_drives(self) -> None:
        self._target_um = self._to_slide(self._drives.target_um)
        self.moves += 1

    def _to_slide(self, motor_um: np.ndarray) -> np.ndarray:
        return motor_um - self._origin_um + self._objective_offset_um - self._direction * self._play_um
