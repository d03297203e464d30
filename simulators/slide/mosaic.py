"""A photograph of a real film as the whole slide."""

import math
from pathlib import Path

import cv2
import numpy as np

from smearscan.simulators.slide.canvas import CLEAR, Box, Canvas
from smearscan.simulators.spec import MosaicSpec

CORNER_UM = (45_000.0, 5_000.0)
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp"}


def read_rgb(path: Path, flags: int = cv2.IMREAD_COLOR) -> np.ndarray:
    try:
        encoded = np.fromfile(path, np.uint8)
        image = cv2.imdecode(encoded, flags) if encoded.size else None
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise ValueError(f"{path} is not an image that can be read: save it as JPEG, PNG or TIFF")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)


def glass_colour(image: np.ndarray) -> np.ndarray:
    """The colour of the bare glass in a picture of a film."""
    step = max(max(image.shape) // 400, 2)
    pixels = image[::step, ::step].reshape(-1, 3)
    return np.maximum(np.median(pixels[pixels[:, 1] >= np.percentile(pixels[:, 1], 80)], axis=0), 1.0)


class Mosaic:
    def __init__(self, spec: MosaicSpec) -> None:
        image = read_rgb(spec.image)
        height_um, width_um = (size * spec.um_per_px for size in image.shape[:2])
        self.box: Box = (*CORNER_UM, CORNER_UM[0] + width_um, CORNER_UM[1] + height_um)
        self._um_per_px = spec.um_per_px
        levels = np.arange(256)[:, None, None] * CLEAR / glass_colour(image)
        self._pyramid = [cv2.LUT(image, np.clip(levels + 0.5, 0, 255).astype(np.uint8), image)]
        while min(self._pyramid[-1].shape[:2]) >= 4 and len(self._pyramid) < 8:
            half = cv2.resize(self._pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._pyramid.append(half)

    def canvas(self, box: Box, um_per_px: float) -> Canvas:
        """What the picture has of `box`, at the nearest scale. Around it is bare glass."""
        level = min(max(round(math.log2(um_per_px / self._um_per_px)), 0), len(self._pyramid) - 1)
        image, px_um = self._pyramid[level], self._um_per_px * 2**level
        left, top, right, bottom = ((np.array(box) - CORNER_UM * 2) / px_um).astype(int).tolist()
        left, top = max(left - 2, 0), max(top - 2, 0)
        piece = image[top : max(bottom + 2, 0), left : max(right + 2, 0)]
        if not piece.size:
            piece = np.full((2, 2, 3), CLEAR, np.uint8)
        return Canvas(piece, CORNER_UM[0] + left * px_um, CORNER_UM[1] + top * px_um, px_um)
