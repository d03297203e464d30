"""The cells of one saved field, each with what is needed to know it again and to choose its best picture."""

from dataclasses import dataclass, replace
from statistics import fmean

import cv2

from smearscan.analysis.errors import InputError
from smearscan.analysis.film.field import assess_field
from smearscan.analysis.film.findings import RedCell
from smearscan.analysis.images.page import Page
from smearscan.analysis.images.pixels import Image, window
from smearscan.analysis.images.sharpness import FINE_BAND_UM, sharpness
from smearscan.analysis.learning.cell_files import COARSEST_UM_PER_PX
from smearscan.analysis.locating.nuclei import Detection, locate_cells
from smearscan.analysis.locating.passed_over import passed_over
from smearscan.analysis.record.film_keeper import AssessedField
from smearscan.analysis.saved_fields.distinct_film import FieldFilm, triangles_of
from smearscan.analysis.saved_fields.edges import LEAST_SHOWN_SHARE, shown_share
from smearscan.analysis.saved_fields.film_check import (
    are_usual_in_size,
    own_pixel_size,
    read_film,
    working_pixel_size,
)
from smearscan.analysis.saved_fields.pixel_sizes import PixelSizes
from smearscan.analysis.saved_fields.red_cell_check import Middle, check_red_cells
from smearscan.analysis.saved_fields.surroundings import Surroundings, surroundings_at

SHARPNESS_WINDOW_UM = 12
# In units of sharpness: losing a tenth of a cell is as bad as lying about two planes from focus.
CUT_PENALTY = 10
NOT_MONOLAYER_PENALTY = 10
RED_CELLS_JUDGED = 10  # for a field's sharpness


@dataclass(frozen=True)
class Sighting:
    """One picture of a cell. `merit` compares pictures of the same cell only."""

    page: Page
    um_per_px: float
    working_um_per_px: float  # at which `cell` was located, and is to be recognised
    cell: Detection
    merit: float

    @property
    def place_um(self) -> tuple[float, float]:
        """From the picture's top left corner."""
        return (self.cell.x_px + 0.5) * self.um_per_px, (self.cell.y_px + 0.5) * self.um_per_px


@dataclass(frozen=True)
class Field:
    page: Page
    image: Image
    um_per_px: float
    sightings: list[tuple[Sighting, Surroundings]]
    passed_over_count: int  # things like a nucleus that were not taken for cells
    film: FieldFilm | None  # None where it was not asked for


def search_field(page: Page, sizes: PixelSizes, with_film: bool) -> Field:
    image, um_per_px = read_film(page), sizes.of_page[page]
    middle = Middle(image, working_pixel_size(um_per_px, sizes.red_cell_um))
    if sizes.red_cell_um and not are_usual_in_size(middle.film.red_cells):
        um_per_px = own_pixel_size(image, um_per_px, sizes.red_cell_um)
        middle = Middle(image, working_pixel_size(um_per_px, sizes.red_cell_um))
    if um_per_px > COARSEST_UM_PER_PX:
        raise InputError(
            f"{page.name}: at {um_per_px:g} µm per pixel it is too coarse to classify. "
            f"The limit is {COARSEST_UM_PER_PX:g}."
        )
    working = middle.um_per_px
    check_red_cells(page, middle, slide_has_some=sizes.red_cell_um is not None)
    cells, sightings = locate_cells(image, working), []
    for cell in cells:
        if (share := shown_share(image, cell, working)) >= LEAST_SHOWN_SHARE:
            merit = _sharpness(image, cell, working) - CUT_PENALTY * (1 - share)
            surroundings = surroundings_at(image, cell.x_px, cell.y_px, working)
            sightings.append((Sighting(page, um_per_px, working, cell, merit), surroundings))
    film = _assess_film(image, um_per_px, working, cells, sizes.red_cell_um) if with_film else None
    return Field(page, image, um_per_px, sightings, len(passed_over(image, working, cells)), film)


def _assess_film(
    image: Image, um_per_px: float, working: float, cells: list[Detection], slide_red_cell_um: float | None
) -> FieldFilm:
    """At the stated pixel size, by which red cells are large or small."""
    cells = [replace(cell, radius_um=cell.radius_um * um_per_px / working) for cell in cells]
    findings = assess_field(image, um_per_px, cells, slide_red_cell_um=slide_red_cell_um)
    assessed = AssessedField.of(image, um_per_px, findings)
    whole = [cell for cell in findings.red_cells if not cell.cut]
    judged = whole[:: len(whole) // RED_CELLS_JUDGED + 1]
    merit = fmean([_sharpness(image, cell, working) for cell in judged] or [0])
    merit -= NOT_MONOLAYER_PENALTY * (not findings.monolayer)
    return FieldFilm(assessed, working, merit, triangles_of(assessed.red_cell_rows, um_per_px, working))


def _sharpness(image: Image, cell: Detection | RedCell, um_per_px: float) -> float:
    """Measured at one scale, so that a reduced copy loses to its original."""
    middle = window(image, cell.x_px, cell.y_px, SHARPNESS_WINDOW_UM / um_per_px)
    scale = um_per_px / FINE_BAND_UM
    return sharpness(cv2.resize(middle, None, fx=scale, fy=scale), FINE_BAND_UM)
