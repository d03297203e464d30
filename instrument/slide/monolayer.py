"""Walking over the film in focus: to where red cells lie in one layer, out to its sides, or to a place."""

import math

import numpy as np

from smearscan.instrument.devices.camera import DarkFrame
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.errors import HardwareError
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.slide.geometry import searchable_y_um
from smearscan.instrument.slide.places import KnownPlaces
from smearscan.instrument.slide.probing import FIELD_SPACING_UM, probe_film
from smearscan.instrument.slide.zones import Monolayer, Probe, choose_monolayer

ASIDE_UM = (0, -450, 450)  # from probe to probe, since one streak may run the length of the walk
STEP_ACROSS_UM = 2900
FINEST_ACROSS_UM = 150
SIDE_THICKNESS = 0.4  # of the monolayer's; the film has ended where it is thinner
LONGEST_HOP_UM = 4000  # the surface is still sure enough there to keep the objective clear


def find_monolayer(
    rig: Rig, autofocus: Autofocus, first: Shot, thinner_toward: int
) -> tuple[Monolayer, Shot]:
    """Walks along X from a frame in focus. Returns the best part of the film, and a frame of it."""
    low_um, high_um = rig.profile.between_clips_um
    fullest: dict[float, Shot | None] = {}
    # A film is longest along its middle, so that is where its zones are widest.
    middle = _toward_middle(rig, autofocus, first)
    y_um = middle.y_um
    side = 1 if y_um < np.mean(searchable_y_um(rig)) else -1

    def probe(x_um: float, shot: Shot | None = None) -> Probe:
        if not (shot or (low_um <= x_um <= high_um and rig.motion.can_reach(x_um, y_um))):
            return Probe(x_um)
        try:
            aside_um = side * ASIDE_UM[len(fullest) % len(ASIDE_UM)]
            found, fullest[x_um] = probe_film(rig, autofocus, x_um, y_um + aside_um, side, shot)
        except HardwareError as fault:
            if not isinstance(fault.__cause__, DarkFrame):
                raise
            autofocus.look_at(first.x_um, first.y_um)  # raises again if it was the lamp, and not a label
            return Probe(x_um)
        return found

    start = probe(first.x_um, middle)
    monolayer = choose_monolayer(start, probe, thinner_toward, rig.profile.thresholds)
    return monolayer, fullest[monolayer.probe.x_um] or first


def _toward_middle(rig: Rig, autofocus: Autofocus, first: Shot) -> Shot:
    middle_um = float(np.mean(searchable_y_um(rig)))
    if abs(first.y_um - middle_um) > STEP_ACROSS_UM / 2:
        for y_um in middle_um + 2 * FIELD_SPACING_UM * np.array(
            [0, 1, -1]
        ):  # the middle itself may be a hole
            if middle := walk_to(rig, autofocus, first.x_um, y_um):
                return middle
    return first


def find_side_um(
    rig: Rig, autofocus: Autofocus, places: KnownPlaces, from_um: tuple[float, float], side: int
) -> float:
    """Walks out along Y to where the film or the oil ends, focusing as it goes, as the lanes need."""
    x_um, film_um = from_um
    centre_um = float(np.mean(searchable_y_um(rig)))

    def is_film(at_y_um: float) -> bool:
        shot = autofocus.focus_field(autofocus.look_at(x_um, at_y_um))
        if shot is None or autofocus.standard.thickness(shot) < SIDE_THICKNESS:
            return False
        places.add_field(shot)
        return True

    widest_um = searchable_y_um(rig)[side > 0]
    beyond_um = None
    while beyond_um is None and side * (widest_um - film_um) > 1:
        next_um = film_um + side * min(STEP_ACROSS_UM, abs(widest_um - film_um))
        # Short of the slide's edge, one bare field may be just a hole or a streak.
        far_from_edge = abs(widest_um - next_um) > STEP_ACROSS_UM
        if is_film(next_um) or (far_from_edge and is_film(next_um := next_um + 2 * side * FIELD_SPACING_UM)):
            film_um = next_um
        else:
            beyond_um = next_um
    while beyond_um and abs(beyond_um - film_um) > max(FINEST_ACROSS_UM, abs(film_um - centre_um) / 5):
        middle_um = (film_um + beyond_um) / 2
        film_um, beyond_um = (middle_um, beyond_um) if is_film(middle_um) else (film_um, middle_um)
    return film_um + side * FINEST_ACROSS_UM / 2


def walk_to(rig: Rig, autofocus: Autofocus, x_um: float, y_um: float) -> Shot | None:
    """Follows the film's height to a place, and returns it in focus. None if there is nothing there."""
    here_um = np.array(rig.motion.position_um[:2])
    hops = math.ceil(np.linalg.norm((x_um, y_um) - here_um) / LONGEST_HOP_UM)
    shot = None
    for place_um in np.linspace(here_um, (x_um, y_um), max(hops, 1) + 1)[1:]:
        shot = autofocus.look_at(*place_um)
        shot = None if autofocus.standard.is_glass(shot) else autofocus.focus_roughly(shot)
    return shot if shot and autofocus.standard.shows_cells(shot) else None
