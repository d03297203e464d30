"""The middle of a cell image at one scale and in white light, so that cameras give the same numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from smearscan.analysis.images.pixels import Image

UM_PER_PX = 0.2
WINDOW_UM = 30.0
WHITE = 240  # clear glass, with room above it for noise
PALE_ABSORBS = 0.35
FAINT_EDGE = 0.04
SMALLEST_SIDE_PX = 16
CLEAR_GLASS_PERCENTILE = 92


def to_px(length_um: float) -> float:
    return length_um / UM_PER_PX


@dataclass(frozen=True, eq=False)
class Patch:
    """`rgb` is at UM_PER_PX, and shows the rows and columns `window` of `image`."""

    rgb: Image
    glass: np.ndarray  # the colour of clear glass in the original
    window: tuple[slice, slice]
    image: Image

    @classmethod
    def of(cls, cell: Image, um_per_px: float) -> Self:
        rows, columns = (_middle(side_px, round(WINDOW_UM / um_per_px)) for side_px in cell.shape[:2])
        middle = cell[rows, columns]
        size = [max(SMALLEST_SIDE_PX, round(side * um_per_px / UM_PER_PX)) for side in middle.shape[1::-1]]
        interpolation = cv2.INTER_AREA if um_per_px < UM_PER_PX else cv2.INTER_CUBIC
        scaled = cv2.resize(middle, size, interpolation=interpolation)
        glass = _glass_colour(scaled)
        return cls(cv2.transform(scaled, np.diag(WHITE / glass)), glass, (rows, columns), cell)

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

    def in_image(self, cell: np.ndarray, nucleus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two regions of the patch as regions of the original image, drawn to its finer edges."""
        whole_cell, whole_nucleus = np.zeros((2, *self.image.shape[:2]), bool)
        absorbed = 1 - self.image[self.window][..., 1] / np.float32(self.glass[1])
        # The cell's edge is sought among pale tones, or a nucleus just inside would draw it in.
        whole_cell[self.window] = _enlarged(cell, np.minimum(absorbed, PALE_ABSORBS))
        whole_nucleus[self.window] = _enlarged(nucleus, absorbed)
        return whole_cell, whole_nucleus


def _enlarged(region: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """A guided filter (He, Sun and Tang 2010): near the outline, the region follows the guide's edges."""
    rounded = cv2.GaussianBlur(region.astype(np.float32), (3, 3), 0.7)
    share = cv2.resize(rounded, guide.shape[::-1])
    side_px = 2 * round(1.5 * len(guide) / len(region)) + 1
    x, y, width, height = cv2.boundingRect((share > 0).view(np.uint8))
    box = np.s_[max(0, y - side_px) : y + height + side_px, max(0, x - side_px) : x + width + side_px]
    enlarged = np.zeros(guide.shape, bool)
    share, guide = share[box], guide[box]

    def mean(plane: np.ndarray) -> np.ndarray:
        return cv2.blur(plane, (side_px, side_px))

    guide_mean, share_mean = mean(guide), mean(share)
    variance = mean(guide * guide) - guide_mean**2
    slope = np.maximum(mean(guide * share) - guide_mean * share_mean, 0) / (variance + FAINT_EDGE**2)
    enlarged[box] = mean(slope) * guide + mean(share_mean - slope * guide_mean) > 0.5
    return enlarged


def _middle(side_px: int, wanted_px: int) -> slice:
    margin_px = max(0, (side_px - max(1, wanted_px)) // 2)
    return slice(margin_px, side_px - margin_px)


def _glass_colour(image: Image) -> np.ndarray:
    sample = cv2.blur(image, (3, 3))[::2, ::2].reshape(-1, 3)
    green = sample[:, 1]
    rank = len(green) * CLEAR_GLASS_PERCENTILE // 100
    return np.maximum(sample[green >= np.partition(green, rank)[rank]].mean(axis=0), 1)
