"""A piece of film as the networks see it: at a standard size, and in terms of its own red cells' colour.

Lengths here are standard micrometres, in which the field's median red cell is RED_CELL_UM across. So
neither a wrong pixel size nor a stain's colour can pass for a shape.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smearscan.analysis.images.flat_field import flatten, optical_density
from smearscan.analysis.images.pixels import Image, reduce_image
from smearscan.analysis.locating.circles import on_circles
from smearscan.analysis.locating.tiles import to_edge_px

UM_PER_PX = 0.25
WINDOW_PX = 48
USUAL_RED_CELL = np.array([0.2, 0.5, 0.3], np.float32)  # for a piece that shows none
GLASS_PERCENTILE = 12
RIM_RADII = 0.68  # where a red cell is thickest
LEAST_DENSITY = 0.03


def channel_mix(red_cell: np.ndarray) -> np.ndarray:
    """Five rows that turn RGB density into the networks' channels.

    The first is depth, 1 on a usual red cell's rim. The next two are what differs from red cells in hue, and
    the last two what differs from grey.
    """
    strength = float(np.linalg.norm(red_cell))
    r, g, b = along = red_cell / strength
    bluer = np.array([1, 0, -1]) - (r - b) * along
    x, y, z = bluer = bluer / np.linalg.norm(bluer)
    across = (g * z - b * y, b * x - r * z, r * y - g * x)
    hues = np.array([bluer, across, (0.35, 0, -0.35), (-0.2, 0.4, -0.2)]) * 4 / np.sqrt(strength)
    return np.vstack([along / strength, hues]).astype(np.float32)


@dataclass(frozen=True)
class Patch:
    density: np.ndarray  # rows, columns and RGB; 0 on bare glass
    red_cell: np.ndarray  # the RGB density of a usual red cell's rim
    px_per_image_px: np.ndarray  # along x and y

    @classmethod
    def of(cls, image: Image, standard_um_per_px: float, red_cells_px: np.ndarray) -> Patch:
        """`red_cells_px` has rows of x, y and radius in the image."""
        reduced = reduce_image(image, standard_um_per_px, UM_PER_PX)
        density = optical_density(flatten(reduced, UM_PER_PX))
        sample = density[::5, ::5].reshape(-1, 3)
        glass = sample[sample[:, 1] <= np.percentile(sample[:, 1], 2 * GLASS_PERCENTILE)]
        density = cv2.subtract(density, np.array([*np.median(glass, axis=0), 0], float))
        scale = np.array(reduced.shape[1::-1]) / image.shape[1::-1]
        if not len(red_cells_px):
            return cls(density, USUAL_RED_CELL, scale)
        x, y = ((red_cells_px[:, :2] + 0.5) * scale - 0.5).T
        rims = np.median(on_circles(density, x, y, RIM_RADII * scale[0] * red_cells_px[:, 2]), axis=1)
        return cls(density, np.median(rims, axis=0).clip(LEAST_DENSITY), scale)

    def from_image(self, places_px: np.ndarray) -> np.ndarray:
        return (places_px + 0.5) * self.px_per_image_px - 0.5

    def to_image(self, places_px: np.ndarray) -> np.ndarray:
        return (places_px + 0.5) / self.px_per_image_px - 0.5

    @cached_property
    def depth(self) -> np.ndarray:
        return cv2.transform(self.density, channel_mix(self.red_cell)[:1])

    @cached_property
    def _squares(self) -> np.ndarray:
        before, after = WINDOW_PX // 2 - 1, WINDOW_PX // 2
        padded = cv2.copyMakeBorder(self.density, before, after, before, after, cv2.BORDER_CONSTANT)
        return sliding_window_view(padded, (WINDOW_PX, WINDOW_PX, 3))[:, :, 0]

    def window_middles(self, places_px: np.ndarray) -> np.ndarray:
        """A window has an even side, so its middle lies between pixels."""
        return np.floor(places_px[:, :2]).clip(0, np.array(self.density.shape[1::-1]) - 1) + 0.5

    def windows(self, places_px: np.ndarray, channels: int) -> np.ndarray:
        """Shaped (places, channels, WINDOW_PX, WINDOW_PX). Past the edge it is glass."""
        columns, rows = self.window_middles(places_px).astype(int).T
        pixels = self._squares[rows, columns].reshape(len(rows), -1, 3).transpose(0, 2, 1)
        return (channel_mix(self.red_cell)[:channels] @ pixels).reshape(-1, channels, WINDOW_PX, WINDOW_PX)

    def to_edge_px(self, places_px: np.ndarray) -> np.ndarray:
        return to_edge_px(self.density, places_px[:, :2])
