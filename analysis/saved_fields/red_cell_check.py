"""Tells a blood film from other pictures of its colours, such as a tissue section, by its red cells.

The locator sees discs in any pink texture. But it is sure of few of them, and they do not lie on bare glass.
The levels come from 1,100 real fields of three labs and 70 pink pictures of other things.
"""

import numpy as np

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.flat_field import flatten, optical_density
from smearscan.analysis.images.page import Page
from smearscan.analysis.images.pixels import Image, reduce_image, window
from smearscan.analysis.locating.circles import on_circles
from smearscan.analysis.locating.film import Spots, locate_film
from smearscan.analysis.locating.red_cells import SURE_SCORE, WINDOW_UM, red_cell_diameter_px
from smearscan.analysis.saved_fields.edges import lit_part
from smearscan.analysis.saved_fields.film_check import STAINED_DENSITY

LEAST_JUDGED_UM2 = 1200  # a smaller picture may hold just a leukocyte
LEAST_SURE_COUNT = 3
# By the picture's area, since the share among a few discs is noisy.
AREAS_UM2, LEAST_SURE_SHARES = (LEAST_JUDGED_UM2, 6000), (0.3, 0.7)
# Elliptocytes and heaped cells leave the locator unsure too. Half the share will do if they border on glass.
LEAST_RIM_ON_GLASS = 0.3
GLASS_DENSITY_SHARE = 0.4  # of the discs' own density
INSIDE_RADII, OUTSIDE_RADII = 0.7, 1.4
DENSITY_UM_PER_PX = 0.5


class Middle:
    """The red cells in the middle of a picture's lit part, at one pixel size."""

    def __init__(self, image: Image, um_per_px: float) -> None:
        self.um_per_px, self.lit = um_per_px, lit_part(image)
        self.image = window(self.lit, self.lit.shape[1] / 2, self.lit.shape[0] / 2, WINDOW_UM / um_per_px)
        self.film = locate_film(self.image, um_per_px, cells=())


def check_red_cells(page: Page, middle: Middle, slide_has_some: bool) -> None:
    """Raises InputError for a picture with no red cells. Bare glass passes if other pictures show some."""
    film, um_per_px = middle.film, middle.um_per_px
    least_share = float(np.interp(film.area_um2, AREAS_UM2, LEAST_SURE_SHARES))
    if film.area_um2 < LEAST_JUDGED_UM2 or _are_sure(film.red_cells, least_share):
        return
    density = _green_density(middle.image, um_per_px)
    stained_um2 = np.count_nonzero(density > STAINED_DENSITY) * DENSITY_UM_PER_PX**2
    if slide_has_some and stained_um2 < LEAST_JUDGED_UM2:
        return
    if _are_sure(film.red_cells, least_share / 2) and _lie_on_glass(film.red_cells, density, um_per_px):
        return
    if red_cell_diameter_px([middle.lit]) is None:
        raise InputError(
            f"{page.name}: not a stained blood film, or not its thin part: no red cells can be made out. "
            "Give photographs in which they lie side by side, in focus."
        )


def _are_sure(discs: Spots, least_share: float) -> bool:
    return int(np.count_nonzero(discs.score > SURE_SCORE)) >= max(LEAST_SURE_COUNT, least_share * len(discs))


def _green_density(image: Image, um_per_px: float) -> np.ndarray:
    """Above that of the palest twentieth of the picture."""
    flat = flatten(reduce_image(image, um_per_px, DENSITY_UM_PER_PX), DENSITY_UM_PER_PX)
    density = optical_density(flat)[..., 1]
    return density - np.percentile(density, 5)


def _lie_on_glass(discs: Spots, density: np.ndarray, um_per_px: float) -> bool:
    scale, radius_px = um_per_px / DENSITY_UM_PER_PX, discs.diameter_um / 2 / DENSITY_UM_PER_PX
    inside, outside = (
        on_circles(density, discs.x_px * scale, discs.y_px * scale, radii * radius_px)
        for radii in (INSIDE_RADII, OUTSIDE_RADII)
    )
    return bool(np.mean(outside < GLASS_DENSITY_SHARE * np.median(inside)) >= LEAST_RIM_ON_GLASS)
