"""Between a frame's pixels and the slide."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Optics:
    """The camera behind one objective."""

    um_per_px: float
    rotation_deg: float
    mirrored: bool
    width_px: int
    height_px: int

    @cached_property
    def slide_um_per_px(self) -> np.ndarray:
        """The matrix that takes a pixel offset to a slide offset."""
        cos, sin = math.cos(math.radians(self.rotation_deg)), math.sin(math.radians(self.rotation_deg))
        return self.um_per_px * np.array([[cos, -sin], [sin, cos]]) * (1, -1 if self.mirrored else 1)

    @cached_property
    def centre_px(self) -> tuple[float, float]:
        return (self.width_px - 1) / 2, (self.height_px - 1) / 2

    @cached_property
    def field_um(self) -> tuple[float, float]:
        """The sides, along the slide's X and Y, of an upright rectangle that every frame holds."""
        sides_px = np.array([self.width_px, self.height_px])
        mixing = np.abs(self.slide_um_per_px) / self.um_per_px
        upright_px = sides_px if mixing[0, 0] >= mixing[0, 1] else sides_px[::-1]
        along_x, along_y = upright_px * (sides_px / (mixing.T @ upright_px)).min() * self.um_per_px
        return float(along_x), float(along_y)

    def length_along_y_um(self, width_um: float) -> float:
        """What a frame shows of every line along Y in a lane this wide: a turned frame's ends slant alike."""
        per_x, per_y = np.linalg.inv(self.slide_um_per_px).T
        sides_px = np.array([[-0.5], [0.5]]) * (self.width_px, self.height_px)
        with np.errstate(divide="ignore", over="ignore"):
            crossings_um = (sides_px - per_x * width_um / 2) / per_y
        return float(crossings_um.max(axis=0).min() - crossings_um.min(axis=0).max())

    def offset_um(self, x_px: float, y_px: float) -> np.ndarray:
        return self.slide_um_per_px @ np.subtract((x_px, y_px), self.centre_px)

    def pixel_at(self, offset_um: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.slide_um_per_px, offset_um) + self.centre_px

    def margin_um(self, x_px: float, y_px: float) -> float:
        """From a pixel to the frame's nearest edge."""
        return self.um_per_px * min(x_px, y_px, self.width_px - 1 - x_px, self.height_px - 1 - y_px)
