"""One pass along a lane at a steady speed, with the camera streaming and Z following the film."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from smearscan.instrument.devices.camera import Frame
from smearscan.instrument.devices.kinematics import run_up_um
from smearscan.instrument.devices.rig import Rig, Shot
from smearscan.instrument.search import placing
from smearscan.instrument.search.stepping import places_um
from smearscan.instrument.search.strategy import OVERLAP_UM, Search
from smearscan.instrument.search.track import Interval, Lane

MOST_SMEAR_UM = 2.0
LEG_UM = 1000  # Z is a straight line over each
STEER_UM = 0.4
BLIND_FOR_S = 0.5  # without a frame fit to search, before the pass is broken off
STALLED_FOR_S = 1.0
IDLE_S = 0.003
FRAMES_PER_ZONE = 3


@dataclass(frozen=True)
class Pass:
    covered_um: list[Interval]
    places_um: np.ndarray
    zone_y_um: np.ndarray
    in_monolayer: np.ndarray
    frames_per_s: float  # as they really came


def sweep_speed_mm_s(rig: Rig, direction: int, frames_per_s: float) -> float:
    """The fastest at which frames still overlap, and nuclei are not smeared away."""
    seconds_per_field = max(1 / frames_per_s - direction * _roll_along_y_s(rig), 0.4 / frames_per_s)
    overlapping_mm_s = (rig.optics.field_um[1] - OVERLAP_UM) / seconds_per_field / 1000
    return min(overlapping_mm_s, MOST_SMEAR_UM / rig.camera.exposure_ms, rig.profile.stage.speed_mm_s)


def _roll_along_y_s(rig: Rig) -> float:
    """How much later a rolling shutter sees the +Y end of the field than the -Y end."""
    return (
        rig.profile.camera.rolling_shutter_ms / 1000 * rig.optics.slide_um_per_px[1, 1] / rig.optics.um_per_px
    )


class Glide:
    def __init__(self, search: Search, lane: Lane, gap_um: Interval, frames_per_s: float) -> None:
        self._search, self._rig, self._lane, self._gap_um = search, search.rig, lane, gap_um
        rig = search.rig
        self._direction = 1 if gap_um[1] > gap_um[0] else -1
        self._frames_per_s = frames_per_s
        self._speed_mm_s = sweep_speed_mm_s(rig, self._direction, frames_per_s)
        self._velocity_um_s = 1000 * self._direction * self._speed_mm_s
        self._reach_um = rig.optics.field_um[1] - OVERLAP_UM + self._velocity_um_s * _roll_along_y_s(rig)
        # Where the stage cannot keep up with the camera, only every so many frames show anything new.
        self._frame_um = abs(self._velocity_um_s) / frames_per_s
        self._every = max(math.floor(0.95 * self._reach_um / self._frame_um), 1)
        self._last_searched_number, self._last_searched_y_um = -math.inf, -self._direction * math.inf
        self._latency_s = (rig.calibration.latency_ms or 0) / 1000
        self._run_up_um = run_up_um(self._speed_mm_s, rig.profile.stage)
        ends_um = np.array(gap_um) + self._direction * (self._run_up_um + 20) * np.array([-1, 1])
        ends_um = ends_um.clip(*(1000 * np.array(rig.profile.stage.y_mm)))
        self._legs_y_um = np.linspace(*ends_um, math.ceil(abs(ends_um[1] - ends_um[0]) / LEG_UM) + 1)
        self._legs_z_um = np.array([search.autofocus.predict_um(lane.x_um, y_um) for y_um in self._legs_y_um])
        self._legs_sent = 0
        self._read_backs: list[tuple[float, float]] = []
        self._stamps: list[tuple[int, float]] = []
        self._searched: list[tuple[int, np.ndarray]] = []  # index in the stamps; offsets of its cells
        self._zones: list[tuple[int, bool]] = []

    def run(self) -> Pass:
        rig = self._rig
        rig.motion.start_move(self._lane.x_um, self._legs_y_um[0], self._legs_z_um[0])
        rig.finish_chores()
        rig.motion.wait_for_travel()
        rig.camera.start_stream()
        try:
            finished = self._follow()
        finally:
            rig.camera.stop_stream()
        if finished:
            rig.motion.wait_for_travel()
        else:
            rig.motion.halt()
        return self._place()

    def _follow(self) -> bool:
        """False if the pass had to be broken off."""
        rig, clock = self._rig, self._rig.clock
        self._send_legs(self._legs_y_um[0])
        seen_s = moved_s = read_s = clock.now_s()
        self._read_backs.append((read_s + self._run_up_um / abs(self._velocity_um_s), self._legs_y_um[0]))
        read_s += 2 * self._run_up_um / abs(self._velocity_um_s)
        arrived_s = math.inf
        while clock.now_s() < arrived_s + self._latency_s or rig.camera.frames_waiting:
            rig.watch.check_stop()
            if arrived_s == math.inf and clock.now_s() > read_s + self._read_interval_s:
                read_s, y_um = rig.motion.read_y_um()
                if abs(y_um - self._read_backs[-1][1]) > 5:
                    moved_s = read_s
                    self._read_backs.append((read_s, y_um))
                if abs(y_um - self._legs_y_um[-1]) <= 5:
                    arrived_s = read_s - self._read_interval_s / 2
                self._send_legs(y_um)
                self._steer(y_um)
            if frame := rig.camera.next_streamed():
                seen_s = clock.now_s() if self._search_frame(frame) else seen_s
            else:
                clock.sleep(IDLE_S)
            if clock.now_s() - seen_s > BLIND_FOR_S + self._latency_s or (
                arrived_s == math.inf and clock.now_s() - moved_s > STALLED_FOR_S + self._read_interval_s
            ):
                return False
        return True

    @property
    def _read_interval_s(self) -> float:
        return max(1 / self._rig.profile.stage.position_reads_per_s, 0.05)

    def _send_legs(self, y_um: float) -> None:
        motion, last = self._rig.motion, len(self._legs_y_um) - 1
        if self._rig.profile.stage.z_while_moving == "independent":
            if not self._legs_sent:
                motion.glide(self._legs_y_um[last], self._speed_mm_s)
                self._legs_sent = last
            return
        # Two legs ahead keeps the controller's queue fed and short.
        while self._legs_sent < last and abs(self._legs_y_um[self._legs_sent] - y_um) < 1.5 * LEG_UM:
            self._legs_sent += 1
            motion.glide(self._legs_y_um[self._legs_sent], self._speed_mm_s, self._legs_z_um[self._legs_sent])

    def _steer(self, y_um: float) -> None:
        if self._rig.profile.stage.z_while_moving == "independent":
            soon_um = y_um + self._velocity_um_s * (self._read_interval_s / 2 + 0.02)
            z_um = float(
                np.interp(self._direction * soon_um, self._direction * self._legs_y_um, self._legs_z_um)
            )
            if abs(z_um - self._rig.motion.position_um[2]) > STEER_UM:
                self._rig.motion.steer_z(z_um, y_um)

    def _search_frame(self, frame: Frame) -> bool:
        rig, search = self._rig, self._search
        self._stamps.append((frame.number, frame.t_s))
        rig.on_frame(frame.image)
        read_s, read_um = self._read_backs[-1]
        rough_y_um = read_um + self._velocity_um_s * (frame.t_s - self._latency_s - read_s)
        nearly_there = self._direction * (self._gap_um[1] - rough_y_um) < self._reach_um / 2
        done = self._direction * (self._gap_um[1] - self._last_searched_y_um) < self._reach_um / 4
        if frame.number - self._last_searched_number < self._every and (done or not nearly_there):
            return True
        shot = Shot(frame.image, frame.t_s, self._lane.x_um, rough_y_um, math.nan, rig.optics, rig.shading)
        if search.autofocus.standard.too_blurred_to_search(shot):
            return False
        self._last_searched_number, self._last_searched_y_um = frame.number, rough_y_um
        if rig.surveying or len(self._searched) % FRAMES_PER_ZONE == 0:
            self._zones.append((len(self._stamps) - 1, search.in_monolayer(shot)))
        shot = self._unrolled(shot)
        search.count.keep_field(shot)
        self._searched.append((len(self._stamps) - 1, places_um(shot) - (0, rough_y_um)))
        return True

    def _unrolled(self, shot: Shot) -> Shot:
        """A rolling shutter squashes or stretches a moving scene; this gives cells their shape back."""
        optics, roll_s = shot.optics, self._rig.profile.camera.rolling_shutter_ms / 1000
        if not roll_s:
            return shot
        drift_px = optics.pixel_at(np.array([0, self._velocity_um_s * roll_s])) - optics.centre_px
        height_px = max(round(optics.height_px + drift_px[1]), 8)
        halved = replace(
            optics, um_per_px=2 * optics.um_per_px, width_px=optics.width_px // 2, height_px=height_px // 2
        )
        linear = np.array([[1, drift_px[0] / optics.height_px], [0, height_px / optics.height_px]]) / 2
        warp = np.column_stack([linear, halved.centre_px - linear @ optics.centre_px])
        image = cv2.warpAffine(
            shot.image, warp, (halved.width_px, halved.height_px), borderMode=cv2.BORDER_REPLICATE
        )
        return replace(shot, image=image, optics=halved)

    def _place(self) -> Pass:
        if len(self._searched) < 2:
            return Pass([], np.empty((0, 2)), np.empty(0), np.empty(0, bool), self._frames_per_s)
        numbers, stamps_s = np.array(self._stamps).T
        times_s = placing.steady_times_s(numbers, stamps_s) - self._latency_s
        y_um = placing.positions_um(
            times_s, np.array(self._read_backs), self._velocity_um_s, self._rig.motion.position_um[1]
        )
        zone_frames, in_monolayer = map(np.array, zip(*self._zones, strict=True))
        return Pass(
            placing.covered_spans_um(
                y_um[[index for index, _ in self._searched]], self._reach_um, self._frame_um, self._gap_um
            ),
            np.vstack([offsets_um + (0, y_um[index]) for index, offsets_um in self._searched]),
            y_um[zone_frames],
            in_monolayer,
            (numbers[-1] - numbers[0]) / (times_s[-1] - times_s[0]),
        )
