"""The camera and its lamp: fresh, lit RGB frames, or a fault that says what is wrong."""

import math
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.pixels import Image
from smearscan.instrument.config.profile import CameraProfile
from smearscan.instrument.devices.connection import Connection
from smearscan.instrument.devices.core import SEQUENCE_BUFFER_MB
from smearscan.instrument.devices.pixels import MONOCHROME, to_rgb
from smearscan.instrument.devices.retry import Waiter, unless_hung
from smearscan.instrument.devices.stream_stamps import StreamStamps

HUNG_AFTER_S = 6.0
DARK_LEVEL = 20
LAMP_SWITCH_S = 0.05
NEW_FRAME_S = 0.3  # and the exposure: how long a camera that runs freely may take over its next frame
REPEAT_POLL_S = 0.02
USUAL_BACKLOG = 6  # streamed frames


class BadFrame(Exception):
    """The camera answered, but not with a picture of the slide."""


class DarkFrame(BadFrame):
    """The lamp is out, or a label is in the way."""


@dataclass(frozen=True)
class Frame:
    image: Image
    t_s: float  # when it arrived, by the rig's clock
    number: int = 0  # in its stream, from 0
    drops_counted: bool = False  # else `number` is only the order of arrival, and a drop shows only in `t_s`


def require_colour(connection: Connection, profile: CameraProfile) -> None:
    if connection.core.getNumberOfComponents() == 1 and not profile.bayer:
        raise InputError(MONOCHROME)


class Camera:
    def __init__(self, connection: Connection, profile: CameraProfile, waiter: Waiter) -> None:
        self._core = core = connection.core
        self._label, self._lamp = connection.camera, connection.lamp
        self._profile = profile
        self._waiter = waiter
        self._packed = not core.isPyDevice(connection.camera) and core.getNumberOfComponents() == 4
        self._bit_depth = profile.bit_depth or core.getImageBitDepth()
        self._last_sample = np.empty(0)
        self._last_snap_sample = np.empty(0)
        self._stamps = StreamStamps(waiter.clock)
        self._backlog = 0  # the most frames that have waited in this stream
        self.stale_frames = profile.stale_frames  # snaps after a move that still show the old place
        self.locked_by_hand = profile.locked_by_hand
        self.repeats_frames = False  # a snap has given the last one's picture again
        self.exposure_ms = core.getExposure()
        self.width_px, self.height_px = core.getImageWidth(), core.getImageHeight()

    def set_exposure(self, exposure_ms: float) -> None:
        if exposure_ms != self.exposure_ms:  # some cameras take 100 ms over it
            self._waiter.retry("Camera", lambda: self._core.setExposure(exposure_ms))
            self.exposure_ms = exposure_ms

    @property
    def exposure_limits_ms(self) -> tuple[float, float]:
        core, name = self._core, (self._label, "Exposure")
        if core.hasProperty(*name) and core.hasPropertyLimits(*name):
            return core.getPropertyLowerLimit(*name), core.getPropertyUpperLimit(*name)
        return 0.0, math.inf

    def set_lamp(self, on: bool) -> None:
        if self._lamp:
            self._core.setShutterOpen(self._lamp, on)
            self._core.waitForDevice(self._lamp)
            self._waiter.clock.sleep(LAMP_SWITCH_S if on else 0)

    def snap(self) -> Frame:
        self._waiter.check_stop()
        return self._waiter.retry("Camera", lambda: self._checked(self.snap_unchecked()))

    def snap_unchecked(self) -> Frame:
        """For setting up, when a frame may rightly be dark."""
        raw = self._snap_raw()
        t_s = self._waiter.clock.now_s()
        return Frame(self._as_rgb(raw), t_s)

    def discard_stale_frames(self) -> None:
        for _ in range(self.stale_frames):
            self._waiter.retry("Camera", self._snap_raw)

    def start_stream(self) -> None:
        self._stamps = StreamStamps(self._waiter.clock)
        self._waiter.retry("Camera", self._core.startContinuousSequenceAcquisition)

    @property
    def frames_waiting(self) -> int:
        return self._core.getRemainingImageCount()

    def next_streamed(self) -> Frame | None:
        """The oldest waiting frame. A dark or repeated one is left out, so it shows as a dropped one."""
        while waiting := self.frames_waiting:
            self._backlog = max(self._backlog, waiting)
            try:
                raw, tags = self._core.popNextImageAndMD(fix=False)
                return self._checked(
                    Frame(self._as_rgb(raw), self._stamps.time_s(tags), *self._stamps.number(tags))
                )
            except IndexError, BadFrame:  # an overflowing buffer empties itself
                continue
            except RuntimeError:  # the stream then falls silent, and a snap names the fault
                break
        return None

    def stop_stream(self) -> None:
        if self._core.isSequenceRunning():
            self._waiter.retry("Camera", self._core.stopSequenceAcquisition)
        backlog, self._backlog = self._backlog, 0
        # A Python camera's buffer takes memory only as frames pile up in it, and then keeps it.
        if backlog > USUAL_BACKLOG and self._core.isPyDevice(self._label):
            self._core.setCircularBufferMemoryFootprint(SEQUENCE_BUFFER_MB)

    def _snap_raw(self) -> np.ndarray:
        """Some adapters, such as AmScope's, hand over their old buffer until the next frame is in."""
        clock = self._waiter.clock

        def snap() -> np.ndarray:
            self._core.snapImage()
            return self._core.getImage(fix=False)

        give_up_s = clock.now_s() + NEW_FRAME_S + self.exposure_ms / 1000
        repeated = False
        while True:
            raw = unless_hung("Camera", snap, HUNG_AFTER_S + self.exposure_ms / 1000)
            sample, last_sample = raw[::37, ::37].copy(), self._last_snap_sample
            self._last_snap_sample = sample
            # Noise makes any two live frames differ, unless they are saturated or black.
            if not np.array_equal(sample, last_sample) or (sample == sample[0, 0]).all():
                self.repeats_frames |= repeated
                return raw
            if clock.now_s() > give_up_s:
                return raw
            repeated = True
            clock.sleep(REPEAT_POLL_S)

    def _as_rgb(self, raw: np.ndarray) -> Image:
        return to_rgb(raw, self._bit_depth, self._profile.bayer, self._packed)

    def _checked(self, frame: Frame) -> Frame:
        sample = frame.image[::37, ::37, 1].copy()
        if np.count_nonzero(sample > DARK_LEVEL) < 0.02 * sample.size:
            raise DarkFrame("the frames are dark. Check the lamp and the light path.")
        # Noise makes any two live frames differ, unless they are saturated.
        if np.array_equal(sample, self._last_sample) and sample.min() < 255:
            raise BadFrame("it repeats one frozen frame. Reconnect it.")
        self._last_sample = sample
        return frame
