"""Whether a picture shows a blood film, and at the scale that was expected."""

import numpy as np

from smearscan.analysis.errors import InputError
from smearscan.analysis.images.page import Page
from smearscan.analysis.images.pixels import Image, window
from smearscan.analysis.locating.film import Spots, locate_film
from smearscan.analysis.locating.red_cells import (
    LEAST_RED_CELLS,
    RED_CELL_UM,
    SURE_SCORE,
    red_cell_diameter_px,
)
from smearscan.analysis.saved_fields.edges import UNLIT_SHARE
from smearscan.analysis.saved_fields.margins import without_white_margins

SAMPLED_PIXELS = 4000
STAINED_DENSITY = 0.11
BLANK_SHARE = 0.01
# Nearly all of 1,000 real fields and crops from ten labs passed both. Ten other pictures each failed one.
LEAST_GLASS_SHARE = 0.1
LEAST_EOSIN_SHARE = 0.7

GLANCE_UM = 64
GLANCE_FACTOR = 1.3
OTHER_SCALE_FACTOR = 1.4  # the nearest objectives, 40× and 60×, differ by 1.5


def read_film(page: Page) -> Image:
    """Raises InputError for a picture that is grey, or has neither a film's colours nor its red cells."""
    image = without_white_margins(page.read())
    sample = image[::8, ::8]
    if (sample == sample[..., :1]).all() and np.ptp(sample) > 30:  # a blank frame is grey too
        raise InputError(f"{page.name}: a grey image, and cells are told apart by colour. Save it in colour.")
    if not _has_film_colours(image) and red_cell_diameter_px([image]) is None:
        raise InputError(
            f"{page.name}: not a stained blood film, as it shows no red cells. Give photographs of the film."
        )
    return image


def _has_film_colours(image: Image) -> bool:
    """Even glass, and on it things that take out more green than red and blue, as eosin and azure do."""
    step = max(1, round((image.shape[0] * image.shape[1] / SAMPLED_PIXELS) ** 0.5))
    pixels = image[::step, ::step].reshape(-1, 3).astype(np.float32)
    level = pixels.max(axis=1)
    density = -np.log(pixels[level >= UNLIT_SHARE * level.max()] + 1)
    density -= np.median(density[density[:, 1] <= np.percentile(density[:, 1], 15)], axis=0)
    red, green, blue = density[np.abs(density).max(axis=1) > STAINED_DENSITY].T
    stained_share = len(green) / len(density)
    return stained_share < BLANK_SHARE or bool(
        1 - stained_share >= LEAST_GLASS_SHARE and np.mean(2 * green > red + blue) >= LEAST_EOSIN_SHARE
    )


def working_pixel_size(um_per_px: float, red_cell_um: float | None) -> float:
    """The one at which this slide's red cells are of the usual size. Cells are located and recognised at it.

    A roughly known pixel size then changes nothing. Microcytes make leukocytes seem up to a third too large,
    which recognition bears better than too small; docs/model-card.md has the figures.
    """
    return float(f"{um_per_px * RED_CELL_UM / red_cell_um:.3g}") if red_cell_um else um_per_px


def own_pixel_size(image: Image, expected_um_per_px: float, red_cell_um: float) -> float:
    """The expected one, unless the red cells show another objective. `red_cell_um` is this slide's."""
    if red_cells_fit(image, expected_um_per_px, red_cell_um) or not (
        diameter_px := red_cell_diameter_px([image])
    ):
        return expected_um_per_px
    measured = float(f"{red_cell_um / diameter_px:.3g}")
    differs = not within(OTHER_SCALE_FACTOR, measured, expected_um_per_px)
    return measured if differs and red_cells_fit(image, measured, red_cell_um) else expected_um_per_px


def red_cells_fit(image: Image, um_per_px: float, red_cell_um: float) -> bool:
    """A glance at the middle, for a twentieth of what it costs to measure."""
    working = working_pixel_size(um_per_px, red_cell_um)
    middle = window(image, image.shape[1] / 2, image.shape[0] / 2, GLANCE_UM / working)
    return are_usual_in_size(locate_film(middle, working, cells=()).red_cells)


def are_usual_in_size(found: Spots) -> bool:
    diameters_um = found.diameter_um[(found.score > SURE_SCORE) & ~found.cut]
    return len(diameters_um) >= LEAST_RED_CELLS / 2 and within(
        GLANCE_FACTOR, float(np.median(diameters_um)), RED_CELL_UM
    )


def within(factor: float, first: float, second: float) -> bool:
    return 1 / factor < first / second < factor
