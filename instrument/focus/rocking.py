"""Where focus lies, from a few frames taken to either side of a guess. No hardware here.

One frame's blur tells how far off it is, and the difference between the two sides tells which way.
"""

import math

import numpy as np

from smearscan.instrument.devices.envelope import FilmHeight

# Crispness falls as steepness × log(1 + (defocus / this)²). On drawn and on real film, simulated condensers
# of NA 0.35 to 1.0 give a steepness of 0.5 to 1.3.
TOP_WIDTH_UM = 1.5
USUAL_STEEPNESS, STEEPNESS_SPREAD = 1.1, 0.4  # the spread is its logarithm's
DEFOCUS_PER_SMEAR = 0.5  # that blurs as much
FLOOR_SPREAD = 0.2  # of the blur that is left in focus, from slide to slide
FRAME_NOISE = 0.07  # each frame has other red cells
HEIGHT_NOISE_UM = 0.3  # a drive that still rings, over film that slopes
PLACE_NOISE = 0.08  # shared by neighbouring frames
MEMORY = 0.93  # of what has been learnt, at each measurement
WORST_MISFIT = 4.0  # for each frame, in squared errors
GUESS_ERROR_UM = 2.0
MOST_SPREAD_UM = 1.25
LEAST_ERROR_UM, ERROR_SHARE = 0.15, 0.15  # of the distance, as the curve's shape is only roughly known

_FOCUS_UM = np.linspace(-4, 4, 65)
_SPREADS = np.linspace(-2.4, 2.4, 11)  # standard deviations
_STEEPNESSES = USUAL_STEEPNESS * np.exp(STEEPNESS_SPREAD * _SPREADS[:9])
_FIRST_MISFIT = _SPREADS[:, None] ** 2 + _SPREADS[:9] ** 2


class Rocking:
    """Learns this slide's steepness and floor as it measures."""

    def __init__(self) -> None:
        self._learnt_misfit = np.zeros_like(_FIRST_MISFIT)  # by floor and steepness

    def focus_between(self, heights_um: np.ndarray, blurs: np.ndarray, smear_um: float) -> FilmHeight | None:
        """Heights count from the guess, and blurs are losses of crispness. None if no focus explains them."""
        away_um = heights_um - _FOCUS_UM[:, None]
        widths_um2 = TOP_WIDTH_UM**2 + away_um**2 + (DEFOCUS_PER_SMEAR * smear_um) ** 2
        # By steepness, height of focus and frame.
        misses = blurs - _STEEPNESSES[:, None, None] * np.log(widths_um2 / TOP_WIDTH_UM**2)
        slopes_per_um = _STEEPNESSES[:, None, None] * 2 * away_um / widths_um2
        weights = 1 / (FRAME_NOISE**2 + (HEIGHT_NOISE_UM * slopes_per_um) ** 2)
        floors = np.average(misses, axis=2, weights=weights)
        scatter = (weights * (misses - floors[..., None]) ** 2).sum(axis=2)
        floor_variances = PLACE_NOISE**2 + 1 / weights.sum(axis=2)
        # By floor, steepness and height of focus.
        misfit = (floors - FLOOR_SPREAD * _SPREADS[:, None, None]) ** 2 / floor_variances + scatter
        misfit += (_FOCUS_UM / GUESS_ERROR_UM) ** 2
        self._learnt_misfit *= MEMORY
        known = _FIRST_MISFIT + self._learnt_misfit
        per_frame = (misfit + known[..., None]).min() / len(blurs)
        if not per_frame < WORST_MISFIT:
            return None
        # Frames that fit worse than they should are that much less sure.
        misfit /= max(per_frame, 1)
        fits = np.exp((misfit.min() - misfit) / 2) + 1e-30
        chances = (fits * np.exp(-known / 2)[..., None]).sum(axis=(0, 1))
        z_um = float(np.average(_FOCUS_UM, weights=chances))
        spread_um = math.sqrt(np.average((_FOCUS_UM - z_um) ** 2, weights=chances))
        if spread_um > MOST_SPREAD_UM:  # either side would explain it, as when the oil is gone
            return None
        self._learnt_misfit -= 2 * np.log(fits.sum(axis=2))
        self._learnt_misfit -= self._learnt_misfit.min()
        return FilmHeight(z_um, math.hypot(spread_um, LEAST_ERROR_UM, ERROR_SHARE * z_um))
