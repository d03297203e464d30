"""Pixel size, rotation, mirroring and XY backlash, from following the film out along each axis and back.

One move is too short to measure by: a cheap stage errs by several percent of a field. The picture's steps
add up almost exactly, though, so a line fitted through a long chain of them averages the stage's errors out.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.setup.measurements.shifts import Pattern
from smearscan.instrument.setup.raw_rig import RawRig

XY_RUN_UP_UM = 520  # more than the most backlash that a calibration can hold
FIRST_STEP_PX = 60  # at the guessed scale, which may be out threefold
# How far behind the chain starts in µm, and its step as a share of the frame's shorter side.
ATTEMPTS = ((300, 0.38), (500, 0.27), (100, 0.2))
STEPS = (9, 45)
PRECISION = 0.002  # of the way out along one axis; the way back and the other axis halve it
LEAST_PRECISION = 0.004  # of both ways together
MOST_SCALE_DIFFERENCE = 0.03
MOST_SKEW_DEG = 2.0


@dataclass(frozen=True)
class Geometry:
    um_per_px: float
    rotation_deg: float
    mirrored: bool
    backlash_um: tuple[float, float]  # of X and of Y


class _Lost(Exception):
    """The chain is broken: the film ended, or the stage jumped."""


class _Chain:
    """The motor's positions along one axis, and where in pixels each has brought the view."""

    def __init__(
        self, rig: RawRig, autofocus: Autofocus, axis: int, start_um: np.ndarray, share: float
    ) -> None:
        self._rig, self._autofocus, self._place_um = rig, autofocus, start_um.copy()
        self.axis, self._share = axis, share
        rig.motion.move(*(start_um - XY_RUN_UP_UM))
        self._pattern = self._look()
        self.motor_um, self.view_px = [float(start_um[axis])], [np.zeros(2)]

    def go_to(self, motor_um: float) -> None:
        self._place_um[self.axis] = motor_um
        earlier, self._pattern = self._pattern, self._look()
        if (shift_px := earlier.shift_px(self._pattern)) is None:
            raise _Lost
        self.motor_um.append(motor_um)
        self.view_px.append(self.view_px[-1] - shift_px)

    def go_out(self, precision: float) -> np.ndarray:
        """Returns the view's travel in pixels for each micrometre."""
        full_px = self._share * min(self._rig.optics.width_px, self._rig.optics.height_px)
        step_um = min(FIRST_STEP_PX, full_px / 4) * self._rig.optics.um_per_px
        for steps in range(1, STEPS[1] + 1):
            self.go_to(self.motor_um[-1] + step_um)
            if steps > 2:
                (px_per_um, _), covariance = np.polyfit(self.motor_um, np.array(self.view_px), 1, cov=True)
                if steps >= STEPS[0] and covariance[0, 0].sum() < (precision * np.hypot(*px_per_um)) ** 2:
                    break
            so_far_px_per_um = np.hypot(*self.view_px[-1]) / (self.motor_um[-1] - self.motor_um[0])
            if steps > 5 and np.hypot(*self.view_px[-1]) < FIRST_STEP_PX:
                raise HardwareError(f"Stage: {'XY'[self.axis]} does not move the slide. Check its motor.")
            step_um = min(1.5 * step_um, full_px / max(so_far_px_per_um, 1e-6))
        return px_per_um

    def _look(self) -> Pattern:
        autofocus, rig = self._autofocus, self._rig
        shot = autofocus.look_at(*self._place_um)
        if not rig.surveying and autofocus.standard.coarse_blur(shot) > rig.profile.thresholds.heavy_blur:
            shot = autofocus.focus_field(shot) or shot
        return Pattern(shot.image, rig.shading)


def measure_scale(rig: RawRig, autofocus: Autofocus, precision: float) -> float:
    """Micrometres a pixel, from one trip along X."""
    return float(1 / np.hypot(*_follow(rig, autofocus, 0, lambda chain: chain.go_out(precision))))


