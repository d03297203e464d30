"""Tells red cells and dirt from a nucleus by colour.

On some slides red cells have the colour that nuclei have on others. They still match their neighbours.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from smearscan.analysis.images.flat_field import flatten, optical_density
from smearscan.analysis.images.pixels import Image, reduce_image
from smearscan.analysis.locating.tiles import CENTRE, RADIUS

# A thing is a red cell if it is no darker than this beside them, at this angle between their optical
# densities. The least distinct nuclei in training are about 1.4 times as dark.
RED_CELL_HUES_DEG, RED_CELL_DARKNESS = (5, 12), (1.5, 0.9)
GREY_DEG = 2.5
REACH_PX = 32  # the stain changes across a large image
UNLIT_DENSITY = 2.0  # in red, which no red cell comes near: outside an eyepiece's field
LEAST_FILM_PIXELS = 500
LEAST_RED_CELL_DENSITY = 0.1


def hue_apart_deg(density: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The angle from each optical density, along the last axis, to one other."""
    lengths = np.sqrt(np.einsum("...i,...i", density, density)) * np.linalg.norm(other)
    return np.degrees(np.arccos((density @ other / np.maximum(lengths, 1e-6)).clip(-1, 1)))


def _by_darkness(density: np.ndarray) -> np.ndarray:
    return density[np.argsort(density[:, 1], kind="stable")]


def _matches(own: np.ndarray, red_cells: np.ndarray) -> bool:
    if red_cells[1] < LEAST_RED_CELL_DENSITY:
        return False
    most_darkness = np.interp(hue_apart_deg(own, red_cells), RED_CELL_HUES_DEG, RED_CELL_DARKNESS, right=0)
    return bool(np.linalg.norm(own) < most_darkness * np.linalg.norm(red_cells))


def _glass_and_red_cells(film: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the densities of a film's pixels, in which red cells cover a tenth or more."""
    film = _by_darkness(film)
    glass = film[: len(film) // 10].mean(axis=0)
    return glass, np.median(film[-len(film) // 5 :], axis=0) - glass


def _core(density: np.ndarray, place: Sequence[float], radius_px: float) -> np.ndarray | None:
    """The darkest third of a candidate's middle."""
    mask = np.zeros(density.shape[:2], np.uint8)
    cv2.circle(mask, np.round(place).astype(int).tolist(), round(0.8 * radius_px), (1,), -1)
    inside = _by_darkness(density[mask > 0])
    return inside[2 * len(inside) // 3 :].mean(axis=0) if len(inside) else None


def is_lookalike(flat: Image, cell: np.ndarray, cells: np.ndarray) -> bool:
    """Of one of the candidates in a flattened frame at 1 µm per pixel. False with too little film to tell."""
    left, top = (cell[CENTRE] - REACH_PX).clip(0).astype(int)
    density = optical_density(flat[top : top + 2 * REACH_PX, left : left + 2 * REACH_PX])
    film = (density[..., 0] < UNLIT_DENSITY).astype(np.uint8)
    for near in cells[np.abs(cells[:, CENTRE] - cell[CENTRE]).max(axis=1) < 2 * REACH_PX]:
        cv2.circle(
            film, (near[CENTRE] - (left, top)).round().astype(int).tolist(), round(near[RADIUS] + 1), (0,), -1
        )
    core = _core(density, cell[CENTRE] - (left, top), cell[RADIUS])
    if np.count_nonzero(film) < LEAST_FILM_PIXELS or core is None:
        return False
    glass, red_cells = _glass_and_red_cells(density[film > 0])
    return bool(hue_apart_deg(core - glass, np.ones(3)) < GREY_DEG) or _matches(core - glass, red_cells)


class RedCellColour:
    """From a field of the slide's monolayer: for a candidate with no neighbours to match."""

    def __init__(self, monolayer: Image, um_per_px: float) -> None:
        _, self._red_cells = _glass_and_red_cells(_density_at_1_um(monolayer, um_per_px).reshape(-1, 3))

    def matches(self, image: Image, um_per_px: float, x_px: float, y_px: float, radius_um: float) -> bool:
        own = _own_density(image, um_per_px, x_px, y_px, radius_um)
        return own is not None and _matches(own, self._red_cells)

    def hue_off_deg(
        self, image: Image, um_per_px: float, x_px: float, y_px: float, radius_um: float
    ) -> float:
        own = _own_density(image, um_per_px, x_px, y_px, radius_um)
        return np.inf if own is None else float(hue_apart_deg(own, self._red_cells))


def _own_density(
    image: Image, um_per_px: float, x_px: float, y_px: float, radius_um: float
) -> np.ndarray | None:
    density = _density_at_1_um(image, um_per_px)
    core = _core(density, (x_px * um_per_px, y_px * um_per_px), radius_um)
    glass, _ = _glass_and_red_cells(density[::2, ::2].reshape(-1, 3))
    return None if core is None else core - glass


def _density_at_1_um(image: Image, um_per_px: float) -> np.ndarray:
    return optical_density(flatten(reduce_image(image, um_per_px, 1.0), 1.0))
