"""Which pixels have the colours of the cell, judged against the red cells and glass of the same image."""

import cv2
import numpy as np

from smearscan.analysis.features.patch import Patch, to_px
from smearscan.analysis.features.regions import (
    centre_px,
    dilated,
    disc,
    distance_um,
    holes_filled,
    opened,
    parts_touching,
)

GLASS_ABSORBS = 0.06
PALE_RIM_ABSORBS = 0.2  # a thin rim of cytoplasm is not the halo of the dark nucleus beside it
WIDEST_CELL_UM = 24.0
COLOUR_BINS = (12, 40, 40)


def stained_pixels(patch: Patch) -> np.ndarray:
    """All but the glass. Blur spreads every edge, so an edge is put halfway up its slope."""
    absorbed = 1 - patch.smooth[..., 1]
    glass = absorbed < GLASS_ABSORBS
    halo = dilated(glass, 0.4) & (
        absorbed < np.minimum(0.5 * cv2.dilate(absorbed, disc(0.4)), PALE_RIM_ABSORBS)
    )
    return ~(glass | halo)


def cell_evidence(patch: Patch, nucleus: np.ndarray, cell: np.ndarray | None = None) -> np.ndarray:
    """From -1 for the colours found far from the nucleus to 1 for those found beside it.

    A first guess at the `cell` gives a better sample of each.
    """
    away_um = distance_um(nucleus)
    stained = stained_pixels(patch)
    apart = ~dilated(parts_touching(opened(holes_filled(stained, 8.0), 0.8), nucleus), 1.0)
    x, y = centre_px(nucleus).round().astype(int).tolist()
    apart |= cv2.circle(
        np.ones(nucleus.shape, np.uint8), (x, y), round(to_px(WIDEST_CELL_UM / 2)), 0, -1
    ).view(bool)
    if cell is None:
        near, far = (away_um > 0.4) & (away_um < 1.8), apart | (away_um > 6.5)
    else:
        near, far = cell & (away_um > 0.4), ~cell & (apart | (distance_um(cell) > 2.5))
    bins = _colour_bins(patch)
    near_share, far_share = _shares(bins[near & stained], 300), _shares(bins[far & stained], 2000)
    # A colour seen in neither sample is more likely the cell's: red cells are all alike.
    by_colour = (near_share - 2 * far_share + 1e-5) / (near_share + 2 * far_share + 1e-5)
    evidence = np.where(stained, by_colour[bins], np.float32(-1))
    evidence[nucleus] = 1
    return evidence


def _colour_bins(patch: Patch) -> np.ndarray:
    red, green, blue = cv2.split(patch.density)
    strength = np.maximum(green, 0)
    axes = (
        np.sqrt(strength / 1.5),
        0.5 + (red - green) / (strength + 0.1) / 2,
        0.65 + (blue - green) / (strength + 0.1) / 2,
    )
    bins = np.zeros(green.shape, np.int32)
    for axis, count in zip(axes, COLOUR_BINS, strict=True):
        bins = bins * count + np.clip(axis * count, 0, count - 1).astype(np.int32)
    return bins


def _shares(bins: np.ndarray, fewest: int) -> np.ndarray:
    counts = np.bincount(bins, minlength=np.prod(COLOUR_BINS)).astype(np.float32)
    counts = cv2.GaussianBlur(counts.reshape(-1, COLOUR_BINS[2]), (5, 5), 0.8)
    counts = cv2.GaussianBlur(counts.reshape(COLOUR_BINS[0], -1), (1, 3), 0.6)
    return counts.ravel() / max(len(bins), fewest)