def measure_geometry(rig: RawRig, autofocus: Autofocus) -> Geometry:
    along_x, x_backlash_um = _follow(rig, autofocus, 0, _out_and_back)
    along_y, y_backlash_um = _follow(rig, autofocus, 1, _out_and_back)
    return Geometry(*decompose(np.column_stack([along_x, along_y])), (x_backlash_um, y_backlash_um))


def decompose(px_per_um: np.ndarray) -> tuple[float, float, bool]:
    """The scale, rotation and mirroring, from the view's travel for a micrometre of X and of Y (columns)."""
    x_scale, y_scale = np.hypot(*px_per_um)
    if abs(x_scale / y_scale - 1) > MOST_SCALE_DIFFERENCE:
        raise HardwareError(
            f"Stage: X moves {x_scale / y_scale:.2f} times as far as Y for the same command. Check each "
            "axis's steps per millimetre."
        )
    skew_deg = math.degrees(math.asin(px_per_um[:, 0] @ px_per_um[:, 1] / (x_scale * y_scale)))
    if abs(skew_deg) > MOST_SKEW_DEG:
        raise HardwareError(
            f"Stage: X and Y are {abs(skew_deg):.1f}° off square. Check that nothing is loose."
        )
    mirrored = bool(np.linalg.det(px_per_um) < 0)
    turn = np.linalg.inv(px_per_um) * (1, -1 if mirrored else 1)
    rotation_deg = math.degrees(math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1]))
    return float(2 / (x_scale + y_scale)), rotation_deg, mirrored


def _follow[T](rig: RawRig, autofocus: Autofocus, axis: int, trip: Callable[[_Chain], T]) -> T:
    here_um = np.array(rig.motion.position_um[:2])
    for behind_um, share in ATTEMPTS:
        with suppress(_Lost):
            found = trip(_Chain(rig, autofocus, axis, here_um - behind_um * np.eye(2)[axis], share))
            rig.motion.move(*here_um)
            return found
    raise HardwareError(
        f"Stage: the film does not follow {'XY'[axis]} evenly. Check that the slide is held firmly, that the "
        "motor does not slip, that the oil objective is in place, and the stage's steps per millimetre."
    )


def _out_and_back(chain: _Chain) -> tuple[np.ndarray, float]:
    """Two parallel lines, apart by the backlash."""
    px_per_um = chain.go_out(PRECISION)
    out = len(chain.motor_um)
    step_um = chain.motor_um[-1] - chain.motor_um[-2]
    step_px = step_um * np.hypot(*px_per_um)
    while np.hypot(*(chain.view_px[-1] - chain.view_px[out - 1])) < 1.5 * step_px:  # taking up the slack
        if chain.motor_um[out - 1] - chain.motor_um[-1] > XY_RUN_UP_UM + 2 * step_um:
            raise HardwareError(
                f"Stage: {'XY'[chain.axis]} has over 0.5 mm of play. Tighten its coupling or belt."
            )
        chain.go_to(chain.motor_um[-1] - step_um)
    back = len(chain.motor_um) - 1
    for _ in range(out - 5):
        chain.go_to(chain.motor_um[-1] - step_um)
    index = np.r_[:out, back : len(chain.motor_um)]
    terms = np.column_stack([np.array(chain.motor_um)[index], index >= back, np.ones(len(index))])
    (px_per_um, lag_px, _), misfit_px2, *_ = np.linalg.lstsq(terms, np.array(chain.view_px)[index])
    variance = misfit_px2.sum() / (len(index) - 3) * np.linalg.inv(terms.T @ terms)[0, 0]
    if variance > (LEAST_PRECISION * np.hypot(*px_per_um)) ** 2:
        raise _Lost
    return px_per_um, max(float(lag_px @ px_per_um / (px_per_um @ px_per_um)), 0.0)
