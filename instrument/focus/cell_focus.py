"""Focusing finely on one cell, in as few frames as prove one of them sharp."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2

from smearscan.analysis.images.pixels import window
from smearscan.instrument.devices.envelope import FilmHeight
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.focus.lessons import CELL_TO_CELL_UM, REACH_UM, Belief, FocusLessons, Glance
from smearscan.instrument.focus.peak import climb

STEP_UM = 0.4  # just under the depth of field
SIDE_UM = 9  # most of a leukocyte, and little of the red cells beside it, whose peak lies to one side
PROMINENCE = 0.04  # of fine sharpness; above its noise
SHORT_OF_FOCUS_UM = 0.05  # where one frame may do; it tells which way a second should go
FRAMES_BEFORE_BRACKET = 3
FRAMES_IN_BRACKET = 2
DOUBTFUL_ERROR_UM = 0.6  # a doubtful find may be a red cell, which is sharpest to one side of focus
MOST_SHIFT_UM = 1.5  # of the picture, since a frame that was taken as the stage arrived
AUDIT_EVERY = 12  # cells that one frame settled; the next gets two, which keeps the lessons true


@dataclass(frozen=True)
class CellFocus:
    shot: Shot
    sharp: bool


def place_focus(
    lessons: FocusLessons,
    glances: list[Glance],
    film: FilmHeight,
    glance_from: Callable[[float], Glance],
    step_um: float,
    ceiling_um: float,
    least_frames: int = 1,
) -> Belief | None:
    """Adds to `glances` until one is surely in focus, or lies between two worse. None if there is no peak."""

    def score_at(z_um: float) -> float:
        glances.append(glance_from(z_um))
        return glances[-1].sharpness

    def refine(most_frames: int) -> Belief:
        belief = lessons.believe(glances, film)
        while len(glances) < most_frames and not (belief.is_sure and len(glances) >= least_frames):
            score_at(min(belief.next_height_um(), ceiling_um))
            belief = lessons.believe(glances, film)
        return belief

    belief = refine(FRAMES_BEFORE_BRACKET if lessons.knows_steepness else 2)
    if belief.is_sure and lessons.knows_steepness:
        return belief
    scores, first_um = {glance.z_um: glance.sharpness for glance in glances}, glances[0].z_um
    if not climb(
        score_at, scores, step_um, (first_um - REACH_UM, min(first_um + REACH_UM, ceiling_um)), PROMINENCE
    ):
        return None
    return refine(len(glances) + FRAMES_IN_BRACKET)


def _same_place_px(first: Shot, later: Shot, x_px: float, y_px: float) -> tuple[float, float]:
    """Sharpness can be compared only between squares that hold the very same piece of the cell."""
    um_per_px, reach_um = first.optics.um_per_px, SIDE_UM / 2 + MOST_SHIFT_UM
    if later is first or first.optics.margin_um(x_px, y_px) < reach_um + 1:
        return x_px, y_px
    rim_px = round(MOST_SHIFT_UM / um_per_px)
    before, after = (
        window(shot.image, x_px, y_px, 2 * reach_um / um_per_px)[..., 1] for shot in (first, later)
    )
    likeness = cv2.matchTemplate(after, before[rim_px:-rim_px, rim_px:-rim_px], cv2.TM_CCOEFF_NORMED)
    left, top = cv2.minMaxLoc(likeness)[3]
    return x_px + left - rim_px, y_px + top - rim_px


class CellFocuser:
    def __init__(self, rig: Rig, autofocus: Autofocus) -> None:
        self._rig, self._autofocus, self._limits = rig, autofocus, rig.profile.thresholds
        self._step_um = max(round(STEP_UM / rig.profile.focus.step_um), 1) * rig.profile.focus.step_um
        self._lessons = FocusLessons()
        self._since_audit = 0

    def first_height_um(self, x_um: float, y_um: float) -> float:
        """Short of the prediction, so that Z goes on the same way for a second frame, with no backlash."""
        short_um = SHORT_OF_FOCUS_UM if self._lessons.one_frame_may_do else self._step_um / 2
        z_um = self._autofocus.predict_um(x_um, y_um)
        return z_um - math.copysign(short_um, z_um - self._rig.motion.position_um[2])

    def focus(self, stack: list[Shot], x_px: float, y_px: float, doubtful: bool = False) -> CellFocus:
        """The sharpest frame of one cell. `stack` holds the frames of this field so far, and gains more."""
        autofocus, standard = self._autofocus, self._autofocus.standard
        x_um, y_um = stack[0].place_um(x_px, y_px)
        film = autofocus.surface.predict(x_um, y_um)
        best, belief = self._place(stack, x_px, y_px, film)
        # Far off, or on one of the false peaks that real film has.
        if belief is None or standard.fine_blur(best) > self._limits.near_focus_blur:
            field = autofocus.focus_field(best)
            if field is not None:
                stack[:] = [autofocus.look_at(field.x_um, field.y_um)]
                film = FilmHeight(stack[0].z_um, 2 * self._step_um)
                best, belief = self._place(stack, x_px, y_px, film)
        if belief is None or standard.fine_blur(best) > self._limits.out_of_focus_blur:
            return CellFocus(best, sharp=False)
        if not doubtful:
            self._lessons.learn(belief, film)
        self._since_audit = self._since_audit + 1 if len(stack) == 1 else 0
        error_um = math.hypot(DOUBTFUL_ERROR_UM if doubtful else CELL_TO_CELL_UM, belief.error_um)
        autofocus.record(x_um, y_um, belief.z_um, error_um, on_cell=True)
        standard.note_sharp(best)
        return CellFocus(best, sharp=True)

    def _place(
        self, stack: list[Shot], x_px: float, y_px: float, film: FilmHeight
    ) -> tuple[Shot, Belief | None]:
        def glance_at(shot: Shot) -> Glance:
            at_px = _same_place_px(stack[0], shot, x_px, y_px)
            return Glance(shot.z_um, shot.sharpness_bands_at(*at_px, SIDE_UM))

        def glance_from(z_um: float) -> Glance:
            stack.append(self._autofocus.look_from(z_um))
            return glance_at(stack[-1])

        first, glances = stack[0], [glance_at(shot) for shot in stack]
        # Far from focus, noise can pass for fine detail, so the red cells must vouch for a lone frame.
        is_vouched_for = self._autofocus.standard.fine_blur(first) <= self._limits.in_focus_blur
        least_frames = (
            1 if is_vouched_for and self._lessons.one_frame_may_do and self._since_audit < AUDIT_EVERY else 2
        )
        ceiling_um = self._rig.envelope.ceiling_um(first.x_um, first.y_um)
        belief = place_focus(
            self._lessons, glances, film, glance_from, self._step_um, ceiling_um, least_frames
        )
        return max(zip(stack, glances, strict=True), key=lambda pair: pair[1].sharpness)[0], belief
