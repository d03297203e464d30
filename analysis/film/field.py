"""Assesses the red cells and platelets of one field."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smearscan.analysis.film.findings import FieldFindings, RedCell
from smearscan.analysis.film.monolayer import why_not_monolayer
from smearscan.analysis.film.pieces import pieces_of
from smearscan.analysis.film.shapes import shape_of, usual_diameter_um
from smearscan.analysis.film.sightings import sight
from smearscan.analysis.images.pixels import Image
from smearscan.analysis.locating.nuclei import Detection, locate_cells
from smearscan.analysis.locating.red_cells import RED_CELL_UM

COARSEST_UM_PER_PX = 0.5


def assess_field(
    image: Image,
    um_per_px: float,
    cells: Sequence[Detection] | None = None,
    *,
    calibrated: bool = False,
    slide_red_cell_um: float | None = None,
) -> FieldFindings:
    """For an RGB image of any size. Give `cells` if `locate_cells` has found them already.

    Macrocytes and microcytes are judged against the slide's median red cell, or else this field's, as far as
    an error in the pixel size could explain it. A `calibrated` pixel size explains little.
    """
    area_um2 = image.shape[0] * image.shape[1] * um_per_px**2
    if um_per_px > COARSEST_UM_PER_PX:
        return FieldFindings([], [], area_um2, "too coarse a picture for red cells")
    seen, standard_um_per_px = sight(
        image, um_per_px, locate_cells(image, um_per_px) if cells is None else cells
    )
    found = [one for piece in pieces_of(image, standard_um_per_px) if (one := piece.assess(seen, um_per_px))]
    red_cells = [cell for one in found for cell in one.red_cells]
    platelets = [platelet for one in found for platelet in one.platelets]
    diameters_um = [cell.diameter_um for cell in red_cells if cell.free]
    median_um = slide_red_cell_um or float(np.median(diameters_um or [RED_CELL_UM]))
    usual_um = usual_diameter_um(median_um, calibrated)
    red_cells = [
        replace(cell, shape=shape_of(cell.shape, cell.diameter_um / usual_um)) if cell.shape else cell
        for cell in sorted(red_cells, key=lambda cell: cell.y_px)
    ]
    reason = why_not_monolayer(red_cells, float(np.median([one.edge_width_um for one in found] or [0])))
    red_cells = [_without_shape(cell) if _is_pair(cell) else cell for cell in red_cells]
    return FieldFindings(red_cells, sorted(platelets, key=lambda one: one.y_px), area_um2, reason)


def _is_pair(cell: RedCell) -> bool:
    """Two cells, one on the other, look like a macrocyte. Of 264 real macrocytes, one was crowded."""
    return cell.crowded and cell.shape == "macrocyte"


def _without_shape(cell: RedCell) -> RedCell:
    return replace(cell, shape=None, shape_chance=0, pallor=None)
