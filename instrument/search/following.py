"""Focusing without stopping: Z rocks about the predicted film, and the moving frames measure its height."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from smearscan.instrument.devices.kinematics import travel_s
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.devices.streaming import read_interval_s
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.search.pace import GlidePace

ROCK_UM = 0.55  # to either side; the locator loses nothing by it
LONGEST_ROCK_UM = 800  # of the lane, there and back: a quarter of the film's shortest wave
LEAST_FRAMES, MOST_FRAMES = 4, 8  # for one measurement
LEAST_STEPS = 3  # out, over and back, so that a slope is not taken for a side
SHARED_FRAMES = 2  # with the next measurement
LEAST_THICKNESS = 0.4  # in monolayers; a few cells at a hole's rim are too little to go by
UNSTEADY = 0.4  # of the camera's period. A frame stamped so far off its beat may be from either side


class _Step(NamedTuple):
    sent_s: float
    arrived_s: float
    z_um: float
    side: int


class _Glimpse(NamedTuple):
    y_um: float
    z_um: float
    step: int
    blur: float


def can_follow(rig: Rig, pace: GlidePace) -> bool:
    if rig.surveying or rig.profile.stage.z_while_moving != "independent":
        return False
    return 2 * max(_hold_s(rig, pace), read_interval_s(rig)) * abs(pace.velocity_um_s) < LONGEST_ROCK_UM


def _hold_s(rig: Rig, pace: GlidePace) -> float:
    """On one side: long enough for Z to get there, and for a frame that is searched."""
    frame_s = pace.frames_per_search * pace.frame_um / abs(pace.velocity_um_s)
    return travel_s(2 * ROCK_UM, rig.profile.focus) + rig.calibration.z_settle_ms / 2000 + frame_s


class Follower:
    def __init__(self, rig: Rig, autofocus: Autofocus, x_um: float, pace: GlidePace) -> None:
        self._rig, self._autofocus, self._x_um, self._pace = rig, autofocus, x_um, pace
        self._hold_s = _hold_s(rig, pace)
        self._steps = [_Step(-math.inf, -math.inf, math.nan, 0)]
        self._glimpses: list[_Glimpse] = []

    def steer(self, y_um: float) -> None:
        """With the stage's latest reading."""
        rig, last = self._rig, self._steps[-1]
        if rig.clock.now_s() - last.sent_s < 0.9 * self._hold_s:
            return
        side = -last.side or 1
        soon_um = y_um + self._pace.velocity_um_s * 0.7 * max(self._hold_s, read_interval_s(rig))
        z_um = self._guess_um(soon_um) + side * ROCK_UM
        z_um = min(z_um, rig.envelope.ceiling_um(self._x_um, y_um))
        moving_s, sent_s = travel_s(z_um - rig.motion.position_um[2], rig.profile.focus), rig.clock.now_s()
        rig.motion.steer_z(z_um, y_um)
        self._steps.append(_Step(sent_s, rig.clock.now_s() + moving_s, z_um, side))

    def note(self, shot: Shot, exposed_s: float, since_last_s: float) -> None:
        """A streamed frame, and how long after the one before it was stamped."""
        standard, pace = self._autofocus.standard, self._pace
        number = bisect_right(self._steps, exposed_s, key=lambda step: step.sent_s) - 1
        step = self._steps[number]
        is_steady = abs(since_last_s * abs(pace.velocity_um_s) / pace.frame_um - 1) < UNSTEADY
        is_film = standard.shows_cells(shot) and standard.thickness(shot) > LEAST_THICKNESS
        if not is_film:
            self._glimpses.clear()
        elif is_steady and number and exposed_s > step.arrived_s:
            glimpse = _Glimpse(shot.y_um, step.z_um, number, standard.lost_crispness(shot))
            self._glimpses = [*self._glimpses[1 - MOST_FRAMES :], glimpse]
            steps = {each.step for each in self._glimpses}
            if len(self._glimpses) >= LEAST_FRAMES and len(steps) >= LEAST_STEPS:
                self._measure()

    def _guess_um(self, y_um: float) -> float:
        return self._autofocus.surface.predict(self._x_um, y_um, in_passing=True).z_um

    def _measure(self) -> None:
        autofocus, x_um = self._autofocus, self._x_um
        y_um, z_um, _, blurs = np.array(self._glimpses).T
        self._glimpses = self._glimpses[-SHARED_FRAMES:]
        ends_um = [y_um.min(), y_um.max()]
        guess_um = np.interp(y_um, ends_um, [self._guess_um(at_um) for at_um in ends_um])
        smear_um = self._pace.speed_mm_s * self._rig.camera.exposure_ms
        found = autofocus.rocking.focus_between(z_um - guess_um, blurs, smear_um)
        if found:
            at_um, film_um = float(y_um.mean()), float(guess_um.mean() + found.z_um)
            autofocus.record(x_um, at_um, film_um, found.error_um, in_passing=True)
