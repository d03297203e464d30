"""Assesses the red cells and platelets of one field."""

from collections.abc import Sequence

import numpy as np

from smearscan.analysis.film.findings import FieldFindings, Platelet, RedCell
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.locating.circles import on_circles
from smearscan.analysis.locating.film import Contact, locate_film
from smearscan.analysis.locating.nuclei import Detection

COARSEST_UM_PER_PX = 0.5
MOST_OVERLAPPED_SHARE = 0.7
MICROCYTE_UM, MACROCYTE_UM = 6.0, 9.0


def assess_field(image: Image, um_per_px: float, cells: Sequence[Detection] | None = None) -> FieldFindings:
    """For an RGB image of any size. Give `cells` if `locate_cells` has found them already."""
    if um_per_px > COARSEST_UM_PER_PX:
        area_um2 = image.shape[0] * image.shape[1] * um_per_px**2
        return FieldFindings([], [], area_um2, "too coarse a picture for red cells")
    film = locate_film(image, um_per_px, cells)
    red = film.red_cells
    rings = [
        on_circles(image[..., 1], red.x_px, red.y_px, share * red.diameter_um / 2 / um_per_px).mean(axis=1)
        for share in np.linspace(0.05, 0.75, 8)
    ]
    pallors = 0.8 * np.mean(rings > 1.1 * np.min(rings, axis=0), axis=0)
    red_cells = []
    for x, y, diameter, cut, contact, pallor in np.c_[
        red.x_px, red.y_px, red.diameter_um, red.cut, film.contacts, pallors
    ].tolist():
        shape = (
            "microcyte" if diameter < MICROCYTE_UM else "macrocyte" if diameter > MACROCYTE_UM else "normal"
        )
        if cut or contact == Contact.OVERLAPPED:
            red_cells.append(RedCell(x, y, diameter, bool(cut), None, 0, None, 0))
        else:
            red_cells.append(RedCell(x, y, diameter, False, shape, 1, pallor, 0))
    platelets = [
        Platelet(x, y, diameter, spots is film.clumps)
        for spots in (film.platelets, film.clumps)
        for x, y, diameter in np.c_[spots.x_px, spots.y_px, spots.diameter_um].tolist()
    ]
    thick = film.contact_shares[2] > MOST_OVERLAPPED_SHARE
    reason = "no red cells" if not red_cells else "the red cells lie on each other" if thick else None
    return FieldFindings(red_cells, platelets, film.area_um2, reason)
