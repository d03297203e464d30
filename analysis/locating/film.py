"""Finds everything in a field: nucleated cells, red cells, platelets and platelet clumps."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from smearscan.analysis.images.pixels import Image
from smearscan.analysis.locating.networks import FILM_ORIGIN_PX, FILM_UM_PER_PX, GRID_STEP_PX, run_network
from smearscan.analysis.locating.nuclei import Detection, locate_cells
from smearscan.analysis.locating.tiles import (
    CENTRE,
    RADIUS,
    SCORE,
    is_cut,
    near_pairs,
    search_tiles,
    to_edge_px,
    without_repeats,
)

_CUT, _KIND, _CONTACT = 4, 5, 6
_RED_CELL, _PLATELET, _CLUMP = range(3)
# By kind: the least score, and the share of two radii's sum within which two finds are one.
LEAST_SCORES = (0.4, 0.4, 0.45)
SAME_THING_RADII = (0.3, 0.7, 0.7)
TOUCHING_RADII = 1.06  # a gap of 0.4 µm, as in the training labels
APART_RADII = 1.4  # oval cells touch from further than round ones
OVERLAPPED_RADII = 0.75  # two equal discs this near share a seventh of their area
TILE_MARGIN_UM = 24  # as far as a grid point sees


class Contact(IntEnum):
    FREE = 0
    TOUCHING = 1
    OVERLAPPED = 2  # a tenth of it or more lies over or under other red cells


@dataclass(frozen=True)
class Spots:
    """Things of one kind, as parallel arrays, from top to bottom."""

    x_px: np.ndarray
    y_px: np.ndarray
    diameter_um: np.ndarray  # of a disc of the same area
    cut: np.ndarray
    score: np.ndarray

    def __len__(self) -> int:
        return len(self.x_px)


@dataclass(frozen=True)
class Film:
    cells: list[Detection]
    red_cells: Spots
    contacts: np.ndarray  # a Contact for each red cell
    platelets: Spots  # those that lie singly
    clumps: Spots
    area_um2: float

    @property
    def contact_shares(self) -> tuple[float, float, float]:
        """The shares of free, touching and overlapped red cells among the whole ones; zeros with none."""
        counts = np.bincount(self.contacts[~self.red_cells.cut], minlength=len(Contact))
        free, touching, overlapped = (counts / max(1, counts.sum())).tolist()
        return free, touching, overlapped

    @property
    def red_cell_cover(self) -> float:
        """The red cells' summed area as a share of the field's. Heaps hide some of theirs."""
        return float(np.pi / 4 * (self.red_cells.diameter_um**2).sum() / self.area_um2)


def _find(flat: Image, least_scores: Sequence[float]) -> np.ndarray:
    """Rows of score, x, y, radius in µm, whether cut, kind and contact."""
    grid = run_network("film", flat)
    # A cross, not a square, since cells in a rouleau lie little more than one grid step apart.
    neighbours = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    highest = np.stack([cv2.dilate(presence, neighbours) for presence in grid[:3]])
    kind, rows, columns = np.nonzero((grid[:3] == highest) & (highest > logit(least_scores)[:, None, None]))
    answers = grid[3:, rows, columns].T
    centre_px = GRID_STEP_PX * np.c_[columns, rows] + FILM_ORIGIN_PX + answers[:, :2] / FILM_UM_PER_PX
    radius_um = np.exp(answers[:, 2])
    cut = is_cut(flat, centre_px, radius_um / FILM_UM_PER_PX)
    found = np.c_[expit(grid[kind, rows, columns]), centre_px, radius_um, cut, kind, answers[:, 3:].argmax(1)]
    return found[to_edge_px(flat, centre_px) >= 0]


def _outside(finds: np.ndarray, discs: np.ndarray, um_per_px: float) -> np.ndarray:
    """The finds whose centres lie in none of these rows of x, y and radius in µm."""
    if not len(discs) or not len(finds):
        return finds
    distance_px, nearest = KDTree(discs[:, :2]).query(finds[:, CENTRE])
    return finds[distance_px * um_per_px > 0.9 * discs[nearest, 2]]


def _contacts(red_cells: np.ndarray, um_per_px: float) -> np.ndarray:
    """The network's answers, corrected where the cells' places and sizes leave no doubt."""
    contacts = red_cells[:, _CONTACT].astype(int)
    centre_um, radius_um = red_cells[:, CENTRE] * um_per_px, red_cells[:, RADIUS]
    apart = np.ones(len(contacts), bool)
    apart[near_pairs(centre_um, radius_um, APART_RADII)] = False
    contacts[apart & (contacts == Contact.TOUCHING)] = Contact.FREE
    meeting = near_pairs(centre_um, radius_um, TOUCHING_RADII)
    contacts[meeting] = np.maximum(contacts[meeting], Contact.TOUCHING)
    contacts[near_pairs(centre_um, radius_um, OVERLAPPED_RADII)] = Contact.OVERLAPPED
    return contacts


def _spots(finds: np.ndarray) -> Spots:
    x_px, y_px = finds[:, CENTRE].T
    return Spots(x_px, y_px, 2 * finds[:, RADIUS], finds[:, _CUT] > 0, finds[:, SCORE])


def locate_film(
    image: Image,
    um_per_px: float,
    cells: Sequence[Detection] | None = None,
    least_platelet_score: float = LEAST_SCORES[_PLATELET],
) -> Film:
    """All that is in an RGB image of any size, at 0.5 µm per pixel or finer.

    Give `cells` if `locate_cells` has found them already, or `()` if they do not matter.
    """
    cells = locate_cells(image, um_per_px) if cells is None else list(cells)
    find = partial(_find, least_scores=(LEAST_SCORES[_RED_CELL], least_platelet_score, LEAST_SCORES[_CLUMP]))
    finds = search_tiles(image, um_per_px, FILM_UM_PER_PX, TILE_MARGIN_UM, find, columns=7)
    finds = _outside(finds, np.array([(cell.x_px, cell.y_px, cell.radius_um) for cell in cells]), um_per_px)
    red_cells, platelets, clumps = (
        without_repeats(finds[finds[:, _KIND] == kind], SAME_THING_RADII[kind], um_per_px)
        for kind in (_RED_CELL, _PLATELET, _CLUMP)
    )
    return Film(
        cells=cells,
        red_cells=_spots(red_cells),
        contacts=_contacts(red_cells, um_per_px),
        platelets=_spots(_outside(platelets, clumps[:, 1:4], um_per_px)),
        clumps=_spots(clumps),
        area_um2=image.shape[0] * image.shape[1] * um_per_px**2,
    )
