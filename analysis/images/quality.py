"""What a field shows as a whole: how much film, and how sharply. `sharpness.py` defines the words."""

import math
from functools import cached_property, lru_cache

import cv2
import numpy as np

from smearscan.analysis.images.pixels import Image, reduce_image, window
from smearscan.analysis.images.shading import Shading
from smearscan.analysis.images.sharpness import band_energy, sharpness

WORKING_UM_PER_PX = 0.4
WORKING_SIDE_PX = 320  # the middle of a large field says as much as all of it
FINE_UM_PER_PX = 0.2
CELL_SCALE_UM = 2.4  # a third of a red cell
COARSE_BAND_PX = 0.7
CELL_BAND_PX = 2.0
# Where glass lies among a field's densities: above the bright fringes of a frame near focus, and below the
# cells of all but the thickest film. At low power only the widest gaps are clear.
GLASS_PERCENTILE = 15
LOW_POWER_GLASS_PERCENTILE = 3
LEAST_DENSITY = 0.003  # a sensor's noise alone gives this much


class FieldQuality:
    """Each figure is worked out when it is first asked for."""

    def __init__(self, image: Image, um_per_px: float, shading: Shading) -> None:
        self._image, self._image_um_per_px, self._shading = image, um_per_px, shading
        reduced = reduce_image(image, um_per_px, max(WORKING_UM_PER_PX, um_per_px))
        self._um_per_px = um_per_px * image.shape[1] / reduced.shape[1]
        self._density = _middle(shading.green_density(reduced), WORKING_SIDE_PX)

    @cached_property
    def film_density(self) -> float:
        """The mean over the frame's own glass, so that no lamp or stain colour sways it. Near focus only."""
        smooth = cv2.blur(self._density, (3, 3))[::3, ::3]
        low_power = self._image_um_per_px > WORKING_UM_PER_PX
        glass = np.percentile(smooth, LOW_POWER_GLASS_PERCENTILE if low_power else GLASS_PERCENTILE)
        return max(float(smooth.mean() - glass), LEAST_DENSITY)

    @cached_property
    def contrast(self) -> float:
        shrink = min(self._um_per_px / CELL_SCALE_UM, 1)
        return float(
            cv2.resize(self._density, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA).std()
        )

    @property
    def contrast_over_noise(self) -> float:
        return self.contrast / (self._noise.contrast + 1e-6)

    @property
    def cells_over_noise(self) -> float:
        """The energy at the size of a red cell's rim, as a multiple of what an empty frame has."""
        return math.exp(self._cell_energy - self._noise._cell_energy)

    @property
    def coarse_sharpness(self) -> float:
        """For the frame's contrast, so that fields can be compared."""
        return self._coarse_energy - 2 * math.log(self.contrast + 1e-6)

    @property
    def crispness(self) -> float:
        """Coarse detail over detail three times as large, less the noise. No stain or cell shape sways it."""
        # The blank may be from before the exposure was raised, and a brighter frame has less noise.
        brighter = max(float(self._noise._density.mean() - self._density.mean()), 0)
        detail = math.exp(self._coarse_energy) - math.exp(self._noise._coarse_energy - 2 * brighter)
        return math.log(max(detail, 1e-12)) - self._cell_energy

    @property
    def fine_sharpness(self) -> float:
        """For the amount of film that shows it, so that fields can be compared."""
        return self._fine_energy - math.log(self.film_density)

    @property
    def focus_score(self) -> float:
        """Climbs toward focus from as far away as the film can be seen."""
        return 2 * self._fine_energy + self._coarse_energy + 2 * math.log(self.contrast + 1e-6)

    @property
    def _noise(self) -> FieldQuality:
        return _quality_of_blank(self._shading, self._image_um_per_px)

    @cached_property
    def _cell_energy(self) -> float:
        return band_energy(cv2.pyrDown(self._density), CELL_BAND_PX / 2)

    @cached_property
    def _coarse_energy(self) -> float:
        return band_energy(self._density, COARSE_BAND_PX)

    @cached_property
    def _fine_energy(self) -> float:
        um_per_px = self._image_um_per_px
        middle = _middle(self._image, WORKING_SIDE_PX * self._um_per_px / um_per_px)
        coarser_um_per_px = max(FINE_UM_PER_PX, um_per_px)
        return sharpness(reduce_image(middle, um_per_px, coarser_um_per_px), coarser_um_per_px)


@lru_cache(maxsize=2)
def _quality_of_blank(shading: Shading, um_per_px: float) -> FieldQuality:
    """Against a smoothed copy of itself, since any film that it shows is no noise."""
    smooth = cv2.blur(shading.blank, (round(2 * CELL_SCALE_UM / min(um_per_px, WORKING_UM_PER_PX)),) * 2)
    return FieldQuality(shading.blank, um_per_px, shading if shading.has_flat_field else Shading(smooth))


def _middle(image: np.ndarray, side_px: float) -> np.ndarray:
    return window(image, image.shape[1] / 2, image.shape[0] / 2, side_px)
