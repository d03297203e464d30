"""A frame, where it was taken, and what it shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smearscan.analysis.images.pixels import Image, window
from smearscan.analysis.images.quality import FieldQuality
from smearscan.analysis.images.shading import Shading
from smearscan.analysis.images.sharpness import sharpness, sharpness_bands
from smearscan.analysis.locating.film import Film, locate_film
from smearscan.analysis.locating.nuclei import LEAST_SCORE, Detection, locate_cells
from smearscan.instrument.devices.optics import Optics

MIDDLE_SIDE_UM = 64  # about 25 red cells


@dataclass(frozen=True, eq=False)
class Shot:
    image: Image
    t_s: float
    x_um: float
    y_um: float
    z_um: float
    optics: Optics
    shading: Shading
    least_score: float = LEAST_SCORE

    @cached_property
    def quality(self) -> FieldQuality:
        return FieldQuality(self.image, self.optics.um_per_px, self.shading)

    @cached_property
    def cells(self) -> list[Detection]:
        return locate_cells(self.image, self.optics.um_per_px, self.least_score)

    @cached_property
    def film(self) -> Film:
        """Its red cells and platelets."""
        return locate_film(self.image, self.optics.um_per_px, cells=())

    def sharpness_bands_at(self, x_px: float, y_px: float, side_um: float) -> tuple[float, float, float]:
        """Of a square of the frame. Only frames of the same thing can be compared."""
        um_per_px = self.optics.um_per_px
        return sharpness_bands(window(self.image, x_px, y_px, side_um / um_per_px), um_per_px)

    @property
    def middle_sharpness(self) -> float:
        um_per_px = self.optics.um_per_px
        return sharpness(window(self.image, *self.optics.centre_px, MIDDLE_SIDE_UM / um_per_px), um_per_px)

    def place_um(self, x_px: float, y_px: float) -> np.ndarray:
        return (self.x_um, self.y_um) + self.optics.offset_um(x_px, y_px)
