"""Finds the nucleated cells in a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from smearscan.analysis.images import Image
from smearscan.analysis.locating.flat_field import flatten, optical_density, reduce_image


@dataclass(frozen=True)
class Detection:
    """A nucleated cell. The centre and radius are the whole cell's; a cut cell's centre may be off the frame."""

    x_px: float
    y_px: float
    radius_um: float
    cut: bool
    touching: bool
    score: float = 1.0


def locate_cells(image: Image, um_per_px: float) -> list[Detection]:
    density = optical_density(flatten(reduce_image(image, um_per_px, 1.0), 1.0))
    violet = cv2.GaussianBlur(cv2.transform(density, np.array([[0.8, 1.0, -1.0]])), (0, 0), 1.0)
    red_cells = np.percentile(violet[::2, ::2], 85 if violet.size > 1500 else 50)
    nuclear = (violet > max(0.3, 2.0 * red_cells)).astype(np.uint8)
    joined = cv2.morphologyEx(nuclear, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, _, stats, centres = cv2.connectedComponentsWithStats(joined)
    height, width = violet.shape
    found = []
    for area, (x, y) in zip(stats[1:, 4], centres[1:], strict=True):
        if 20 <= area <= 600:
            radius = float(np.sqrt(area / np.pi) + 1)
            cut = bool(min(x, y, width - 1 - x, height - 1 - y) < radius)
            x_px, y_px = (x + 0.5) * image.shape[1] / width - 0.5, (y + 0.5) * image.shape[0] / height - 0.5
            found.append(Detection(float(x_px), float(y_px), radius, cut, False))
    return found
