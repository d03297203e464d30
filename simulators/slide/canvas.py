"""A piece of the slide as a picture."""

from typing import NamedTuple

import numpy as np

# Bare glass. It is below 255 so that the bright fringes of a defocused cell have room.
CLEAR = 230

Box = tuple[float, float, float, float]  # left, top, right, bottom, in µm


class Canvas(NamedTuple):
    image: np.ndarray  # RGB transmittance, 8-bit
    left_um: float  # the outer corner of the first pixel
    top_um: float
    um_per_px: float


def grown(box: Box, margin_um: float) -> Box:
    return box[0] - margin_um, box[1] - margin_um, box[2] + margin_um, box[3] + margin_um
