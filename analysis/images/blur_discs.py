"""A film's distance, from how its far picture at one height follows from that at another.

Each point blurs to a disc, so two maps of one piece of film differ only by the sizes of two discs, whatever
lies there: cells, holes or an edge. The sizes are in the ratio of the distances, whatever the condenser.
The maps are of the slope of the light across each frame, which neither flicker nor the oil changes.
"""

import math

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import j0, j1, jv
from threadpoolctl import threadpool_limits

WINDOW = 0.3  # of a frame's height: the standard deviation of the weights with which its slope is taken
WINDOW_SHOWS_AS = 0.24  # since the frame cuts those weights off
_PER_UM = np.linspace(2e-5, 0.07, 700)  # radians; finer than this is lost in the window
# What is fitted. By their logarithms: a blur's radius over its distance, for a condenser of NA 0.2 to 1.2;
# the size of holes and the like, in µm; the cells' own unevenness beside theirs; and the noise beside both.
# Last, how soft the disc is. A lamp that only fades toward the rim would otherwise make a far film seem near.
_BOUNDS = [*np.log([(0.13, 1.3), (10, 2000), (1e-6, 1), (1e-4, 1)]), (0, 1)]
_STARTS = [
    [np.array([*np.log((spread, 200, 0.003, 0.02)), softness]) for spread in np.geomspace(0.15, 1.2, count)]
    for softness, count in ((0.0, 22), (0.9, 7))
]
# Before its first calibration, the camera may lie any way round.
_TURNS = np.array([[[1, 0], [0, 1]], [[1, 0], [0, -1]], [[0, 1], [1, 0]], [[0, 1], [-1, 0]]])
_FIRST_STEPS = np.vstack([np.diag([0.06, -1.0, 2.0, -1.0, 0.08]), np.zeros(5)])


def slope_of(pattern: np.ndarray) -> np.ndarray:
    """Across and down a coarse pattern, for each of its cells."""
    down, across = np.indices(pattern.shape) - (np.array(pattern.shape)[:, None, None] - 1) / 2
    weights = np.exp(-(across**2 + down**2) / (2 * (WINDOW * len(pattern)) ** 2))
    return np.array([(weights * axis * pattern).sum() / (weights * axis**2).sum() for axis in (across, down)])


class TwoMaps:
    """Slopes along X and Y at the same places, from near and from `lever_um` further back.

    The film is taken as a Gaussian process, and its features' size, the condenser and the noise are fitted.
    """

    def __init__(
        self, places_um: np.ndarray, near: np.ndarray, far: np.ndarray, lever_um: float, frame_um: float
    ) -> None:
        self._lever_um = lever_um
        self._slopes = np.column_stack(
            [
                np.concatenate([((each - each.mean(axis=0)) @ turn).T.ravel() for each in (near, far)])
                for turn in _TURNS
            ]
        )
        dx_um, dy_um = np.moveaxis(places_um[:, None] - places_um, 2, 0)
        apart_um, self._pairs = np.unique(np.hypot(dx_um, dy_um).round(3), return_inverse=True)
        self._bessels = j0(np.outer(apart_um, _PER_UM)), jv(2, np.outer(apart_um, _PER_UM))
        self._cos, self._sin = np.cos(2 * np.arctan2(dy_um, dx_um)), np.sin(2 * np.arctan2(dy_um, dx_um))
        self._offsets = np.kron(np.eye(4), np.ones((len(places_um),) * 2))  # the light has a slope of its own
        self._window = _PER_UM**3 * np.exp(-((WINDOW_SHOWS_AS * frame_um * _PER_UM) ** 2))

    def fit(self, distance_um: float) -> float:
        """The logarithm of the likelihood of the best film that lies so far from the near map."""
        with threadpool_limits(1):  # on small matrices, threads mostly wait for each other
            return -min(self._least_misfit(starts, distance_um) for starts in _STARTS)

    def _least_misfit(self, starts: list[np.ndarray], distance_um: float) -> float:
        start = min(starts, key=lambda values: self._misfit(values, distance_um))
        options = {"xatol": 1.0, "fatol": 0.5, "initial_simplex": start + _FIRST_STEPS}
        return float(
            minimize(self._misfit, start, (distance_um,), "Nelder-Mead", bounds=_BOUNDS, options=options).fun
        )

    def _misfit(self, values: np.ndarray, distance_um: float) -> float:
        (spread, hole_um, cells, noise), softness = np.exp(values[:-1]), values[-1]
        film = self._window * ((1 + (hole_um * _PER_UM) ** 2) ** -1.5 + cells)  # holes have sharp edges
        near, far = (_disc(spread * um, softness) for um in (distance_um, distance_um + self._lever_um))
        between = self._covariance(film * near * far)
        matrix = np.block(
            [[self._covariance(film * near**2), between], [between, self._covariance(film * far**2)]]
        )
        matrix = matrix / matrix[0, 0] + self._offsets
        matrix[np.diag_indices_from(matrix)] += noise
        factor = cho_factor(matrix, lower=True, overwrite_a=True, check_finite=False)
        variance = (self._slopes * cho_solve(factor, self._slopes, check_finite=False)).sum(axis=0).min()
        return len(matrix) / 2 * math.log(variance) + float(np.log(np.diag(factor[0])).sum())

    def _covariance(self, spectrum: np.ndarray) -> np.ndarray:
        even, twofold = ((bessel @ spectrum)[self._pairs] for bessel in self._bessels)
        along, mixed = twofold * self._cos, -twofold * self._sin
        return np.block([[even - along, mixed], [mixed, even + along]])


def _disc(radius_um: float, softness: float) -> np.ndarray:
    """From an even disc at 0 to a Gaussian of the same variance at 1."""
    hard = np.maximum(math.sqrt(1 - softness) * radius_um * _PER_UM, 1e-9)
    return 2 * j1(hard) / hard * np.exp(-softness * (radius_um * _PER_UM) ** 2 / 8)
