"""From a slide that is only loaded to a frame in focus, or to the reason why there is none."""

import math
from dataclasses import dataclass

import numpy as np

from smearscan.analysis.images.pixels import Image
from smearscan.analysis.images.quality import FieldQuality
from smearscan.analysis.images.shading import Shading
from smearscan.instrument.config.calibration import void_limits
from smearscan.instrument.devices.camera_check import check_camera
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError, RunShort
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.focus.standard import shows_cells
from smearscan.instrument.slide.approach import LEAST_STEP_UM, Approach
from smearscan.instrument.slide.evidence import Evidence
from smearscan.instrument.slide.geometry import FIRST_FOCUS_X_UM, FIRST_FOCUS_Y_UM, SLIDE_UM
from smearscan.instrument.slide.stain import Stain, find_stain

FRAMES_FOR_FAINT_FILM = 4  # a frame takes less time than a move
FIRST_FOCUS_ERROR_UM = 0.6  # half a field's finest step
LOW_POWER_ERROR_UM = 3.0
BY_HAND_ERROR_UM = 10
BY_HAND_STEP_UM = 2.0
ASIDE_UM = 60  # more than a cheap stage's play
NEVER_SHARP = "something came near focus, but never sharp. Check that there is oil, with no bubble."
LIMITS_VOID = (
    "The focus was moved by a knob that the drive cannot read, so the Z limits no longer hold. "
    "Run `smearscan calibrate --teach-only` before the next slide."
)


@dataclass(frozen=True)
class FirstFocus:
    shot: Shot
    thinner_toward: int  # the way along X in which the film seems to thin


def go_to_first_site(rig: Rig, near_um: tuple[float, float] | None = None) -> tuple[float, float]:
    """Far off and well lit, over the slide's middle part: near the place given, or else near here."""
    motion = rig.motion
    motion.retract()
    rig.envelope.go_blind()
    motion.move(z_um=rig.envelope.far_um)
    _require_clear_of_film(rig)
    place_um = near_um or motion.position_um[:2]
    site_um = np.clip(place_um, *np.transpose([FIRST_FOCUS_X_UM, FIRST_FOCUS_Y_UM]))
    if not near_um and np.abs(site_um - place_um).max() > SLIDE_UM[1] / 2:  # as at a loading position
        site_um = np.divide(SLIDE_UM, 2)
    if not rig.profile.has_slide_coordinates:
        site_um = 500 * np.sum([rig.profile.stage.x_mm, rig.profile.stage.y_mm], axis=1)
    x_um, y_um = motion.nearest_reachable_um(*site_um)
    motion.move(x_um, y_um)
    rig.take_blank()
    rig.keep_exposure(rig.shading.blank, far_from_focus=True)
    return x_um, y_um


def _require_clear_of_film(rig: Rig) -> None:
    """A person may have focused with a knob that the drive cannot read. Then a short move shows cells."""

    def frame() -> Image:
        rig.motion.wait_until_still()
        rig.camera.discard_stale_frames()
        return rig.waiter.retry("Camera", rig.camera.snap_unchecked).image

    x_um, y_um, z_um = rig.motion.position_um
    shading = Shading(frame(), frame())
    aside_um = x_um + math.copysign(ASIDE_UM, SLIDE_UM[0] / 2 - x_um)
    if rig.motion.can_reach(x_um, y_um) and rig.motion.can_reach(aside_um, y_um) and not rig.surveying:
        rig.motion.move(x_um=aside_um)
        if shows_cells(FieldQuality(frame(), rig.optics.um_per_px, shading), rig.profile.thresholds):
            _void_limits(rig, z_um)
            raise HardwareError(LIMITS_VOID)


def _void_limits(rig: Rig, focus_um: float) -> None:
    rig.envelope.move_with_knob(focus_um)
    void_limits(rig.profile.path, LIMITS_VOID)


