"""A connected microscope: move, then look."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import cv2
import numpy as np

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.files import read_image
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.images.shading import Shading
from smearscan.instrument.config.calibration import Calibration, TaughtBench, void_marker_path
from smearscan.instrument.config.profile import Profile
from smearscan.instrument.devices.camera import Camera
from smearscan.instrument.devices.connection import Connection
from smearscan.instrument.devices.diary import Diary
from smearscan.instrument.devices.exposure import glass_level, set_exposure
from smearscan.instrument.devices.motion import Motion
from smearscan.instrument.devices.optics import Optics
from smearscan.instrument.devices.retry import CLOSING_S, Waiter, unless_hung
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError, Stopped
from smearscan.instrument.operator import Operator

CLIPPED_LEVEL = 250
DIMMED = 0.65
OIL_POLL_S = 0.4


def require_set_up(profile: Profile) -> tuple[TaughtBench, Calibration]:
    if profile.path and void_marker_path(profile.path).exists():
        raise InputError(
            f"The Z limits of {profile.name!r} are void, as its focus was moved by a knob that the drive "
            "cannot read. Run `smearscan calibrate --teach-only` on it."
        )
    if profile.bench is None or profile.calibration is None:
        lacking = "taught Z limit" if profile.bench is None else "calibration"
        raise InputError(
            f"The profile {profile.name!r} has no {lacking}, so it cannot scan safely. "
            "Run `smearscan calibrate` on it."
        )
    return profile.bench, profile.calibration


class Rig:
    """One thread owns it."""

    def __init__(
        self,
        connection: Connection,
        profile: Profile,
        stop: threading.Event | None = None,
        operator: Operator | None = None,
    ) -> None:
        self.connection, self.profile = connection, profile
        self.bench, self.calibration = require_set_up(profile)
        self.clock = connection.clock
        self.waiter = Waiter(connection.clock, stop)
        self.camera = Camera(connection, profile.camera, self.waiter)
        self.motion = Motion(connection, profile, self.bench, self.calibration, self.waiter)
        self.optics = self._oil_optics = Optics(
            self.calibration.um_per_px,
            self.calibration.rotation_deg,
            self.calibration.mirrored,
            self.camera.width_px,
            self.camera.height_px,
        )
        self.operator = operator or Operator()
        self.envelope = self.motion.envelope
        self.on_frame: Callable[[Image], None] = lambda image: None
        self._shading: dict[Optics, Shading] = {}
        self._moves_at_last_snap = -1
        self._snap_s = 0.0
        self._exposure_gain = 1.0  # over the calibrated exposures
        self.diary = Diary()
        self.waited_s = 0.0  # for the operator

    @property
    def surveying(self) -> bool:
        return self.optics != self._oil_optics

    @property
    def still_frame_s(self) -> float:
        """Settling and snapping, after a move."""
        return self.calibration.xy_settle_ms / 1000 + self._snap_s

    @property
    def snaps_promptly(self) -> bool:
        """Whether a frame shows about where the stage was when it was asked for."""
        return self.camera.stale_frames <= 1

    @property
    def shading(self) -> Shading:
        return self._shading[self.optics]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Lamp on for the block. However it ends, the objective is retracted and the lamp is put out."""
        try:
            self.waiter.retry("Lamp", lambda: self.camera.set_lamp(True))
            self.camera.set_exposure(self.calibration.exposure_ms)
            yield
        except HardwareError as error:
            if undone := self.make_safe():
                raise HardwareError(f"{error} {undone}") from error
            raise
        except BaseException:
            if undone := self.make_safe():
                with suppress(OSError):  # the disk may be what ended the run
                    self.waiter.on_passing_fault(undone)
            raise
        if undone := self.make_safe():
            self.waiter.on_passing_fault(undone)

    def ask(self, request: str, stay_in_focus: bool = False) -> bool:
        """The one way to ask for something by hand, since a person may move the stage or Z meanwhile.

        The objective is retracted before and after, unless the request is to focus. False if it is declined.
        """
        self.motion.retract()
        self.envelope.hand_over()
        began_s = self.clock.now_s()
        try:
            done = self.operator.confirm(request)
        finally:
            self.waited_s += self.clock.now_s() - began_s
            self.motion.adopt_position()
        if not (done and stay_in_focus):
            self.envelope.forget_film()
            self.motion.retract()
        return done

    def require(self, request: str) -> None:
        if not self.ask(request):
            raise Stopped

    def park(self) -> None:
        """Retracted, and where the operator can reach the slide."""
        self.motion.retract()
        if load_mm := self.bench.load_position_mm:
            self.motion.move(1000 * load_mm[0], 1000 * load_mm[1])

    def make_safe(self) -> str:
        """What could not be done, as advice to the operator."""
        advice = [] if self.motion.make_safe() else ["The objective could not be retracted: do it by hand."]
        try:
            unless_hung("Lamp", lambda: self.camera.set_lamp(False), CLOSING_S)
        except Exception:
            advice.append("The lamp could not be switched off.")
        with suppress(Exception):
            unless_hung("Camera", self.camera.stop_stream, CLOSING_S)
        return " ".join(advice)

    def use_objective(self, survey: bool) -> None:
        turret, low = self.profile.turret, self.calibration.survey_objective
        if turret and low and survey:
            offset_um = low.offset_x_um, low.offset_y_um, low.offset_z_um
            self.motion.change_objective(turret.survey_objective, offset_um)
            self.camera.set_exposure(self._exposure_gain * low.exposure_ms)
            self.optics = replace(self._oil_optics, um_per_px=low.um_per_px)
        elif turret:
            self.motion.change_objective(turret.oil_objective, (0, 0, 0))
            self.camera.set_exposure(self._exposure_gain * self.calibration.exposure_ms)
            self.optics = self._oil_optics
        self.envelope.low_power = self.surveying

    def keep_exposure(self, image: Image, far_from_focus: bool = False) -> None:
        """Sets it again if the light has changed. Far from focus, a film dims the whole frame."""
        least, most = self.profile.thresholds.glass_level
        level, before_ms = glass_level(image), self.camera.exposure_ms
        self.diary.note("exposure", exposure_ms=before_ms, glass_level=level)
        if level > most or (level < least and not far_from_focus):
            self._exposure_gain *= (
                set_exposure(self.camera, self.waiter, self.camera.stale_frames) / before_ms
            )

    def dim_if_clipped(self, images: list[Image]) -> bool:
        """An exposure that was set over film, or where there is no oil, is too long for oiled glass."""
        if max(glass_level(image[::8, ::8]) for image in images) < CLIPPED_LEVEL:
            return False
        self._exposure_gain *= DIMMED
        self.camera.set_exposure(DIMMED * self.camera.exposure_ms)
        return True

    def take_blank(self) -> None:
        """Learns the vignetting and dust from a frame taken retracted, where the film is a smooth tint."""
        self.motion.retract()
        measured = self.calibration.flat_field if not self.surveying else None
        blank, flat_field = self._snap()[0], read_image(measured) if measured else None
        if flat_field is not None and flat_field.shape != blank.shape:
            raise HardwareError(
                "The calibration no longer fits: the camera's frames have another size. Put its binning and "
                "region back, or run `smearscan calibrate`."
            )
        self._shading[self.optics] = Shading(blank, flat_field, self.calibration.white_balance)

    def adopt_flat_field(self, blank: Image, far_frames: list[Image]) -> None:
        """Today's light and dust, from frames of several places far from focus."""
        total = np.zeros(blank.shape, np.float32)
        for frame in far_frames:
            cv2.accumulate(frame, total)
        flat_field = cv2.convertScaleAbs(total, alpha=1 / len(far_frames))
        self._shading[self.optics] = Shading(blank, flat_field, self.calibration.white_balance)

    def wait_for_oil(self, is_back: Callable[[Shot], bool]) -> bool:
        """Oil takes a while to follow a long move. Whether the picture came back within that time."""
        until_s = self.motion.long_move_ended_s + self.profile.thresholds.oil_follows_within_s
        while self.clock.now_s() < until_s and not self.surveying:
            self.waiter.sleep_until(self.clock.now_s() + OIL_POLL_S)
            if is_back(self.look()):
                return True
        return False

    def look(
        self,
        x_um: float | None = None,
        y_um: float | None = None,
        z_um: float | None = None,
        settled: bool = True,
    ) -> Shot:
        """A fresh frame once the stage has arrived. An axis that is not named stays."""
        self.motion.start_move(x_um, y_um, z_um)
        return Shot(*self._snap(settled), *self.motion.position_um, self.optics, self.shading)

    def look_on_arrival(self) -> Shot | None:
        """As `look`, but only Z has settled. None, with no frame taken, if the moment has passed."""
        motion = self.motion
        if self.camera.stale_frames and motion.moves != self._moves_at_last_snap:
            motion.wait_for_travel()
            self.camera.discard_stale_frames()
            motion.wait_for_z()
        elif not motion.wait_for_arrival():
            return None
        shot = Shot(*self._snap_now(), *motion.position_um, self.optics, self.shading)
        motion.wait_for_travel()
        return shot

    def frame_now(self) -> Image:
        """Wherever the stage has got to."""
        image = self.camera.snap().image
        self.on_frame(image)
        return image

    def _snap(self, settled: bool = True) -> tuple[Image, float]:
        if self.camera.stale_frames and self.motion.moves != self._moves_at_last_snap:
            # A frame to throw away need not be still.
            self.motion.wait_until_still(early_s=self._snap_s if settled else np.inf)
            self.camera.discard_stale_frames()
        self.motion.wait_until_still(early_s=0 if settled else np.inf)
        return self._snap_now()

    def _snap_now(self) -> tuple[Image, float]:
        asked_s = self.clock.now_s()
        frame = self.camera.snap()
        self._snap_s = min(frame.t_s - asked_s, self._snap_s or np.inf)
        self._moves_at_last_snap = self.motion.moves
        self.on_frame(frame.image)
        self.diary.keep_frame(frame.image, frame.t_s, self.motion.position_um)
        return frame.image, frame.t_s
