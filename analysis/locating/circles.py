"""Samples an image around many points at once."""

import numpy as np

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)


def on_circles(image: np.ndarray, x_px: np.ndarray, y_px: np.ndarray, radius_px: np.ndarray) -> np.ndarray:
    """A row of 16 pixels for each circle. Points off the image take the nearest pixel."""
    columns = (x_px[:, None] + np.outer(radius_px, np.cos(_ANGLES))).round().astype(int)
    rows = (y_px[:, None] + np.outer(radius_px, np.sin(_ANGLES))).round().astype(int)
    return image[rows.clip(0, image.shape[0] - 1), columns.clip(0, image.shape[1] - 1)]
