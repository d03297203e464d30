"""Rows of places around a site, and their frames from far off, where a moving frame does as well."""

import numpy as np

from smearscan.analysis.images.pixels import Image
from smearscan.instrument.devices.rig import Rig

Place = tuple[float, float]

PLACES_IN_A_ROW = 8
# Places closer than a hole is wide all see the same hole, and so count as one.
SPACING_UM = 600
ALONG, ACROSS = np.array([0.2, 0.98]), np.array([0.98, -0.2])  # streaks run along X
ROW_OFFSETS = (0, 1.2, -1.2, -2.4, 2.4, 3.6)  # in spacings
ROWS_REACH = np.array([1.9, 3.7])  # of the first three, in spacings along X and Y
MOST_SMEAR_UM = 8  # a third of the finest pattern that is measured
LATE = 1.25  # a stage that takes this much longer than its profile says was not where the frames assume


def rows_around(rig: Rig, site_um: Place) -> list[list[Place]]:
    """They keep in from the ends of travel. On a stage with little of it they lie closer."""
    steps = np.arange(PLACES_IN_A_ROW) - (PLACES_IN_A_ROW - 1) / 2
    spacing_um: float = SPACING_UM
    for _ in range(8):
        middle_um = moved_in(rig, site_um, spacing_um * ROWS_REACH)
        rows = [
            [(x_um, y_um) for x_um, y_um in (middle_um + spacing_um * offsets).tolist()]
            for offsets in (row * ACROSS + np.outer(steps, ALONG) for row in ROW_OFFSETS)
        ]
        if len(in_reach := [row for row in rows if all(rig.motion.can_reach(*at) for at in row)]) >= 2:
            return in_reach
        spacing_um /= 2
    return [[site_um] * PLACES_IN_A_ROW]


def moved_in(rig: Rig, site_um: Place, reach_um: np.ndarray) -> np.ndarray:
    corners_um = site_um + np.outer((-1, 1), reach_um)
    return site_um + ([rig.motion.nearest_reachable_um(*at) for at in corners_um] - corners_um).sum(axis=0)


class RowCamera:
    """Always goes the same way along a row, as a rolling shutter stretches each way differently."""

    def __init__(self, rig: Rig, may_glide: bool) -> None:
        self._rig = rig
        smear_um = rig.camera.exposure_ms * rig.profile.stage.speed_mm_s
        self.glides = may_glide and rig.snaps_promptly and smear_um <= MOST_SMEAR_UM

    def frames_in_passing(self, row: list[Place], z_um: float) -> list[list[Image]] | None:
        """Those of each place. None, now and from now on, if the stage outruns the camera or lags."""
        if not self.glides:
            return None
        rig, clock = self._rig, self._rig.clock
        frames = [rig.look(*row[0], z_um, settled=False).image]
        began_s = clock.now_s()
        rig.motion.start_move(*row[-1])
        due_s = clock.now_s() + rig.motion.seconds_until_still - rig.calibration.xy_settle_ms / 1000
        # Frames of a stage that has arrived early would pass one place off as several that agree.
        while clock.now_s() < due_s and rig.motion.stage_is_busy():
            frames.append(rig.frame_now())
        rig.motion.wait_for_travel()
        is_late = clock.now_s() - began_s > LATE * (due_s - began_s) + rig.still_frame_s
        self.glides = len(frames) >= len(row) and not is_late
        if not self.glides:
            return None
        return [[frames[index] for index in part] for part in np.array_split(range(len(frames)), len(row))]
