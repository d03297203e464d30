"""The motors under `Motion`: commands, deadlines, settling, and checks that they arrived.

Positions are the motors' own readings in micrometres, with Z's sign turned so that it grows toward the slide.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from smearscan.instrument.config.calibration import Calibration
from smearscan.instrument.config.profile import Profile
from smearscan.instrument.devices.connection import Connection
from smearscan.instrument.devices.kinematics import travel_s
from smearscan.instrument.devices.motors import XY, Motors, has_lost_origin
from smearscan.instrument.devices.retraction import drop_z
from smearscan.instrument.devices.retry import Waiter
from smearscan.instrument.errors import HardwareError, Stopped

POLL_S = 0.002
ARRIVING_S = 0.0045  # before a move ends: time to read the position, with a micrometre or less to go
ARRIVING_UM = 2.5
PROGRESS_EVERY_S = 1.0
HEARTBEAT_S = 2.0
OVERDUE_S = 2.5
STRAY_UM = (50, 50, 2)  # past its route, before a motor counts as lost
HOMING_DEADLINE_S = 120.0


class NotThere(Exception):
    """The stage says that it has stopped, short of its target."""


class Drives:
    def __init__(
        self, connection: Connection, profile: Profile, calibration: Calibration, z_sign: int, waiter: Waiter
    ) -> None:
        self._motors, self._xy, self._z = Motors(connection, profile, z_sign), connection.xy, connection.z
        self._connection, self._stage, self._focus = connection, profile.stage, profile.focus
        self._waiter, self._clock = waiter, waiter.clock
        self._settle_s = {self._xy: calibration.xy_settle_ms / 1000, self._z: calibration.z_settle_ms / 1000}
        self._axes, self._tolerance_um = self._motors.axes, self._motors.tolerance_um
        self._asked_speed_mm_s: float | None = None
        self._speed_mm_s: float | None = None
        self._due_s: dict[str, float] = {}  # for each device under way
        self._settled_s = self._z_settled_s = 0.0
        self._heard_from_xy_s = self._clock.now_s()
        self._shows_progress: set[str] = set()  # some controllers report no position until they arrive
        self.adopt_position()

    @property
    def seconds_until_still(self) -> float:
        dues_s = [due_s + self._settle_s[device] for device, due_s in self._due_s.items()]
        return max([self._settled_s, *dues_s]) - self._clock.now_s()

    def adopt_position(self) -> None:
        self.target_um = self._waiter.retry("Stage", self._motors.read)
        self._route_um = np.array([self.target_um, self.target_um])  # the box that the motors must be in
        self._z_was_known = not has_lost_origin(self._connection, self._z)

    def start(self, target_um: np.ndarray) -> None:
        travel_um, self.target_um = target_um - self.target_um, target_um
        self._route_um = np.array(
            [np.minimum(self._route_um[0], target_um), np.maximum(self._route_um[1], target_um)]
        )
        z_s = travel_s(travel_um[2], self._focus)
        carried = bool(travel_um[XY].any() and travel_um[2] and self._stage.z_while_moving == "carried")
        if travel_um[XY].any():
            xy_s = travel_s(math.hypot(*travel_um[XY]), self._stage, self._speed_mm_s)
            self._command(self._xy, max(xy_s, z_s * carried), carried)
        if carried:
            self._due_s[self._z] = self._due_s[self._xy]
        elif travel_um[2]:
            self._command(self._z, z_s)

    def set_speed(self, speed_mm_s: float) -> None:
        if self._stage.speed_property and speed_mm_s != self._asked_speed_mm_s:
            self._speed_mm_s = self._waiter.retry("Stage", partial(self._motors.set_speed, speed_mm_s))
            self._asked_speed_mm_s = speed_mm_s

    def read_xy_um(self) -> tuple[float, np.ndarray]:
        """The time and the position, under way."""

        def read() -> tuple[float, np.ndarray]:
            asked_s, xy_um = self._clock.now_s(), self._motors.read(XY)
            return (asked_s + self._clock.now_s()) / 2, xy_um

        return self._waiter.retry("Stage", read, self._require_known_position)

    def stage_is_busy(self) -> bool:
        return self._waiter.retry("Stage", partial(self._motors.busy, self._xy), self._require_known_position)

    def wait_for_travel(self) -> None:
        for device, due_s in sorted(self._due_s.items(), key=lambda entry: entry[1]):
            self._wait_idle(device, due_s, self._require_known_position)
        for device in self._due_s:
            self._confirm_arrival(device)
        if self._xy in self._due_s:
            self._heard_from_xy_s = self._clock.now_s()
        elif self._due_s and self._clock.now_s() > self._heard_from_xy_s + HEARTBEAT_S:
            self._heard_from_xy_s = self._clock.now_s()  # a long spell of focusing must not hide a fault
            if self.stage_is_busy():
                self._wait_idle(self._xy, self._clock.now_s(), self._require_known_position)
        self._due_s.clear()
        self._route_um = np.array([self.target_um, self.target_um])

    def wait_until_still(self, early_s: float) -> None:
        self.wait_for_travel()
        self._waiter.sleep_until(self._settled_s - early_s)

    def wait_for_z(self) -> None:
        """Until it has settled, whatever the stage does."""
        if self._z in self._due_s:
            self._wait_idle(self._z, self._due_s[self._z], self._require_known_position)
            self._confirm_arrival(self._z)
            del self._due_s[self._z]
        self._waiter.sleep_until(self._z_settled_s)

    def wait_for_arrival(self) -> bool:
        """Until the stage reads as all but there, with Z at rest. False if that moment is not caught."""
        arriving_s = self._due_s.get(self._xy, 0.0) - ARRIVING_S
        if max(self._clock.now_s(), self._due_s.get(self._z, 0.0) + self._settle_s[self._z]) > arriving_s:
            return False
        self.wait_for_z()
        if self._clock.now_s() > arriving_s or arriving_s - self._clock.now_s() > PROGRESS_EVERY_S:
            return False
        self._waiter.sleep_until(arriving_s)
        t_s, xy_um = self.read_xy_um()
        return t_s < arriving_s + ARRIVING_S and math.dist(xy_um, self.target_um[XY]) < ARRIVING_UM

    def halt(self) -> None:
        """A drive that cannot be stopped goes on to its target, which was checked when it was sent."""
        for device in self._due_s:  # all first: an MS-2000 calls each axis busy while any moves
            if self._waiter.retry(self._name(device), partial(self._motors.stop, device)):
                self._due_s[device] = self._clock.now_s()
        for device, due_s in self._due_s.items():
            self._wait_idle(device, due_s, self._require_known_position)
        self._due_s.clear()
        self._waiter.retry("Stage", self._require_known_position)
        self.adopt_position()

    def nudge(self, dx_um: float, dy_um: float, dz_um: float) -> None:
        """From wherever the drives stand, with or without an origin."""
        offset_um = np.array([dx_um, dy_um, dz_um], float)
        xy_s, z_s = travel_s(math.hypot(dx_um, dy_um), self._stage), travel_s(dz_um, self._focus)
        for device, seconds in ((self._xy, xy_s), (self._z, z_s)):
            if offset_um[self._axes[device]].any():
                shift = partial(self._motors.shift, device, offset_um, seconds)
                self.run_once(device, shift, seconds * (not self._motors.waits_for_moves(device)))

    def home(self, device: str) -> None:
        self.run_once(device, partial(self._motors.home, device, HOMING_DEADLINE_S), 0, HOMING_DEADLINE_S)
        # The Prior adapter homes twice, and returns after the first time.
        self._waiter.retry(self._name(device), partial(self._wait_for_rest, device, HOMING_DEADLINE_S))

    def run_once(
        self, device: str, start: Callable[[], object], seconds: float, overdue_s: float = OVERDUE_S
    ) -> None:
        """A move that is never repeated, because one whose reply was lost may have been made."""
        self._waiter.check_stop()
        try:
            start()
            self._wait_idle(device, self._clock.now_s() + seconds, lambda: None, overdue_s)
        except BaseException as error:
            with suppress(Exception):
                self._motors.stop(device)
            if isinstance(error, Exception) and not isinstance(error, HardwareError | Stopped):
                raise HardwareError(f"{self._name(device)}: {error}") from error
            raise

    def stop_and_drop_z(self, to_um: float) -> bool:
        """Whether Z is now that low. Never raises, and ignores the operator's stop."""
        for device in self._due_s:
            with suppress(Exception):
                self._motors.stop(device)
        z_due_s = self._due_s.get(self._z)
        self._due_s.clear()
        if not self._z_was_known:  # no distance is known, and a blind one may end past Z's own switch
            return False
        dropped = drop_z(self._motors, self._clock, self._focus, self._route_um[:, 2], to_um, z_due_s)
        if dropped:  # so that a second call does not drop it again
            self._route_um[:, 2] = np.minimum(self._route_um[:, 2], to_um)
        return dropped

    def _command(self, device: str, seconds: float, carrying_z: bool = False) -> None:
        """Never sent again until the drive is at rest and has been read: some adapters add it to the last."""
        queue_ends_s = self._due_s.get(device, 0.0) if device == self._xy else 0.0

        def note_due(left_s: float) -> None:
            self._due_s[device] = max(self._clock.now_s(), queue_ends_s) + left_s

        def send() -> None:
            note_due(seconds)  # first, because a move whose reply is lost may well be running
            self._motors.send(device, self.target_um, seconds, carrying_z)

        self._waiter.retry(self._name(device), send, partial(self._prepare_to_repeat, device))
        note_due(0.0 if self._motors.waits_for_moves(device) else seconds)

    def _prepare_to_repeat(self, device: str) -> None:
        self._wait_for_rest(device, max(self._due_s[device] - self._clock.now_s(), 0) + OVERDUE_S)
        self._require_known_position()

    def _wait_for_rest(self, device: str, within_s: float) -> None:
        if not self._motors.wait_for_rest(device, self._clock.now_s() + within_s, self._waiter.check_stop):
            raise self._stuck(device)

    def _wait_idle(
        self, device: str, due_s: float, before_retry: Callable[[], object], overdue_s: float = OVERDUE_S
    ) -> None:
        name, clock = self._name(device), self._clock
        deadline_s = max(due_s, clock.now_s()) + overdue_s
        last_um, progress_s = None, clock.now_s() + PROGRESS_EVERY_S
        self._waiter.sleep_until(min(due_s, progress_s))
        ended_s = min(due_s, progress_s)
        while self._waiter.retry(name, lambda: self._motors.busy(device), before_retry):
            if clock.now_s() >= progress_s and device in self._axes:
                now_um = self._waiter.retry(name, lambda: self._motors.read(self._axes[device]), before_retry)
                if last_um is not None and np.abs(now_um - last_um).max() > 1:
                    self._shows_progress.add(device)
                    last_um = None
                if last_um is None and device in self._shows_progress:
                    deadline_s = clock.now_s() + overdue_s  # slow is allowed, and standing still is not
                last_um, progress_s = now_um, clock.now_s() + PROGRESS_EVERY_S
            if clock.now_s() > deadline_s:
                raise self._stuck(device)
            self._waiter.sleep_until(max(clock.now_s() + POLL_S, min(due_s, progress_s)))
            ended_s = clock.now_s()
        self._settled_s = max(self._settled_s, ended_s + self._settle_s.get(device, 0))
        if device == self._z:
            self._z_settled_s = ended_s + self._settle_s[device]

    def _confirm_arrival(self, device: str) -> None:
        axes = self._axes[device]

        def confirm() -> None:
            miss_um = np.abs(self._motors.read(axes) - self.target_um[axes])
            if (miss_um > self._tolerance_um[axes]).any():
                raise NotThere(
                    f"it stopped {miss_um.max():.0f} µm from its target. "
                    "Check for a limit switch or something in its way."
                )

        def go_again() -> None:
            self._prepare_to_repeat(device)
            miss_um = float(np.linalg.norm(self._motors.read(axes) - self.target_um[axes]))
            self._command(device, travel_s(miss_um, self._stage if device == self._xy else self._focus))
            self._wait_idle(device, self._due_s[device], self._require_known_position)

        self._waiter.retry(self._name(device), confirm, go_again)

    def _require_known_position(self) -> None:
        """After a fault, absolute moves are safe only if the motors are somewhere that we sent them."""
        now_um, slack_um = self._motors.read(), self._tolerance_um + STRAY_UM
        if ((now_um < self._route_um[0] - slack_um) | (now_um > self._route_um[1] + slack_um)).any():
            raise HardwareError(
                "Stage: it has lost its position, as after a controller reset. Run `smearscan home`."
            )

    def _stuck(self, device: str) -> HardwareError:
        return HardwareError(f"{self._name(device)}: stuck, and still busy. Check that nothing blocks it.")

    def _name(self, device: str) -> str:
        return {self._xy: "Stage", self._z: "Focus drive"}.get(device, "Turret")
