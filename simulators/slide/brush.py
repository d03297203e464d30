"""Shapes and textures for drawing a cell, on a square of 0.1 µm pixels with the cell at its centre."""

import math
from functools import cache

import cv2
import numpy as np

UM_PER_PX = 0.1

Colour = tuple[float, float, float]  # the share of red, green and blue light that passes

_TEXTURE_PX = 640
_FIXED_POINT_BITS = 4


@cache
def _texture(size_um: float) -> np.ndarray:
    noise = np.random.default_rng(round(size_um * 1000)).standard_normal((_TEXTURE_PX,) * 2, dtype=np.float32)
    sigma_px = size_um / UM_PER_PX
    noise = cv2.GaussianBlur(noise, (0, 0), sigma_px) - 0.7 * cv2.GaussianBlur(noise, (0, 0), 2.5 * sigma_px)
    return noise / noise.std()


class Brush:
    """Paints absorbance. Masks run from 0 to 1, and points are in µm from the centre."""

    def __init__(self, rng: np.random.Generator, reach_um: float) -> None:
        self.rng = rng
        self.size = 16 * math.ceil(reach_um / UM_PER_PX / 8)
        self._planes = np.zeros((3, self.size, self.size), np.float32)

    def absorbance(self) -> np.ndarray:
        return cv2.merge(list(self._planes))

    def cover(self, mask: np.ndarray, colour: Colour, depth: np.ndarray | float = 1.0) -> None:
        """Hides what lies beneath. The colour varies a little from cell to cell."""
        self._planes *= 1 - mask
        self.tint(mask * depth, colour)

    def tint(self, amount: np.ndarray, colour: Colour) -> None:
        absorbance = -np.log(colour) * self.rng.normal(1, 0.08) * self.rng.normal(1, 0.035, 3)
        self._planes += absorbance.astype(np.float32)[:, None, None] * amount

    def fade(self, amount: np.ndarray) -> None:
        self._planes *= 1 - amount

    def grain(self, size_um: float) -> np.ndarray:
        """Noise of unit variance."""
        row, column = self.rng.integers(0, _TEXTURE_PX - self.size, 2)
        grain = _texture(size_um)[row : row + self.size, column : column + self.size]
        return grain if self.rng.random() < 0.5 else -grain

    def blob(
        self,
        radius_um: float,
        centre: np.ndarray | tuple[float, float] = (0, 0),
        oval: float = 0.04,
        rough: float = 0.015,
        heading: float | None = None,
    ) -> np.ndarray:
        """A disc, longer by `oval` along `heading`, with a wavy outline."""
        angle = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        heading = self.rng.uniform(0, np.pi) if heading is None else heading
        orders = np.arange(3, 10)[:, None]
        waves = np.cos(orders * angle + self.rng.uniform(0, 2 * np.pi, orders.shape))
        outline = 1 + (self.rng.normal(0, rough, orders.shape) * (3 / orders) ** 1.3 * waves).sum(axis=0)
        along, across = outline * np.cos(angle) * (1 + oval), outline * np.sin(angle) / (1 + oval)
        points = radius_um * (
            np.outer(along, toward(heading)) + np.outer(across, toward(heading + np.pi / 2))
        )
        mask = self._blank()
        cv2.fillPoly(mask, [self._fixed_point(points + centre)], 255, cv2.LINE_AA, _FIXED_POINT_BITS)
        return mask * np.float32(1 / 255)

    def discs(self, centres: np.ndarray, radii_um: np.ndarray) -> np.ndarray:
        mask = self._blank()
        radii = np.rint(np.maximum(radii_um / UM_PER_PX - 0.5, 0.1) * 2**_FIXED_POINT_BITS).astype(int)
        for centre, radius in zip(self._fixed_point(centres).tolist(), radii.tolist(), strict=True):
            cv2.circle(mask, centre, radius, 255, -1, cv2.LINE_AA, _FIXED_POINT_BITS)
        return mask * np.float32(1 / 255)

    def stroke(self, points: np.ndarray, radii_um: np.ndarray) -> np.ndarray:
        """A line of varying width through the points."""
        knots, steps = np.arange(len(points)), np.linspace(0, len(points) - 1, 14 * len(points))
        path = np.column_stack([np.interp(steps, knots, axis) for axis in points.T])
        return self.discs(path, np.interp(steps, knots, radii_um))

    def scatter(self, count: int, within_um: float) -> np.ndarray:
        return (
            toward(self.rng.uniform(0, 2 * np.pi, count)) * within_um * np.sqrt(self.rng.random((count, 1)))
        )

    def specks(self, count: int, within_um: float, radius_um: tuple[float, float]) -> np.ndarray:
        return self.discs(self.scatter(count, within_um), self.rng.uniform(*radius_um, count))

    def rounded(self, mask: np.ndarray, radius_um: float, rough: float = 0.0) -> np.ndarray:
        """Smooths a shape's corners, and makes its edge lumpy."""
        soft = soften(mask, radius_um)
        soft += rough * self.grain(0.5) * soft * (1 - soft)
        return np.clip((soft - 0.5) * (18 * radius_um) + 0.5, 0, 1)

    def _blank(self) -> np.ndarray:
        return np.zeros((self.size, self.size), np.uint8)

    def _fixed_point(self, points: np.ndarray) -> np.ndarray:
        return np.rint((points / UM_PER_PX + (self.size - 1) / 2) * 2**_FIXED_POINT_BITS).astype(np.int32)


def toward(angle: np.ndarray | float) -> np.ndarray:
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def soften(mask: np.ndarray, sigma_um: float) -> np.ndarray:
    taps = 2 * math.ceil(2.5 * sigma_um / UM_PER_PX) + 1
    return cv2.GaussianBlur(mask, (taps, taps), sigma_um / UM_PER_PX)


def rim(mask: np.ndarray, width_um: float) -> np.ndarray:
    """1 at a shape's edge, falling to 0 inside it."""
    return np.clip(2 * (1 - soften(mask, width_um)), 0, 1) * mask


def inset(mask: np.ndarray, by_um: float) -> np.ndarray:
    return np.clip((soften(mask, by_um) - 0.8) * 8, 0, 1)
