"""How much of a cell a picture shows, before its edge or the dark rim of an eyepiece's field."""

import cv2
import numpy as np

from smearscan.analysis.images.pixels import Image
from smearscan.analysis.locating.nuclei import Detection

UNLIT_SHARE = 0.125  # of the brightest film nearby, in every colour: darker than any nucleus
# Over half, by the micrometre that the located centre of a cut cell may be off.
LEAST_SHOWN_SHARE = 0.6
TYPICAL_RADIUS_UM = 6.5  # a corner of a large cell is located as a small one

_STEPS = np.linspace(-1, 1, 24)
_UNIT_DISC = np.array([(x, y) for x in _STEPS for y in _STEPS if np.hypot(x, y) <= 1])


def shows_film(image: Image, x_px: np.ndarray, y_px: np.ndarray) -> np.ndarray:
    """For each of some points near one another, whether it is on the picture and lit."""
    columns, rows = np.rint(x_px).astype(int), np.rint(y_px).astype(int)
    nearest_columns, nearest_rows = columns.clip(0, image.shape[1] - 1), rows.clip(0, image.shape[0] - 1)
    level = image[nearest_rows, nearest_columns].max(axis=-1)
    return (columns == nearest_columns) & (rows == nearest_rows) & (level > UNLIT_SHARE * level.max())


def lit_part(image: Image) -> Image:
    """Without the dark rows and columns around it."""
    level = np.maximum.reduce([image[::4, ::4, colour] for colour in range(3)])  # far faster than `max`
    lit = (level >= UNLIT_SHARE * level.max()).astype(np.uint8)
    left, top, width, height = (4 * px for px in cv2.boundingRect(lit))
    return image[top : top + height, left : left + width]


def shown_share(image: Image, cell: Detection, um_per_px: float) -> float:
    if not cell.cut:
        return 1.0
    x_px, y_px = ((cell.x_px, cell.y_px) + _UNIT_DISC * max(cell.radius_um, TYPICAL_RADIUS_UM) / um_per_px).T
    return float(shows_film(image, x_px, y_px).mean())
