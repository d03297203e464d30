"""One pass along a lane at a steady speed, with the camera streaming and Z following the film."""

import math
import statistics
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from smearscan.instrument.devices.camera import Frame
from smearscan.instrument.devices.kinematics import run_up_um
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.devices.streaming import Reading, read_interval_s, stream_while_gliding
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.search import placing
from smearscan.instrument.search.film_end import FilmEnd
from smearscan.instrument.search.following import Follower, can_follow
from smearscan.instrument.search.pace import GlidePace, Rates
from smearscan.instrument.search.seen import FrameSearched, cut_to_lane
from smearscan.instrument.search.track import Interval, Lane
from smearscan.instrument.slide.monolayer import SIDE_THICKNESS

HEIGHT_SPACING_UM = 500  # a sixth of the film's shortest wave
STRAIGHT_WITHIN_UM = 0.5  # of Z, over one leg
QUEUED_AHEAD_S = 0.6  # of travel, so that a controller never runs out of moves
STEER_UM = 0.4  # within the depth of field, Z is left alone
STILL_UM = 5  # above a stage's tolerance
BLIND_FOR_S = 0.6  # without a frame fit to search, before the pass is broken off
STALLED_FOR_S = 1.0
SPARE_TIME = 1.25  # over the usual search of a frame, so that the slow ones do not pile up


@dataclass(frozen=True)
class Pass:
    covered_um: list[Interval]
    places_um: np.ndarray
    frame_y_um: np.ndarray  # of the searched frames
    thicknesses: np.ndarray  # of the film in them
    blurs: np.ndarray  # coarse
    heights_um: np.ndarray  # from which they were taken
    rates: Rates | None  # as they really were


