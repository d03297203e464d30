"""Where to look: the locator's finds at the film's own scale, and the stained things that it leaves over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from smearscan.analysis.film.patch import UM_PER_PX, Patch
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.locating.film import Contact, Spots, locate_film
from smearscan.analysis.locating.nuclei import Detection
from smearscan.analysis.locating.red_cells import RED_CELL_UM

RADIUS, SCORE, CUT, OVERLAPPED = range(2, 6)
LEAST_PLATELET_SCORE = 0.15  # low, since each find is looked at closely
MEDIAN_LIMITS_UM = (4.6, 10.5)
STEADYING_CELLS = 2  # of the usual size, so that a field's one or two cells do not set its scale
LOCATE_AGAIN_FACTOR = 1.15
STAINED_DEPTH = 0.4
COVERED_RADII = 1.12
LEAST_LEFTOVER_UM2 = 2.5


@dataclass(frozen=True)
class Sightings:
    """Rows of x, y and radius in pixels, then the score. A red cell has CUT and OVERLAPPED too."""

    red_cells: np.ndarray
    platelets: np.ndarray
    clumps: np.ndarray
    nucleated: np.ndarray

    def moved(self, move: Callable[[np.ndarray], np.ndarray]) -> Sightings:
        return Sightings(
            *(move(rows) for rows in (self.red_cells, self.platelets, self.clumps, self.nucleated))
        )

    def within(self, low_px: np.ndarray, high_px: np.ndarray) -> Sightings:
        """Those in a piece of the image, measured from its corner."""

        def move(rows: np.ndarray) -> np.ndarray:
            rows = rows[((rows[:, :2] >= low_px - 0.5) & (rows[:, :2] <= high_px - 0.5)).all(axis=1)]
            return np.c_[rows[:, :2] - low_px, rows[:, 2:]]

        return self.moved(move)

    def on(self, patch: Patch) -> Sightings:
        scale = patch.px_per_image_px[0]
        return self.moved(lambda rows: np.c_[patch.from_image(rows[:, :2]), scale * rows[:, 2], rows[:, 3:]])


def sight(image: Image, um_per_px: float, cells: Sequence[Detection]) -> tuple[Sightings, float]:
    """Also gives the image's standard µm per pixel."""
    film = locate_film(image, um_per_px, cells, LEAST_PLATELET_SCORE)
    factor = RED_CELL_UM / _median_um(film.red_cells)
    nucleated = np.array([(cell.x_px, cell.y_px, cell.radius_um / um_per_px, cell.score) for cell in cells])
    standard_um_per_px = um_per_px * factor
    if not 1 / LOCATE_AGAIN_FACTOR < factor < LOCATE_AGAIN_FACTOR:
        # The locator misses the smallest cells of a film whose cells are all small.
        resized = [replace(cell, radius_um=cell.radius_um * factor) for cell in cells]
        um_per_px = standard_um_per_px
        film = locate_film(image, um_per_px, resized, LEAST_PLATELET_SCORE)
    red_cells, platelets, clumps = (
        np.c_[spots.x_px, spots.y_px, spots.diameter_um / 2 / um_per_px, spots.score]
        for spots in (film.red_cells, film.platelets, film.clumps)
    )
    red_cells = np.c_[red_cells, film.red_cells.cut, film.contacts == Contact.OVERLAPPED]
    return Sightings(red_cells, platelets, clumps, nucleated.reshape(-1, 4)), standard_um_per_px


def _median_um(red_cells: Spots) -> float:
    diameters_um = np.r_[red_cells.diameter_um[~red_cells.cut], [RED_CELL_UM] * STEADYING_CELLS]
    return float(np.clip(np.median(diameters_um), *MEDIAN_LIMITS_UM))


def leftovers(patch: Patch, seen: Sightings) -> np.ndarray:
    """Rows of x, y and radius for stained things outside the cells and clumps, such as fragments."""
    stained: np.ndarray = (patch.depth > STAINED_DEPTH).astype(np.uint8)
    for x, y, radius in np.vstack(
        [seen.red_cells[:, :3], seen.nucleated[:, :3], seen.clumps[:, :3]]
    ).tolist():
        cv2.circle(stained, (round(x), round(y)), round(COVERED_RADII * radius), 0, cv2.FILLED)
    stained = cv2.morphologyEx(stained, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    outlines, _ = cv2.findContours(stained, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    moments = [one for one in map(cv2.moments, outlines) if one["m00"] * UM_PER_PX**2 >= LEAST_LEFTOVER_UM2]
    found = [
        (one["m10"] / one["m00"], one["m01"] / one["m00"], np.sqrt(one["m00"] / np.pi)) for one in moments
    ]
    return np.array(found).reshape(-1, 3)
