"""How far the picture has moved between two frames."""

import cv2
import numpy as np

from smearscan.analysis.images.pixels import Image, reduce_image
from smearscan.analysis.images.shading import Shading

WORKING_SIDE_PX = 192  # the shorter one
MOST_SHIFT = 0.6  # of each side
LEAST_LIKENESS = 0.6


class Pattern:
    """A frame's film, without the vignetting and dust that would match themselves."""

    def __init__(self, image: Image, shading: Shading) -> None:
        reduced = reduce_image(image, 1, max(min(image.shape[:2]) / WORKING_SIDE_PX, 1))
        self._detail = band_pass(shading.green_density(reduced), 1, 8)
        self._shrink = np.divide(image.shape[1::-1], reduced.shape[1::-1])

    def shift_px(self, later: Pattern) -> np.ndarray | None:
        """In the camera's pixels. None if the two do not show the same film."""
        height, width = self._detail.shape
        rows, columns = round(MOST_SHIFT * height), round(MOST_SHIFT * width)

        def padded(detail: np.ndarray) -> np.ndarray:
            return cv2.copyMakeBorder(detail, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=(0,))

        def energy_in_overlap(detail: np.ndarray) -> np.ndarray:
            sums = cv2.integral(padded(detail**2), sdepth=cv2.CV_64F)
            return (
                sums[height:, width:]
                - sums[:-height, width:]
                - sums[height:, :-width]
                + sums[:-height, :-width]
            )

        energy = energy_in_overlap(later._detail) * energy_in_overlap(self._detail)[::-1, ::-1]
        likeness = cv2.matchTemplate(padded(later._detail), self._detail, cv2.TM_CCORR) / np.sqrt(
            energy + 1e-12
        )
        # A small overlap matches by chance more easily.
        overlap = np.outer(
            *(1 - np.abs(np.arange(-n, n + 1)) / side for n, side in ((rows, height), (columns, width)))
        )
        peak_px = find_peak(np.where(overlap > 0.3, likeness, 0), LEAST_LIKENESS)
        return None if peak_px is None else (peak_px - (columns, rows)) * self._shrink


def band_pass(density: np.ndarray, finest_px: float, coarsest_px: float) -> np.ndarray:
    return cv2.GaussianBlur(density, (0, 0), finest_px) - cv2.GaussianBlur(density, (0, 0), coarsest_px)


def find_peak(likeness: np.ndarray, least: float) -> np.ndarray | None:
    """Its x and y, to a fraction of a pixel."""
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    if best < least or not (0 < x < likeness.shape[1] - 1 and 0 < y < likeness.shape[0] - 1):
        return None
    before, after = likeness[[y, y - 1], [x - 1, x]], likeness[[y, y + 1], [x + 1, x]]
    return (x, y) + (after - before) / (2 * (2 * best - before - after) + 1e-12)
