"""Finding where red cells lie in one layer, and how wide the film is there."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from smearscan.analysis.field_quality import IDEAL_LEAST_COVERAGE, IDEAL_MOST_PILED, Zone
from smearscan.instrument.devices.rig import Rig, Shot
from smearscan.instrument.errors import RunShort
from smearscan.instrument.focus.autofocus import Autofocus

STEP_ALONG_UM = 3500
STEP_INSIDE_UM = 2500
FINEST_ALONG_UM = 1800
PLAINLY_WORSE_AMOUNT = 0.15
STEP_ACROSS_UM = 2200
FINEST_ACROSS_UM = 150
WIDEST_Y_UM = (2_500, 22_500)
LONGEST_HOP_UM = 4000  # the surface is still sure enough there to keep the objective clear


@dataclass(frozen=True)
class _Probe:
    x_um: float
    zone: Zone
    is_ideal: bool
    too_thin: bool
    piled: float
    amount: float
    is_glass: bool


def find_monolayer(rig: Rig, autofocus: Autofocus, first: Shot, thinner_toward: int) -> float:
    """Walks along X from a frame in focus, and returns a place well inside the monolayer."""

    def probe(x_um: float) -> _Probe:
        shot = autofocus.look_at(x_um, first.y_um)
        return _judge(autofocus, autofocus.focus_field(shot) or shot)

    probes = [_judge(autofocus, first)]
    while not probes[-1].is_ideal and (x_um := _next_x_um(rig, probes, first.y_um, thinner_toward)):
        probes.append(probe(x_um))
    last = probes[-1]
    if last.is_ideal:
        # The first good field is at the monolayer's rim, or is a lucky one just outside it.
        side = np.sign(last.x_um - probes[0].x_um) or thinner_toward
        further_um = last.x_um + side * STEP_INSIDE_UM
        if rig.motion.can_reach(further_um, first.y_um):
            further = probe(further_um)
            if (
                further.zone is Zone.MONOLAYER
                and not further.too_thin
                and further.piled < 1.5 * IDEAL_MOST_PILED
            ):
                return further_um if len(probes) > 1 else (last.x_um + further_um) / 2
        return last.x_um
    if fair := [probe for probe in probes if probe.zone is Zone.MONOLAYER]:
        return min(fair, key=lambda probe: (probe.too_thin, probe.piled)).x_um
    too_thick = any(probe.zone is Zone.THICK for probe in probes)
    raise RunShort(f"no monolayer found: the film is too {'thick' if too_thick else 'thin'}")


def find_sides_um(
    rig: Rig, autofocus: Autofocus, x_um: float, y_um: float, on_film: Callable[[Shot], None]
) -> tuple[float, float]:
    """Walks out to each side of the film, focusing as it goes, which the first lanes need anyway."""

    def is_film(at_y_um: float) -> bool:
        shot = autofocus.look_at(x_um, at_y_um)
        shot = autofocus.focus_field(shot) or shot
        if shot.quality.zone is not Zone.THIN:
            on_film(shot)
        return shot.quality.zone is not Zone.THIN

    sides_um = []
    for side, widest_um in zip((-1, 1), reachable_y_um(rig), strict=True):
        film_um, beyond_um = y_um, None
        while beyond_um is None and side * (widest_um - film_um) > 1:
            next_um = film_um + side * min(STEP_ACROSS_UM, abs(widest_um - film_um))
            film_um, beyond_um = (next_um, None) if is_film(next_um) else (film_um, next_um)
        while beyond_um and abs(beyond_um - film_um) > max(FINEST_ACROSS_UM, abs(film_um - y_um) / 5):
            middle_um = (film_um + beyond_um) / 2
            film_um, beyond_um = (middle_um, beyond_um) if is_film(middle_um) else (film_um, middle_um)
        sides_um.append(film_um + side * FINEST_ACROSS_UM / 2)
    return sides_um[0], sides_um[1]


def reachable_y_um(rig: Rig) -> tuple[float, float]:
    """The part of a slide's width that film may cover, leaving the stage room to get up to speed."""
    low_mm, high_mm = rig.profile.stage.y_mm
    return max(WIDEST_Y_UM[0], 1000 * low_mm + 1000), min(WIDEST_Y_UM[1], 1000 * high_mm - 1000)


def walk_to(rig: Rig, autofocus: Autofocus, x_um: float, y_um: float) -> Shot | None:
    """Follows the film's height to a place, and returns it in focus. None if there is nothing there."""
    here_um = np.array(rig.motion.position_um[:2])
    hops = int(np.ceil(np.linalg.norm((x_um, y_um) - here_um) / LONGEST_HOP_UM))
    shot = None
    for place_um in np.linspace(here_um, (x_um, y_um), max(hops, 1) + 1)[1:]:
        shot = autofocus.focus_field(autofocus.look_at(*place_um))
    return shot


def _judge(autofocus: Autofocus, shot: Shot) -> _Probe:
    standard, quality = autofocus.standard, shot.quality
    return _Probe(
        shot.x_um,
        quality.zone,
        quality.is_ideal,
        quality.coverage <= IDEAL_LEAST_COVERAGE,
        quality.piled,
        standard.amount(shot),
        standard.is_glass(shot),
    )


def _next_x_um(rig: Rig, probes: list[_Probe], y_um: float, thinner_toward: int) -> float | None:
    ordered = sorted(probes, key=lambda probe: probe.x_um)
    for left, right in pairwise(ordered):
        if left.too_thin != right.too_thin and right.x_um - left.x_um > FINEST_ALONG_UM:
            return (left.x_um + right.x_um) / 2
    wants_thinner = 1 if any(not probe.too_thin for probe in probes) else -1
    ends = [(ordered[-1], 1), (ordered[0], -1)][:: thinner_toward * wants_thinner]
    # Keep to the likely way unless the film is plainly worse at that end.
    if (ends[0][0].amount - ends[1][0].amount) * wants_thinner > PLAINLY_WORSE_AMOUNT:
        ends.reverse()
    for end, side in ends:
        x_um = end.x_um + side * STEP_ALONG_UM
        if not end.is_glass and rig.motion.can_reach(x_um, y_um):
            return x_um
    return None
