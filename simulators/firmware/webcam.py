"""A USB camera as OpenCV's V4L2 capture presents it.

Quirks: frames are BGR; it runs freely and fills its queue, so the next few frames are old; exposure and
white balance wander until locked; exposure is in units of 100 µs, and a new one acts two frames late.
"""

import math
from collections import deque

import cv2
import numpy as np

from smearscan.simulators.optics.view import View
from smearscan.simulators.world import World

_QUEUE_LENGTH = 4
_MANUAL, _AUTOMATIC = 1, 3
_LATE_FRAMES = 2
_TIME_OUT_S = 2.0


class Webcam:
    """Has the methods of `cv2.VideoCapture` that a driver needs. It takes only the controls in `controls`."""

    def __init__(self, world: World) -> None:
        self._world, self._spec = world, world.rig.camera
        self.controls = {
            cv2.CAP_PROP_AUTO_EXPOSURE: float(_AUTOMATIC),
            cv2.CAP_PROP_EXPOSURE: 156.0,
            cv2.CAP_PROP_AUTO_WB: 1.0,
            cv2.CAP_PROP_WB_TEMPERATURE: 4600.0,
        }
        self._period_s = 1 / self._spec.frames_per_s
        self._next_s = world.clock.now_s() + self._period_s  # when the next frame will be whole
        self._exposures_ms = [(-math.inf, self._spec.well_lit_exposure_ms)]  # from when
        self._queue: deque[View] = deque()
        self._grabbed: View | None = None
        self._frozen: np.ndarray | None = None
        self._open = not world.faults.active("camera_dead")

    def isOpened(self) -> bool:
        return self._open

    def getBackendName(self) -> str:
        return "V4L2"

    def release(self) -> None:
        self._open = False

    def get(self, key: int) -> float:
        fixed = {
            cv2.CAP_PROP_FRAME_WIDTH: self._spec.width_px,
            cv2.CAP_PROP_FRAME_HEIGHT: self._spec.height_px,
            cv2.CAP_PROP_FPS: self._spec.frames_per_s,
        }
        return float((fixed | self.controls).get(key, -1))

    def set(self, key: int, value: float) -> bool:
        if key not in self.controls:
            return False
        if key == cv2.CAP_PROP_AUTO_EXPOSURE and value not in (_MANUAL, _AUTOMATIC):
            return False
        if key == cv2.CAP_PROP_EXPOSURE:
            if self.controls.get(cv2.CAP_PROP_AUTO_EXPOSURE) != _MANUAL:
                return False
            value = min(max(round(value), 1), 5000)
            self._exposures_ms.append((self._world.clock.now_s() + _LATE_FRAMES * self._period_s, value / 10))
        self.controls[key] = float(value)
        return True

    def grab(self) -> bool:
        clock = self._world.clock
        with clock.simulating():
            if not self._open or self._world.faults.active("camera_dead"):
                clock.sleep(_TIME_OUT_S * self._open)
                return False
            self._fill_queue()
            if not self._queue:
                clock.sleep_until(self._next_s)
                self._fill_queue()
            self._grabbed = self._queue.popleft()
            return True

    def retrieve(self) -> tuple[bool, np.ndarray | None]:
        world = self._world
        if self._grabbed is None:
            return False, None
        with world.clock.simulating():
            if self._frozen is None or not world.faults.active("frozen_frames"):
                self._frozen = cv2.cvtColor(world.renderer.render(self._grabbed), cv2.COLOR_RGB2BGR)
            world.note_frame(world.clock.now_s(), self._grabbed)
            if self.controls.get(cv2.CAP_PROP_AUTO_WB):
                drift = 0.15 * math.sin(world.clock.now_s())
                return True, cv2.multiply(self._frozen, np.array([1 + drift, 1, 1 - drift, 0]))
            return True, self._frozen.copy()

    def _fill_queue(self) -> None:
        """Frames that find the queue full are lost."""
        now_s = self._world.clock.now_s()
        while self._next_s <= now_s and len(self._queue) < _QUEUE_LENGTH:
            exposure_ms = next(ms for from_s, ms in reversed(self._exposures_ms) if from_s <= self._next_s)
            if self.controls.get(cv2.CAP_PROP_AUTO_EXPOSURE) == _AUTOMATIC:
                exposure_ms = self._spec.well_lit_exposure_ms * (1 + 0.2 * math.sin(self._next_s))
            exposed_s = self._next_s - (self._spec.rolling_shutter_ms + exposure_ms) / 2e3
            self._queue.append(self._world.view(exposed_s, exposure_ms))
            self._next_s += self._period_s
        if self._next_s <= now_s:
            self._next_s += self._period_s * (1 + (now_s - self._next_s) // self._period_s)
