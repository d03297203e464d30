"""Images in memory and on disk.

An image is uint8 RGB of shape (height, width, 3). In pixel coordinates x runs right and y runs down,
with (0, 0) at the centre of the top left pixel.
"""

from pathlib import Path

import cv2
import numpy as np

from smearscan.analysis.errors import InputError

Image = np.ndarray

CELL_WINDOW_UM = 25.6


def read_image(path: Path) -> Image:
    # OpenCV's own file functions cannot open accented paths on Windows.
    try:
        encoded = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if encoded.size else None
    if image is None:
        raise InputError(f"{path}: not a readable image. Save it again as PNG, JPEG, BMP or TIFF.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def encode_image(image: Image, suffix: str) -> bytes:
    """The bytes of a `.png` or `.jpg` file, for an RGB image or a one-channel mask."""
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, stored)[1].tobytes()


def crop_cell(image: Image, x_px: float, y_px: float, um_per_px: float) -> Image:
    """The standard window around a cell, at the image's own scale. The rim is repeated past the edge."""
    side_px = round(CELL_WINDOW_UM / um_per_px)
    return cv2.getRectSubPix(
        image, (side_px, side_px), (round(x_px) + (side_px - 1) % 2 / 2, round(y_px) + (side_px - 1) % 2 / 2)
    )