class Glide:
    def __init__(
        self,
        rig: Rig,
        autofocus: Autofocus,
        lane: Lane,
        gap_um: Interval,
        pace: GlidePace,
        end: FilmEnd | None = None,
    ) -> None:
        """With an `end` to keep up to date, the pass stops where the film does."""
        self._rig, self._autofocus, self._gap_um, self._pace = rig, autofocus, gap_um, pace
        self._x_um, _ = rig.motion.nearest_reachable_um(lane.x_um, gap_um[0])
        self._width_um, self._end = lane.width_um, end
        self._follower = Follower(rig, autofocus, self._x_um, pace) if can_follow(rig, pace) else None
        self._direction = 1 if pace.velocity_um_s > 0 else -1
        self._latency_s = (rig.calibration.latency_ms or 0) / 1000
        self._read_interval_s = read_interval_s(rig)
        self._carries_z = rig.profile.stage.z_while_moving == "carried"
        self._run_up_um = run_up_um(pace.speed_mm_s, rig.profile.stage)
        self._legs_y_um, self._legs_z_um = self._plan_legs()
        self._legs_sent = 0
        self._read_backs: list[tuple[float, float]] = []
        self._stamps: list[tuple[int, float]] = []
        # Frames are known by their index in the stamps.
        self._searched: list[int] = []
        self._sightings: list[tuple[int, float, float, float]] = []  # frame, row delay, offsets in X and Y
        self._thicknesses: list[float] = []
        self._blurs: list[float] = []
        self._search_times_s: list[float] = []
        self._searched_to_um = -self._direction * math.inf

    def run(self) -> Generator[FrameSearched, None, Pass]:
        motion = self._rig.motion
        motion.start_move(self._x_um, self._legs_y_um[0], self._legs_z_um[0])
        motion.wait_for_travel()
        if (yield from self._follow()):
            motion.wait_for_travel()
        else:
            motion.halt()
        return self._place()

    def _plan_legs(self) -> tuple[np.ndarray, np.ndarray]:
        """As few straight lines in Y and Z as follow the film, since a stage may slow at each corner."""
        ends_um = np.array(self._gap_um) + self._direction * (self._run_up_um + 20) * np.array([-1, 1])
        ends_um = np.array([self._rig.motion.nearest_reachable_um(self._x_um, at_um)[1] for at_um in ends_um])
        y_um = np.linspace(ends_um[0], ends_um[1], math.ceil(np.ptp(ends_um) / HEIGHT_SPACING_UM) + 1)
        z_um = np.array([self._autofocus.predict_um(self._x_um, at_um) for at_um in y_um])
        profile = np.column_stack([1000 * np.arange(len(y_um)), z_um]).astype(np.float32)
        corners = (cv2.approxPolyDP(profile, STRAIGHT_WITHIN_UM, closed=False)[:, 0, 0] / 1000).astype(int)
        return y_um[corners], z_um[corners]

    def _follow(self) -> Generator[FrameSearched, None, bool]:
        """False if the pass had to be broken off."""
        rig, lag_s = self._rig, self._run_up_um / abs(self._pace.velocity_um_s)
        seen_s = moved_s = last_frame_s = math.inf

        def set_off() -> None:
            nonlocal seen_s, moved_s
            self._command(self._legs_y_um[0])
            seen_s = moved_s = rig.clock.now_s()
            self._read_backs.append((moved_s + lag_s, self._legs_y_um[0]))

        with closing(stream_while_gliding(rig, set_off, first_reading_after_s=2 * lag_s)) as stream:
            for arrival in stream:
                if not isinstance(arrival, Reading):
                    if arrival.t_s > last_frame_s:
                        break
                    if (yield from self._take(arrival)):
                        seen_s = arrival.t_s
                    if self._end and self._end.is_passed(self._rough_y_um(arrival)):
                        return False
                elif last_frame_s == math.inf:
                    if abs(arrival.y_um - self._read_backs[-1][1]) > STILL_UM:
                        moved_s = arrival.t_s
                        self._read_backs.append(arrival)
                    elif arrival.t_s - moved_s > STALLED_FOR_S:
                        return False
                    if abs(arrival.y_um - self._legs_y_um[-1]) <= STILL_UM:
                        last_frame_s = arrival.t_s + self._latency_s
                    self._command(arrival.y_um)
                if isinstance(arrival, Reading) and rig.camera.frames_waiting:
                    continue  # the camera has not fallen silent
                if arrival.t_s > last_frame_s:
                    break
                if arrival.t_s - seen_s > BLIND_FOR_S + self._latency_s:
                    return False
        return True

    def _command(self, y_um: float) -> None:
        motion, pace, last = self._rig.motion, self._pace, len(self._legs_y_um) - 1
        if self._carries_z:
            ahead_um = abs(pace.velocity_um_s) * (QUEUED_AHEAD_S + self._read_interval_s)
            while (
                self._legs_sent < last
                and self._direction * (self._legs_y_um[self._legs_sent] - y_um) < ahead_um
            ):
                self._legs_sent += 1
                motion.glide(
                    self._legs_y_um[self._legs_sent], pace.speed_mm_s, self._legs_z_um[self._legs_sent]
                )
        elif not self._legs_sent:
            motion.glide(self._legs_y_um[last], pace.speed_mm_s)
            self._legs_sent = last
        elif self._follower:
            self._follower.steer(y_um)
        else:
            soon_um = y_um + pace.velocity_um_s * (self._read_interval_s / 2 + 0.02)
            z_um = float(self._height_um(soon_um))
            if abs(z_um - motion.position_um[2]) > STEER_UM:
                motion.steer_z(z_um, y_um)

    def _height_um(self, y_um: np.ndarray | float) -> np.ndarray:
        return np.interp(
            self._direction * np.asarray(y_um), self._direction * self._legs_y_um, self._legs_z_um
        )

    def _take(self, frame: Frame) -> Generator[FrameSearched, None, bool]:
        """Searches the frame if it is due. False if it is too blurred to."""
        rig, autofocus, pace = self._rig, self._autofocus, self._pace
        index, began_s = len(self._stamps), rig.clock.now_s()
        self._stamps.append((frame.number, frame.t_s))
        rig.on_frame(frame.image)
        rough_y_um = self._rough_y_um(frame)
        if not self._is_due(frame, rough_y_um):
            return True
        shot = Shot(frame.image, frame.t_s, self._x_um, rough_y_um, math.nan, rig.optics, rig.shading)
        if self._follower and index:
            self._follower.note(shot, frame.t_s - self._latency_s, frame.t_s - self._stamps[-2][1])
        if autofocus.too_blurred_to_search(shot):
            return False
        self._thicknesses.append(autofocus.standard.thickness(shot))
        self._blurs.append(autofocus.standard.coarse_blur(shot))
        is_sharp = self._blurs[-1] < rig.profile.thresholds.heavy_blur
        if self._end and is_sharp and self._thicknesses[-1] > SIDE_THICKNESS:
            self._end.film_um = rough_y_um
        shot = cut_to_lane(pace.unrolled(shot), self._width_um)
        yield FrameSearched(shot)
        for cell in autofocus.standard.candidates(shot):
            delay_s = pace.row_delay_s(shot, cell.y_px)
            dx_um, dy_um = shot.optics.offset_um(cell.x_px, cell.y_px)
            self._sightings.append((index, delay_s, dx_um, dy_um - pace.velocity_um_s * delay_s))
        self._searched.append(index)
        self._searched_to_um = rough_y_um
        self._search_times_s.append(rig.clock.now_s() - began_s)
        return True

    def _rough_y_um(self, frame: Frame) -> float:
        read_s, read_um = self._read_backs[-1]
        return read_um + self._pace.velocity_um_s * (frame.t_s - self._latency_s - read_s)

    def _is_due(self, frame: Frame, y_um: float) -> bool:
        if (
            not self._searched
            or frame.number - self._stamps[self._searched[-1]][0] >= self._pace.frames_per_search
        ):
            return True
        left_um, unsearched_um = self._direction * (self._gap_um[1] - np.array([y_um, self._searched_to_um]))
        return bool(left_um < 0.4 * self._pace.reach_um < unsearched_um)

    def _place(self) -> Pass:
        if len(self._searched) < 3:
            return Pass([], np.empty((0, 2)), np.empty(0), np.empty(0), np.empty(0), np.empty(0), None)
        pace = self._pace
        numbers, stamps_s = np.array(self._stamps).T
        steady_s, period_s = placing.steady_times_s(numbers, stamps_s)
        times_s = steady_s - self._latency_s
        corners_um = self._legs_y_um[1:-1] if self._carries_z else np.empty(0)
        path = placing.stage_path(
            np.array(self._read_backs), pace.velocity_um_s, corners_um, self._rig.motion.position_um[1]
        )
        y_um = np.interp(times_s, *path)
        frames, delays_s, dx_um, dy_um = np.array(self._sightings).reshape(-1, 4).T
        stage_y_um = np.interp(times_s[frames.astype(int)] + delays_s, *path)
        return Pass(
            placing.covered_spans_um(y_um[self._searched], pace.reach_um, pace.frame_um, self._gap_um),
            np.column_stack([self._x_um + dx_um, stage_y_um + dy_um]),
            y_um[self._searched],
            np.array(self._thicknesses),
            np.array(self._blurs),
            self._height_um(y_um[self._searched]),
            Rates(
                frames_per_s=1 / period_s,
                searches_per_s=1 / (SPARE_TIME * statistics.median(self._search_times_s) + 1e-6),
            ),
        )
