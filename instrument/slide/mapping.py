"""Telling a near film from a far one by mapping a piece of it from two heights.

It takes half a minute or more, but holes and edges, which spoil the quick test, only make it surer.
"""

from collections.abc import Callable

import numpy as np

from smearscan.analysis.images import blur_discs
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.slide.rows import Place, moved_in

SIDE = 10  # places
PITCH_UM = 170  # about the least radius of a blur, under a narrow condenser
NEAR_UM = (600, 400, 250)  # from the blind limit; the thinnest slide's film lies at about 650
FAR_OF_UPSIDE_DOWN = (0.9, 1.2)
# In the logarithm of the odds. Simulated upside-down slides give from about 0 down to -200.
SURE = 20.0


def log_odds_of_near(rig: Rig, middle_um: Place, pattern_at: Callable[[Place, float], np.ndarray]) -> float:
    """That the film faces the objective, against its lying as far off as an upside-down slide's."""
    envelope, optics = rig.envelope, rig.optics
    places_um = _grid_um(rig, middle_um)
    if len(places_um) < SIDE**2 / 2:
        return 0.0
    far = [pattern_at(place_um, envelope.far_um) for place_um in places_um]
    near = [pattern_at(place_um, envelope.blind_limit_um) for place_um in places_um[::-1]][::-1]
    cell_px = np.divide((optics.width_px, optics.height_px), far[0].shape[::-1])
    near_slopes, far_slopes = [
        np.array([*map(blur_discs.slope_of, each)]) / cell_px @ optics.slide_um_per_px.T
        for each in (near, far)
    ]
    maps = blur_discs.TwoMaps(
        np.array(places_um),
        near_slopes,
        far_slopes,
        lever_um=envelope.blind_limit_um - envelope.far_um,
        frame_um=optics.height_px * optics.um_per_px,
    )
    as_far = max(maps.fit(share * rig.profile.thresholds.upside_down_um) for share in FAR_OF_UPSIDE_DOWN)
    log_odds = -np.inf
    for distance_um in NEAR_UM:
        if (log_odds := max(log_odds, maps.fit(distance_um) - as_far)) > SURE:
            break
    rig.diary.note("map", x_mm=middle_um[0] / 1000, y_mm=middle_um[1] / 1000, log_odds=log_odds)
    return log_odds


def _grid_um(rig: Rig, middle_um: Place) -> list[Place]:
    """There and back in rows."""
    steps_um = PITCH_UM * (np.arange(SIDE) - (SIDE - 1) / 2)
    x_um, y_um = moved_in(rig, middle_um, np.full(2, steps_um[-1] + 1))
    places_um = [
        (float(x_um + dx_um), float(y_um + dy_um))
        for row, dy_um in enumerate(steps_um)
        for dx_um in steps_um[:: 1 if row % 2 else -1]
    ]
    return [place_um for place_um in places_um if rig.motion.can_reach(*place_um)]
