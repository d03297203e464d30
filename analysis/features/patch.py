"""The middle of a cell image at one scale and in white light, so that cameras give the same numbers."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from smearscan.analysis.images import Image
from smearscan.analysis.methods.base import MASK_CYTOPLASM, MASK_NUCLEUS

UM_PER_PX = 0.2
WINDOW_UM = 30.0
WHITE = 240  # clear glass, with room above it for noise
SMALLEST_SIDE_PX = 16
CLEAR_GLASS_PERCENTILE = 92


def to_px(length_um: float) -> float:
    return length_um / UM_PER_PX


@dataclass(frozen=True)
class Patch:
    """`rgb` is at UM_PER_PX, and shows the rows and columns `window` of an image of `image_shape`."""

    rgb: Image
    glass: np.ndarray  # the colour of clear glass in the original
    window: tuple[slice, slice]
    image_shape: tuple[int, ...]

    @classmethod
    def of(cls, cell: Image, um_per_px: float) -> "Patch":
        rows, columns = (_middle(side_px, round(WINDOW_UM / um_per_px)) for side_px in cell.shape[:2])
        middle = cell[rows, columns]
        size = [max(SMALLEST_SIDE_PX, round(side * um_per_px / UM_PER_PX)) for side in middle.shape[1::-1]]
        interpolation = cv2.INTER_AREA if um_per_px < UM_PER_PX else cv2.INTER_CUBIC
        scaled = cv2.resize(middle, size, interpolation=interpolation)
        glass = _glass_colour(scaled)
        return cls(cv2.transform(scaled, np.diag(WHITE / glass)), glass, (rows, columns), cell.shape[:2])

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)

    @cached_property
    def smooth(self) -> np.ndarray:
        """Float RGB with the camera's noise blurred away; 1 is clear glass, and no value is 0."""
        return (cv2.GaussianBlur(self.rgb.astype(np.float32), (5, 5), 0.9) + 4) / (WHITE + 4)

    @cached_property
    def density(self) -> np.ndarray:
        """Optical density by channel, in which stains add up."""
        return -np.log(self.smooth)

    def image_mask(self, cell: np.ndarray, nucleus: np.ndarray) -> np.ndarray:
        """Two regions of the patch as one mask of the original image."""
        mask = np.zeros(self.image_shape, np.uint8)
        middle = mask[self.window]
        for region, value in ((cell, MASK_CYTOPLASM), (nucleus, MASK_NUCLEUS)):
            rounded = cv2.GaussianBlur(region.astype(np.uint8) * 255, (3, 3), 0.7)
            middle[cv2.resize(rounded, middle.shape[::-1]) > 127] = value
        return mask


def _middle(side_px: int, wanted_px: int) -> slice:
    margin_px = max(0, (side_px - max(1, wanted_px)) // 2)
    return slice(margin_px, side_px - margin_px)


def _glass_colour(image: Image) -> np.ndarray:
    sample = cv2.blur(image, (3, 3))[::2, ::2].reshape(-1, 3)
    green = sample[:, 1]
    rank = len(green) * CLEAR_GLASS_PERCENTILE // 100
    return np.maximum(sample[green >= np.partition(green, rank)[rank]].mean(axis=0), 1)
