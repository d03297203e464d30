"""Checks by image that the rig and the slide are what the run believes."""

import math
from itertools import product

import numpy as np

from smearscan.analysis.images.landmarks import find_landmark, landmark_at
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.autofocus import Autofocus

STACK_UM = (-1, -0.5, 0, 0.5, 1)
TRIAL_STEP = 0.27  # of the field's shorter side; at 1.5 times the magnification a landmark still shows
# A cheap stage errs by 3 µm between two stops: 2% of the first trip, and 0.6% of the second.
TRIPS_UM = (140, 450)
LEAST_MISFIT_UM = 9  # above the repeatability of a cheap stage
TRIAL_STARTS_UM = ((0, 0), (-400, 300), (-300, -400))  # a hole, an edge or a slip spoils one trial
LANDMARK_OVERLAP_UM = 30


def focus_exactly(rig: Rig, autofocus: Autofocus, x_um: float, y_um: float) -> Shot:
    """A short stack, whose sharpest frame becomes the standard for this slide. It must be good in itself."""
    limits = rig.profile.thresholds

    def is_sharp(shot: Shot) -> bool:
        quality = shot.quality
        return (
            quality.coarse_sharpness >= limits.least_coarse_sharpness
            and quality.crispness >= limits.least_crispness
        )

    def sharpest_of_stack() -> Shot:
        heights_um = autofocus.predict_um(x_um, y_um) + np.array(STACK_UM)
        return max(map(autofocus.look_from, heights_um), key=lambda shot: shot.middle_sharpness)

    rig.keep_exposure(autofocus.look_at(x_um, y_um).image)
    for has_waited in (False, True):
        best, exposure_ms = sharpest_of_stack(), rig.camera.exposure_ms
        rig.keep_exposure(best.image)  # oil that was still on its way had dimmed the picture
        if rig.camera.exposure_ms != exposure_ms:
            best = sharpest_of_stack()
        sharpness, crispness = best.quality.coarse_sharpness, best.quality.crispness
        rig.diary.note("sharpness", z_um=best.z_um, sharpness=sharpness, crispness=crispness)
        if is_sharp(best) and autofocus.standard.shows_cells(best):
            autofocus.standard.learn_film(best)
            autofocus.standard.learn_red_cells(best)
            return best
        if not has_waited:
            rig.wait_for_oil(is_sharp)
            autofocus.focus_roughly(rig.look())
    raise HardwareError(
        f"Focus: the film is blurred even at its best (sharpness {sharpness:.1f} and crispness "
        f"{crispness:.1f}, where {limits.least_coarse_sharpness:g} and {limits.least_crispness:g} are the "
        "least). Check that there is oil, with no bubble."
    )


def check_calibration(rig: Rig, autofocus: Autofocus, start: Shot) -> None:
    """Moves along each axis, and sees that the picture follows as far and as straight as calibrated."""
    tolerance, scales = rig.profile.thresholds.scale_tolerance, list[float]()
    for offset_um in TRIAL_STARTS_UM:
        x_um, y_um = np.add((start.x_um, start.y_um), offset_um)
        if scales:
            autofocus.focus_field(autofocus.look_at(x_um, y_um))  # a lasting loss of focus raises
        scale, is_straight = _follow_picture(rig, autofocus, x_um, y_um)
        rig.diary.note("scale", measured_over_calibrated=scale, straight=is_straight)
        if abs(scale - 1) <= tolerance and is_straight:
            return
        scales.append(scale)
    measured = [scale for scale in scales if math.isfinite(scale)]
    if len(measured) > 1 and abs(np.median(measured) - 1) > tolerance:
        calibrated = rig.optics.um_per_px
        problem = (
            f"the scale is {np.median(measured) * calibrated:.3f} µm a pixel, not {calibrated:.3f}. Put back "
            "the objective and the camera adapter that were calibrated"
        )
    else:
        problem = (
            "the picture does not follow the stage in scale or direction. Check that the oil objective is in "
            "place and the camera has not been turned"
        )
    raise HardwareError(f"The calibration no longer fits: {problem}, or run `smearscan calibrate`.")


def _follow_picture(rig: Rig, autofocus: Autofocus, x_um: float, y_um: float) -> tuple[float, bool]:
    """The true pixel size over the calibrated one, or NaN, and whether both axes go the right way.

    The picture's steps add up almost exactly, so the stage's error counts only at the two ends.
    """
    optics, tolerance = rig.optics, rig.profile.thresholds.scale_tolerance
    step_um = TRIAL_STEP * min(optics.field_um)

    def step_from(shot: Shot, dx_um: float, dy_um: float) -> tuple[Shot, np.ndarray]:
        later = autofocus.look_at(shot.x_um + dx_um, shot.y_um + dy_um)
        landmark = landmark_at(shot.image, *optics.centre_px, optics.um_per_px)
        seen_px = find_landmark(landmark, later.image, optics.um_per_px)
        return later, -optics.offset_um(*seen_px) if seen_px else np.full(2, np.nan)

    shot, across_um = step_from(autofocus.look_at(x_um, y_um), 0, step_um)
    shot = autofocus.look_at(shot.x_um + step_um, shot.y_um)  # takes up the play
    moved_um, seen_um, scale = 0.0, np.zeros(2), math.nan
    for trip_um in TRIPS_UM:
        while moved_um < trip_um and np.isfinite(seen_um).all():
            shot, seen_step_um = step_from(shot, step_um, 0)
            moved_um, seen_um = moved_um + step_um, seen_um + seen_step_um
        scale = moved_um / max(float(np.hypot(*seen_um)), 1e-6) if np.isfinite(seen_um).all() else math.nan
        if not tolerance / 2 < abs(scale - 1) < 3 * tolerance:
            break
    misfits_um = (
        np.hypot(*(across_um - (0, step_um))),
        np.hypot(*(seen_um * step_um / moved_um - (step_um, 0))),
    )
    return scale, all(misfit_um < LEAST_MISFIT_UM for misfit_um in misfits_um)


def find_again(
    rig: Rig,
    autofocus: Autofocus,
    landmark: np.ndarray,
    place_um: np.ndarray | tuple[float, float],
    rings: int,
) -> np.ndarray | None:
    """How far a known place now lies from its coordinates, looking up to `rings` fields away."""
    pitch_um = np.array(rig.optics.field_um) - LANDMARK_OVERLAP_UM
    for fields in sorted(product(range(-rings, rings + 1), repeat=2), key=lambda xy: math.hypot(*xy)):
        shot = autofocus.look_at(*(place_um + pitch_um * fields))
        if autofocus.standard.coarse_blur(shot) > rig.profile.thresholds.slight_blur:
            shot = autofocus.focus_field(shot) or shot
        if seen_px := find_landmark(landmark, shot.image, rig.optics.um_per_px):
            return shot.place_um(*seen_px) - place_um
    return None
