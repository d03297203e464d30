"""Looks at an image piece by piece, so that memory does not grow with it."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from smearscan.analysis.film.close_look import look_closely
from smearscan.analysis.film.findings import CANDIDATE_CHANCE, Platelet, RedCell
from smearscan.analysis.film.monolayer import edge_width_um
from smearscan.analysis.film.networks import FORMS
from smearscan.analysis.film.patch import Patch
from smearscan.analysis.film.shapes import form_chances
from smearscan.analysis.film.sightings import RADIUS, Sightings
from smearscan.analysis.film.small_things import distance_px, sorted_out
from smearscan.analysis.images.pixels import Image

PIECE_UM, PIECE_MARGIN_UM = 280, 14


class PieceFindings(NamedTuple):
    red_cells: list[RedCell]  # their shapes take no account of size yet
    platelets: list[Platelet]
    edge_width_um: float


class Piece:
    """It is looked at with a margin, and keeps what lies in its own part."""

    def __init__(
        self, image: Image, standard_um_per_px: float, low_px: np.ndarray, high_px: np.ndarray
    ) -> None:
        margin_px = round(PIECE_MARGIN_UM / standard_um_per_px)
        self._own_px = low_px - 0.5, high_px - 0.5
        self._low_px = low = np.maximum(low_px - margin_px, 0)
        self._high_px = high = np.minimum(high_px + margin_px, image.shape[1::-1])
        self._image, self._standard_um_per_px = image[low[1] : high[1], low[0] : high[0]], standard_um_per_px

    def assess(self, seen: Sightings, um_per_px: float) -> PieceFindings | None:
        """None if it is bare glass."""
        seen = seen.within(self._low_px, self._high_px)
        if not len(seen.red_cells) + len(seen.platelets) + len(seen.clumps):
            return None
        patch = Patch.of(self._image, self._standard_um_per_px, seen.red_cells)
        seen = sorted_out(patch, seen.on(patch))
        looks, to_diameter_um = (
            look_closely(patch, seen.red_cells),
            2 * um_per_px / patch.px_per_image_px.mean(),
        )
        free = looks.free
        chances = np.zeros_like(looks.form_logits)
        chances[free] = form_chances(looks)
        red_cells = [
            RedCell(
                x_px=x_px,
                y_px=y_px,
                diameter_um=float(to_diameter_um * looks.radius_px[index]),
                cut=bool(looks.cut[index]),
                shape=FORMS[chances[index].argmax()] if free[index] else None,
                shape_chance=float(chances[index].max()),
                pallor=float(looks.pallor[index]) if free[index] else None,
                inclusion_chance=float(looks.inclusion_chance[index]),
                crowded=bool(looks.crowded[index]),
            )
            for index, x_px, y_px in self._own(patch, looks.centre_px)
        ]
        infected_px = looks.centre_px[looks.inclusion_chance >= CANDIDATE_CHANCE]
        single = seen.platelets[
            distance_px(seen.platelets, infected_px) > np.median(np.r_[looks.radius_px, 1])
        ]
        platelets = [
            Platelet(x_px, y_px, float(to_diameter_um * rows[index, RADIUS]), clump)
            for rows, clump in ((single, False), (seen.clumps, True))
            for index, x_px, y_px in self._own(patch, rows)
        ]
        return PieceFindings(red_cells, platelets, edge_width_um(patch))

    def _own(self, patch: Patch, rows: np.ndarray) -> Iterator[tuple[int, float, float]]:
        """The index and place in the image of each that is not in the margin."""
        places_px = patch.to_image(rows[:, :2]) + self._low_px
        own = ((places_px >= self._own_px[0]) & (places_px < self._own_px[1])).all(axis=1)
        return zip(np.flatnonzero(own).tolist(), *places_px[own].T.tolist(), strict=True)


def pieces_of(image: Image, standard_um_per_px: float) -> Iterator[Piece]:
    spans = (
        pairwise(np.linspace(0, side, 2 + int(side * standard_um_per_px / PIECE_UM)).astype(int))
        for side in image.shape[1::-1]
    )
    for along_x, along_y in product(*spans):
        yield Piece(image, standard_um_per_px, *np.array([along_x, along_y]).T)
