"""How much a film that is far out of focus differs from place to place, and what that says of its distance.

Each point of the film blurs to a disc as wide as its distance. What is left of the film's unevenness grows
as a power of nearness, whatever the stain or the condenser, so its growth between two heights gives the
distance. A tint does not: a label, or a film on the far side of the glass, tints a frame just as well.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.fft import dctn
from scipy.special import ndtr, stdtrit

from smearscan.analysis.images.pixels import Image

GRID = (16, 12)  # each square is the mean of thousands of pixels, so it resolves 1 part in 10,000
_LUMA = np.array([0.299, 0.587, 0.114])  # which a webcam's JPEG keeps far better than colour
_CYCLES = np.hypot(*np.indices(GRID[::-1]))
_BANDS = (_CYCLES > 0) & (_CYCLES < 5), (_CYCLES >= 5) & (_CYCLES < 9)
_ROWS, _COLUMNS = np.indices(GRID[::-1]).reshape(2, -1)
_POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
_SMOOTH = np.linalg.qr(np.transpose([_ROWS**i * _COLUMNS**j for i, j in _POWERS]))[0]
# A frame's slope, its bend, and two bands of what is left: how many independent values each has in one
# frame, from their scatter in simulation.
_FREEDOM = np.array([2.0, 3.0, 11.0, 20.0])
# The slope and the bend show a faint film first. But the edge of a film or a hole swamps them, and grows
# more slowly than the cells' unevenness. So growth is tested with them and without.
_CHOICES = np.array([[1, 1, 1, 1], [0, 0, 1, 1]])
LEAST_SCATTER = 1.5  # times the root of 1 / freedom: a few places may agree by luck
MOST_FRAMES_TRUSTED = 2  # at one place; frames close together share much of what they see
# Taking off too much noise would make the film seem nearer. So only this much of it is, the less in the bands
# where few values measure it, and never so much that nothing is left of the far frames' energy.
TRUSTED_NOISE = np.array([0.4, 0.5, 0.8, 0.8])
MOST_NOISE_OF_FAR = 0.7
CONTOUR_LEVELS = 24  # about the grey levels from the middle of a frame to its corner
_GROWTHS = np.linspace(0, 8, 321)


def coarse_pattern(image: Image) -> np.ndarray:
    """Freed of its own mean, and so of the lamp's flicker and the camera's wandering gain."""
    strips = [
        cv2.reduce(rows, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F) for rows in np.array_split(image, GRID[1])
    ]
    colours = cv2.resize(cv2.vconcat(strips), GRID, interpolation=cv2.INTER_AREA)
    logged = np.log(colours @ _LUMA + 1)
    return logged - logged.mean()


class ContourFilter:
    """A camera that rounds, compresses or clips draws contours along the light's own falloff.

    They shift with the brightness, and on a simulated webcam have up to 80 times the energy of its noise. So
    whatever is alike wherever the light is equally bright is taken out.
    """

    def __init__(self, light: np.ndarray) -> None:
        levels = np.quantile(light, np.linspace(0, 1, CONTOUR_LEVELS))
        bands = [np.interp(light.ravel(), levels, one) for one in np.eye(CONTOUR_LEVELS)]
        self._contours = np.linalg.qr(np.transpose(bands))[0]

    def __call__(self, patterns: np.ndarray) -> np.ndarray:
        flat = patterns.reshape(len(patterns), -1)
        return (flat - flat @ self._contours @ self._contours.T).reshape(patterns.shape)


def band_energies(differences: np.ndarray) -> np.ndarray:
    """A row for each pattern: the energy of a coefficient in its slope, its bend, and each band."""
    flat = differences.reshape(len(differences), -1)
    smooth = flat @ _SMOOTH
    rough = dctn((flat - smooth @ _SMOOTH.T).reshape(differences.shape), axes=(1, 2), norm="ortho")
    parts = smooth[:, 1:3], smooth[:, 3:], *(rough[:, band] for band in _BANDS)
    return np.column_stack([(part**2).mean(axis=1) for part in parts]) + 1e-14


_WHITE = band_energies(np.eye(_CYCLES.size).reshape(-1, *_CYCLES.shape)).sum(axis=0)


def shared_pattern(places: Sequence[np.ndarray]) -> np.ndarray:
    """The camera's own marks, from the patterns of each of several places."""
    return np.median(np.concatenate(places), axis=0)


def unevenness(places: Sequence[np.ndarray]) -> np.ndarray:
    """For each place, the mean `band_energies` of what its patterns do not share with all the others."""
    shared = shared_pattern(places)
    return np.array([band_energies(patterns - shared).mean(axis=0) for patterns in places])


def noise_energy(repeats: np.ndarray) -> np.ndarray:
    """In each band, from patterns of one place.

    A sensor's noise is white, so the two rough bands are pooled. Flicker can add to the slope and the bend.
    """
    energies = band_energies(repeats - repeats.mean(axis=0)).sum(axis=0) / (len(repeats) - 1)
    white = _WHITE * np.average((energies / _WHITE)[2:], weights=_FREEDOM[2:])
    return np.concatenate([np.maximum(energies, white)[:2], white[2:]])


def growth_bounds(
    far: Sequence[np.ndarray],
    near: Sequence[np.ndarray],
    noises: tuple[np.ndarray, np.ndarray],
    sigmas: float,
) -> tuple[float, float]:
    """The least and the most by which the logarithm of unevenness has grown, between the same places.

    `noises` are those of the far frames and of the near ones, which must be no less.
    """
    far_noise, noise = noises
    far_energy, near_energy = unevenness(far) + (noise - far_noise), unevenness(near)
    frames = min(float(np.mean([len(patterns) for patterns in (*far, *near)])), MOST_FRAMES_TRUSTED)
    places = len(far_energy)
    typical = np.sqrt(np.median(far_energy, axis=0) * np.median(near_energy, axis=0))
    weights = _CHOICES * _FREEDOM * np.maximum(1 - noise / typical, 0.01) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    trusted = np.minimum(TRUSTED_NOISE * noise, MOST_NOISE_OF_FAR * np.median(far_energy, axis=0))
    ratios = np.exp(_GROWTHS)[:, None, None]
    # At the true ratio both sides hold the same signal and the same noise, so the scores' mean is 0.
    scores = np.log((near_energy + (ratios - 1) * trusted) / (ratios * far_energy)) @ weights.T
    scatter = np.maximum(
        scores.std(axis=1, ddof=1), LEAST_SCATTER * np.sqrt(weights**2 @ (1 / _FREEDOM / frames))
    )
    # The scatter of a few places is itself in doubt, so Student's t takes the place of the normal deviate.
    mean, margin = (
        scores.mean(axis=1),
        stdtrit(places - 1, ndtr(sigmas)) * scatter / math.sqrt(places - 1),
    )
    return _last_while(mean > margin), _last_while(mean > -margin)


def _last_while(holds: np.ndarray) -> float:
    """The largest growth up to which it holds without a break, for either choice of bands."""
    return float(_GROWTHS[max(np.cumprod(holds, axis=0).sum(axis=0).max() - 1, 0)])
