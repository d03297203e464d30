"""Island-clustering texture: dark granules as islands, found by mean shift and grown from their peaks."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from smearscan.analysis.methods.features.patch import UM_PER_PX, Patch

ZOOM = 2  # to the paper's 0.1 um/px: at the patch's scale most islands would be one pixel
FINE_UM_PER_PX = UM_PER_PX / ZOOM
BANDWIDTH_UM = 0.12
SHIFTS = 12
SHORE_LEVELS = 3
WIDEST_ISLAND_UM = 3.0


@dataclass(frozen=True)
class Islands:
    """One row for each island. `land` marks them all, ZOOM times finer than the patch."""

    centres_px: np.ndarray  # x and y in the patch
    heights: np.ndarray  # darkness, from 0 to 255
    rises: np.ndarray  # over the lowest ground within half a micrometre
    areas_um2: np.ndarray
    land: np.ndarray

    def within(self, region: np.ndarray) -> Islands:
        columns, rows = np.rint(self.centres_px).astype(int).clip(0, np.array(region.shape[::-1]) - 1).T
        kept = region[rows, columns]
        return Islands(
            self.centres_px[kept], self.heights[kept], self.rises[kept], self.areas_um2[kept], self.land
        )


def find_islands(patch: Patch, cell: np.ndarray) -> Islands:
    darkness = cv2.resize(255 - patch.grey.astype(np.float32), None, None, ZOOM, ZOOM, cv2.INTER_CUBIC)
    fine_cell = cell.repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
    centres, relief = mean_shift_modes(darkness.clip(1), fine_cell, BANDWIDTH_UM / FINE_UM_PER_PX)
    seeds = np.rint(centres).astype(int).clip(0, np.array(relief.shape[::-1]) - 1)
    areas_px, land = grow_islands(relief, seeds)
    heights = relief[seeds[:, 1], seeds[:, 0]]
    rises = heights - cv2.erode(relief, np.ones((9, 9), np.uint8))[seeds[:, 1], seeds[:, 0]]
    return Islands((centres + 0.5) / ZOOM - 0.5, heights, rises, areas_px * FINE_UM_PER_PX**2, land)


def mean_shift_modes(
    weights: np.ndarray, region: np.ndarray, bandwidth_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """The modes (x and y) in the region of pixels weighted under a Gaussian kernel, and that density.

    On a grid the shift at every pixel is a convolution. Every path ends beside a pixel that is denser than
    its neighbours, so only those pixels are followed.
    """
    offsets = np.arange(-np.ceil(3 * bandwidth_px), np.ceil(3 * bandwidth_px) + 1)
    kernel = cv2.getGaussianKernel(len(offsets), bandwidth_px)[:, 0]
    density = cv2.sepFilter2D(weights, -1, kernel, kernel)
    moments = [
        cv2.sepFilter2D(weights, -1, *pair)
        for pair in ((kernel * offsets, kernel), (kernel, kernel * offsets))
    ]
    shifts = cv2.merge([cv2.divide(moment, density) for moment in moments])
    neighbours = np.ones((3, 3), np.uint8)
    is_peak = (density >= cv2.dilate(density, neighbours)) & (density > cv2.erode(density, neighbours) + 0.01)
    points = np.argwhere(is_peak & region)[None, :, ::-1].astype(np.float32)
    if not points.size:
        return points[0], density
    for _ in range(SHIFTS):
        points += cv2.remap(shifts, points[..., 0], points[..., 1], cv2.INTER_LINEAR)
    repeated = KDTree(points[0]).query_pairs(1.5 * bandwidth_px, output_type="ndarray")[:, 1]
    return np.delete(points[0], repeated, axis=0), density


def grow_islands(relief: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels joined to each seed and within SHORE_LEVELS of it: their number, and all that land."""
    reach = round(WIDEST_ISLAND_UM / FINE_UM_PER_PX / 2)
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    land = np.zeros(relief.shape, np.uint8)
    areas_px = []
    for x, y in seeds.tolist():
        left, top = max(0, x - reach), max(0, y - reach)
        window = np.s_[top : y + reach + 1, left : x + reach + 1]
        ground = relief[window].copy()
        island = np.zeros((ground.shape[0] + 2, ground.shape[1] + 2), np.uint8)
        seed, shore = (x - left, y - top), (SHORE_LEVELS,)
        areas_px.append(cv2.floodFill(ground, island, seed, (0,), shore, shore, flags)[0])
        land[window] |= island[1:-1, 1:-1]
    return np.array(areas_px), land.astype(bool)


def island_features(islands: Islands) -> dict[str, float]:
    """The paper's five (eq. 18 to 20), with zeros where there are too few islands to tell.

    Peaks are taken from the highest down, each with the distance to its nearest neighbour: an order and a
    distance that do not change when the cell is turned.
    """
    count = len(islands.heights)
    spacing_variation_um = 0.0
    if count > 1:
        centres_um = islands.centres_px[np.argsort(-islands.heights)] * UM_PER_PX
        spacings_um = KDTree(centres_um).query(centres_um, k=2)[0][:, 1]
        spacing_variation_um = np.sqrt(np.mean(np.diff(spacings_um) ** 2))
    return {
        "mean_height": islands.heights.mean() if count else 0.0,
        "mean_area_um2": islands.areas_um2.mean() if count else 0.0,
        "spacing_variation_um": spacing_variation_um,
        "height_variation": islands.heights.std() if count else 0.0,
        "count": count,
    }


def relief_features(islands: Islands, region_um2: float) -> dict[str, float]:
    """Beyond the paper's five: how crowded the islands are, and how far they rise over the ground nearby."""
    some = len(islands.heights) > 0
    return {
        "per_um2": len(islands.heights) / max(region_um2, 1.0),
        "log_median_area": np.log(np.median(islands.areas_um2)) if some else 0.0,
        "log_mean_rise": np.log1p(islands.rises.mean()) if some else 0.0,
        "log_rise_variation": np.log1p(islands.rises.std()) if some else 0.0,
    }
