"""How near a picture is to focus. The project has three words for it.

Contrast   The spread of optical density at the scale of cells. It outlasts tens of µm of defocus.
Sharpness  The logarithm of the energy in a band of optical density, so that a lamp's flicker does not move
           it. Fine sharpness (0.1 to 0.2 µm) peaks at focus, and any smear wipes it out. Coarse sharpness
           (about 0.5 µm) tells micrometres of defocus, even in a moving frame.
Blur       How far a frame's fine or coarse sharpness lies below that of frames in focus on the same slide.
"""

import math

import cv2
import numpy as np

from smearscan.analysis.images.pixels import Image

# On real film, red cells act as lenses: bands coarser than this peak well to one side of focus.
FINE_BAND_UM = 0.11
_LOG = np.log(np.arange(256, dtype=np.float32) + 8)


def band_energy(density: np.ndarray, scale_px: float) -> float:
    band = cv2.GaussianBlur(density, (0, 0), scale_px) - cv2.GaussianBlur(density, (0, 0), 1.6 * scale_px)
    return math.log(cv2.norm(band, cv2.NORM_L2SQR) / band.size + 1e-12)


def sharpness(image: Image, um_per_px: float) -> float:
    """Fine sharpness. Only pictures of the same thing can be compared."""
    return band_energy(_log_green(image), _fine_band_px(um_per_px))


def sharpness_bands(image: Image, um_per_px: float) -> tuple[float, float, float]:
    """Fine sharpness, between the next finer band and the next coarser."""
    green, scale_px = _log_green(image), _fine_band_px(um_per_px)
    finer, fine, coarser = (band_energy(green, scale_px * step) for step in (1 / 1.7, 1, 1.7))
    return finer, fine, coarser


def _log_green(image: Image) -> np.ndarray:
    return cv2.LUT(cv2.extractChannel(image, 1), _LOG)


def _fine_band_px(um_per_px: float) -> float:
    return max(FINE_BAND_UM / um_per_px, 0.6)
