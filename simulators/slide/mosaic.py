"""A photograph of a real film as the whole slide."""

import math
from pathlib import Path

import cv2
import numpy as np

from smearscan.simulators.slide.canvas import CLEAR, Box, Canvas
from smearscan.simulators.spec import MosaicSpec

CORNER_UM = (45_000.0, 5_000.0)


def read_rgb(path: Path) -> np.ndarray:
    try:
        encoded = np.fromfile(path, np.uint8)
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None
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
        """The whole picture, at the nearest scale. Around it is bare glass."""
        level = min(max(round(math.log2(um_per_px / self._um_per_px)), 0), len(self._pyramid) - 1)
        return Canvas(self._pyramid[level], *CORNER_UM, self._um_per_px * 2**level)