def find_first_focus(
    rig: Rig, autofocus: Autofocus, near_um: tuple[float, float] | None = None, checks_camera: bool = False
) -> FirstFocus:
    """Raises RunShort for a slide with no film, and HardwareError for a film that cannot be reached."""
    while True:
        site_um = go_to_first_site(rig, near_um)
        if checks_camera:
            check_camera(rig.camera, rig.waiter)
        found = _approach_sites(rig, autofocus, site_um)
        if isinstance(found, FirstFocus) and not (
            rig.surveying or rig.envelope.could_be_a_slide(found.shot.z_um)
        ):
            _void_limits(rig, found.shot.z_um)
            raise HardwareError(LIMITS_VOID)
        if first := _focus_by_hand(rig, autofocus, found) if isinstance(found, str) else found:
            autofocus.start_on(first.shot, LOW_POWER_ERROR_UM if rig.surveying else FIRST_FOCUS_ERROR_UM)
            return first


def _approach_sites(rig: Rig, autofocus: Autofocus, site_um: tuple[float, float]) -> FirstFocus | str:
    """Or what stands in the way."""
    tried = [Approach(rig, autofocus, Evidence(rig, site_um))]
    if shot := tried[0].rise():
        return FirstFocus(shot, tried[0].evidence.thinner_toward)
    if tried[0].is_blocked or tried[0].evidence.is_upside_down:
        return f"Focus: {_why_not_reached(rig, tried)}"
    stain = find_stain(rig) or Stain([site_um], tried[0].evidence.thinner_toward, is_tinted=False)
    for site_um in stain.sites_um:
        frames_a_place = FRAMES_FOR_FAINT_FILM if site_um == stain.sites_um[-1] else 1
        tried.append(Approach(rig, autofocus, Evidence(rig, site_um, frames_a_place)))
        if shot := tried[-1].rise():
            return FirstFocus(shot, stain.thinner_toward)
        if tried[-1].evidence.is_upside_down:
            break
    if not (stain.is_tinted or any(approach.evidence.has_seen_film for approach in tried)):
        raise RunShort("no film found: the slide shows no stain along its length")
    return f"Focus: {_why_not_reached(rig, tried)}"


def _why_not_reached(rig: Rig, tried: list[Approach]) -> str:
    if any(approach.highest_um > rig.envelope.limit_um - LEAST_STEP_UM for approach in tried):
        raise HardwareError(
            "Focus: the film was not found within the taught Z limit. Teach it again, for a slide this thin."
        )
    if any(approach.evidence.film_faces_us or approach.is_blocked for approach in tried):
        return NEVER_SHARP
    if tried[-1].evidence.is_upside_down:
        return (
            "the film is out of reach: it lies about a slide's thickness away, so the slide is upside down."
        )
    return (
        "the film is out of reach: there is stain, but too little shows to measure how far off it lies. The "
        "slide is upside down, or too thin and pale to approach safely."
    )


def _focus_by_hand(rig: Rig, autofocus: Autofocus, problem: str) -> FirstFocus | None:
    """None if the operator has only put something right, so that the approach is worth another try."""
    if not rig.ask(f"{problem} Put that right, or focus by hand.", stay_in_focus=True):
        raise HardwareError(f"{problem} From a terminal or the console, you can focus by hand.")
    shot = rig.look()
    if not autofocus.standard.shows_cells(shot):
        rig.envelope.forget_film()
        return None
    if (
        not rig.envelope.could_be_a_slide(shot.z_um)
        or shot.z_um < rig.envelope.retracted_um + BY_HAND_ERROR_UM
    ):
        _void_limits(rig, shot.z_um)
        rig.waiter.on_passing_fault(LIMITS_VOID)
    rig.envelope.close_in(shot.z_um + BY_HAND_ERROR_UM)
    best, peak = autofocus.climb_field(shot, BY_HAND_STEP_UM)
    return FirstFocus(best, 1) if peak else None
