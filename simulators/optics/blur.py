"""How an objective blurs, and the kernels that do it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from smearscan.simulators.optics.view import View

_OIL_INDEX = 1.515
# A cone of light fills a disc of radius defocus × NA / n, whose standard deviation is half that.
_SPREAD = {"100x": 1.25 / _OIL_INDEX / 2, "10x": 0.25 / 2}
# Beyond the blur of the 100× in focus, which the slide's pictures already have. The 10× looks through oil.
_SOFTNESS_UM = {"100x": 0.0, "10x": 1.4}
_LOST_OIL_UM = 0.8
_BUBBLE_UM = 1.5
_WIDEST_UM = 120.0  # by here a field is blank
_FRINGE = 0.45
_FRINGE_ONSET_UM = 1.0


class Blur(NamedTuple):
    sigma_um: float
    # Cells refract: short of focus their edges gain light and dark fringes, and past it they spread into discs.
    fringe: float


def blur_of(view: View, defocus_um: float) -> Blur:
    variance = (_SPREAD[view.objective] * defocus_um) ** 2 + _SOFTNESS_UM[view.objective] ** 2
    if view.objective == "10x":
        return Blur(min(math.sqrt(variance), _WIDEST_UM), 0.0)
    variance += view.lost_oil * _LOST_OIL_UM**2 + view.bubble * _BUBBLE_UM**2
    strength = defocus_um**2 / (defocus_um**2 + _FRINGE_ONSET_UM**2) / (1 + (defocus_um / 15) ** 2)
    return Blur(min(math.sqrt(variance), _WIDEST_UM), -math.copysign(_FRINGE * strength, defocus_um))


def kernel(blur: Blur, um_per_px: float, already_um2: float, smear_um: float) -> np.ndarray:
    """One axis of the blur, less the variance that resampling has `already` added or will add."""
    # Widened or narrowed so that the fringe changes the look of the blur but hardly its strength.
    full = (blur.sigma_um * math.exp(0.9 * blur.fringe) / um_per_px) ** 2
    variance = max(full - already_um2 / um_per_px**2, 0.0)
    smear_px = abs(smear_um) / um_per_px
    half = reach_px(blur, um_per_px, smear_um)
    omega = 2 * np.pi * np.fft.rfftfreq(2 * half + 1)
    # The lattice's own frequency keeps kernels under a pixel wide exact, and so smooth in defocus.
    squared = 2 - 2 * np.cos(omega)
    response = np.exp(-variance * squared / 2) * (1 + blur.fringe * min(full, 2 * variance) * squared)
    if smear_px > 0.01:
        places = np.linspace(-0.5, 0.5, 2 * math.ceil(smear_px) + 6, endpoint=False)
        places = (places - places.mean()) * smear_px
        response *= (
            np.cos(np.outer(omega, places)).mean(axis=1)
            if smear_px > 2
            else np.exp(-(smear_px**2) * squared / 24)
        )
    taps = np.roll(np.fft.irfft(response, 2 * half + 1), half)
    return ((taps + taps[::-1]) / 2).astype(np.float32)


def reach_px(blur: Blur, um_per_px: float, smear_um: float) -> int:
    sigma_um = blur.sigma_um * math.exp(0.9 * blur.fringe)
    return math.ceil((3.2 * sigma_um + abs(smear_um) / 2) / um_per_px + 0.5)


def blurred(
    image: np.ndarray, blur: Blur, um_per_px: float, already_um2: float, smear_um: tuple[float, float]
) -> np.ndarray:
    across, down = (kernel(blur, um_per_px, already_um2, length) for length in smear_um)
    return cv2.sepFilter2D(image, -1, across, down, borderType=cv2.BORDER_REPLICATE)
