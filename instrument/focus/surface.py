"""Where the film lies in Z, predicted from the places already focused.

A Gaussian process: a tilted plane, waves at three lengths, and drift. It also says how sure it is, which
decides where focusing can be skipped and how near the objective may come.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from smearscan.analysis.record.events import FocusMeasured
from smearscan.instrument.devices.envelope import FilmHeight

# One standard deviation of each, a little above what the reference slide has.
TILT_UM_PER_MM = 5.0
WAVES = ((1.3, 2.0), (0.35, 0.7), (0.04, 0.15))  # height in µm, length in mm
DRIFT_UM_PER_MIN = 0.3
SLIP = 0.02  # of each lift, which a friction drive loses
RED_CELL_OFFSET_UM = 0.3  # they act as lenses, so a field is sharpest to one side of a leukocyte's focus
IN_PASSING_OFFSET_UM = 0.6  # and more so by the coarse detail that is left in a moving frame
NEAREST_POINTS = 24
NEAREST_IN_PASSING = 20  # counted apart, as they are many
NEAREST_ANCHORS = 14
ANCHOR_SPACING_MM = 1.2
_SLOPES = (TILT_UM_PER_MM, TILT_UM_PER_MM, DRIFT_UM_PER_MIN, SLIP, RED_CELL_OFFSET_UM, IN_PASSING_OFFSET_UM)


class FocusSurface:
    def __init__(self, lifted_um: Callable[[], float] = lambda: 0.0) -> None:
        """`lifted_um` gives how far Z has been driven toward the slide in all."""
        self._lifted_um = lifted_um
        self._sites = np.empty((0, 6))  # x mm, y mm, minutes, µm lifted, on a field, in passing
        self._heights_um = np.empty(0)
        self._errors_um = np.empty(0)
        self._anchors: list[int] = []  # points far apart, which keep the tilt known
        self._predictions: dict[tuple[int, ...], FilmHeight] = {}

    def __len__(self) -> int:
        return len(self._sites)

    def add(self, point: FocusMeasured) -> None:
        kind = not point.on_cell, point.in_passing
        site = np.array([point.x_um / 1000, point.y_um / 1000, point.t_s / 60, point.lifted_um, *kind])
        if (np.hypot(*(self._sites[self._anchors, :2] - site[:2]).T) > ANCHOR_SPACING_MM).all():
            self._anchors.append(len(self._sites))
        self._sites = np.vstack([self._sites, site])
        self._heights_um = np.append(self._heights_um + point.shift_um, point.z_um)
        self._errors_um = np.append(self._errors_um, point.error_um)
        self._predictions.clear()

    def predict(self, x_um: float, y_um: float, in_passing: bool = False) -> FilmHeight:
        """Where a leukocyte would be in focus, or a glide's frames be sharpest."""
        lifted_um = self._lifted_um()
        key = round(x_um / 4), round(y_um / 4), round(lifted_um / 4), in_passing
        if key not in self._predictions:
            site = np.array([x_um / 1000, y_um / 1000, self._sites[-1, 2], lifted_um, in_passing, in_passing])
            self._predictions[key] = self._predict(site)
        return self._predictions[key]

    def _predict(self, site: np.ndarray) -> FilmHeight:
        distance_mm = np.hypot(*(self._sites[:, :2] - site[:2]).T)
        anchors = np.array(self._anchors)
        # A fixed number of points, so that a long count costs no more per cell.
        nearest = np.argsort(distance_mm)
        in_passing = self._sites[nearest, 5] > 0
        chosen = np.union1d(
            np.append(nearest[~in_passing][:NEAREST_POINTS], nearest[in_passing][:NEAREST_IN_PASSING]),
            [*anchors[np.argsort(distance_mm[anchors])[:NEAREST_ANCHORS]], len(self) - 1],
        )
        sites = np.vstack([self._sites[chosen], site]) - site
        squared_mm = cdist(sites[:, :2], sites[:, :2], "sqeuclidean")
        slopes = sites * _SLOPES
        kernel = 200.0**2 + slopes @ slopes.T
        for height_um, length_mm in WAVES:
            kernel += height_um**2 * np.exp(squared_mm / (-2 * length_mm**2))
        weights = np.linalg.solve(kernel[:-1, :-1] + np.diag(self._errors_um[chosen] ** 2), kernel[-1, :-1])
        heights_um = self._heights_um[chosen]
        level_um = heights_um.mean()
        variance = kernel[-1, -1] - weights @ kernel[-1, :-1]
        return FilmHeight(float(level_um + weights @ (heights_um - level_um)), math.sqrt(max(variance, 0)))
