"""Images in memory: cutting and shrinking them.

An image is uint8 RGB of shape (height, width, 3). In pixel coordinates x runs right and y runs down,
with (0, 0) at the centre of the top left pixel.
"""

import cv2
import numpy as np

type Image = np.ndarray

CELL_WINDOW_UM = 25.6


def reduce_image(image: Image, um_per_px: float, to_um_per_px: float) -> Image:
    """The whole image at about the given scale: each side is rounded to whole pixels."""
    height, width = image.shape[:2]
    shrink = to_um_per_px / um_per_px
    size = (max(1, round(width / shrink)), max(1, round(height / shrink)))
    if size == (width, height):
        return image
    # Sixteen samples a pixel are as good as the mean of all, at a tenth of the time.
    if shrink > 2:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def window(image: Image, x_px: float, y_px: float, side_px: float) -> Image:
    """The square about a point, cut where the image ends."""
    left, top = max(round(x_px - side_px / 2), 0), max(round(y_px - side_px / 2), 0)
    return image[
        top : max(round(y_px + side_px / 2), top + 1), left : max(round(x_px + side_px / 2), left + 1)
    ]


def glass_colour(image: Image) -> np.ndarray:
    """The RGB of bare glass: the brightest twelfth of the image."""
    pixels = cv2.resize(image, (28, 28), interpolation=cv2.INTER_AREA).astype(np.float32).reshape(-1, 3)
    return np.maximum(pixels[np.argsort(pixels.sum(1))[-64:]].mean(0), 1)


def square_on_glass(image: Image, left_px: int, top_px: int, side_px: int) -> Image:
    """A copy of a square of the image. What lies past the image's edge is the plain colour of glass."""
    shown = image[max(top_px, 0) : max(top_px + side_px, 0), max(left_px, 0) : max(left_px + side_px, 0)]
    if shown.shape[:2] == (side_px, side_px):
        return shown.copy()
    # A cut cell can fill what shows of the square, so glass is sought further out.
    around = window(image, left_px + side_px / 2, top_px + side_px / 2, 2 * side_px)
    square = np.full((side_px, side_px, 3), glass_colour(around if around.size else image).round(), np.uint8)
    above, before = max(-top_px, 0), max(-left_px, 0)
    square[above : above + shown.shape[0], before : before + shown.shape[1]] = shown
    return square


def crop_cell(image: Image, x_px: float, y_px: float, um_per_px: float) -> Image:
    """The standard window around a cell, at the image's own scale. Past the edge it is plain glass."""
    side_px = round(CELL_WINDOW_UM / um_per_px)
    return square_on_glass(image, round(x_px) - (side_px - 1) // 2, round(y_px) - (side_px - 1) // 2, side_px)
