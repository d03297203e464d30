"""Where the central leukocyte of a photograph ends.

No colour tells cytoplasm from red cells on every stain, so each photograph teaches its own: its rim shows
the surroundings, and the ring around the nucleus the cytoplasm. Each outline gives better samples of both.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

UM_PER_PX = 0.2
SIZE_PX = 128

_VIOLET = np.array([0.5, 1.0, -0.9], np.float32)  # high for chromatin, low for haemoglobin
_FROM_MIDDLE_UM = np.hypot(*(np.indices((SIZE_PX, SIZE_PX)) - (SIZE_PX - 1) / 2)) * UM_PER_PX
_MIDDLE, _RIM = _FROM_MIDDLE_UM < 6.5, _FROM_MIDDLE_UM > 11.5
_ANGLES, _RADII = 72, 72
_ROUNDS = 3
_SAMPLED_UM, _BLUR_UM = 3.0, 1.2  # the ring of cytoplasm, and the part that the nucleus darkens
_BINS = 24
_BARE = 0.05  # glass absorbs less green than this
_EDGE_GAIN = 4.0
_TURN_COST = 0.8


class FoundCell(NamedTuple):
    mask: np.ndarray
    lobes: int  # the separate pieces of its nucleus
    other_nucleus_um: float  # how far the nearest one lies outside the mask


def find_cell(absorbance: np.ndarray, dark_to_its_edge: bool = False) -> FoundCell:
    """Takes RGB absorbance on a square of SIZE_PX."""
    smooth = cv2.GaussianBlur(absorbance, (0, 0), 0.8)
    colours, edges = _colour_bins(smooth), _edges(smooth)
    nucleus, other_nuclei = _nuclei(smooth, colours)
    core = _hull(nucleus)
    cell, from_core_um, from_others_um = core, _distance_um(core), _distance_um(other_nuclei)
    inside = (from_core_um < (_BLUR_UM if dark_to_its_edge else _SAMPLED_UM)) & _downhill_from(
        core, smooth[..., 1]
    )
    outside = (from_core_um > 4) & _RIM
    for _ in range(_ROUNDS):
        evidence = _evidence(colours, inside & ~nucleus, outside)
        evidence[smooth[..., 1] < _BARE] = -1.5
        evidence[from_core_um > from_others_um - 1] = -1
        evidence[core] = 2
        cell = core | _best_ring(evidence, edges * (from_core_um > 0), np.argwhere(cell).mean(axis=0))
        inside, outside = cell, _distance_um(cell) > 1.5
    cell = core | _with_blurred_edge(cell, smooth[..., 1])
    lobes = cv2.connectedComponents(nucleus.astype(np.uint8))[0] - 1
    return FoundCell(cell, lobes, float(from_others_um[cell].min()))


def _distance_um(mask: np.ndarray) -> np.ndarray:
    """From each pixel to the mask."""
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5) * UM_PER_PX


def _downhill_from(core: np.ndarray, green: np.ndarray) -> np.ndarray:
    """What is reached from the nucleus past nothing paler, which leaves most red cells out."""
    palest = green * core
    for _ in range(round(_SAMPLED_UM / UM_PER_PX)):
        palest = np.minimum(cv2.dilate(palest, np.ones((3, 3), np.uint8)), green)
    return green - palest < _BARE


def _with_blurred_edge(cell: np.ndarray, green: np.ndarray) -> np.ndarray:
    """An outline runs halfway down an edge. The rest is kept beside glass, and given up beside a red cell."""
    depth_um, away_um = _distance_um(~cell), _distance_um(cell)

    def mean_nearby(band: np.ndarray) -> np.ndarray:
        weight = band.astype(np.float32)
        return cv2.GaussianBlur(green * weight, (0, 0), 2.5) / (cv2.GaussianBlur(weight, (0, 0), 2.5) + 1e-6)

    darker_beyond = mean_nearby(~cell & (away_um < 0.7)) > mean_nearby((depth_um > 0.5) & (depth_um < 1.3))
    kept = np.where(darker_beyond, depth_um > 0.5, away_um < 0.25)
    return cv2.medianBlur(kept.astype(np.uint8), 7) > 0


def _hull(mask: np.ndarray) -> np.ndarray:
    corners = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), corners, 1) > 0


def _nuclei(absorbance: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The central cell's lobes, and other cells' nuclei."""
    # Red cells can be as dark as a pale nucleus, but their colour is commoner at the rim.
    violet = absorbance @ _VIOLET * (_evidence(colours, _MIDDLE, _RIM) > -0.2)
    dark = violet >= 0.62 * np.percentile(violet[_MIDDLE], 95)
    count, pieces = cv2.connectedComponents(dark.astype(np.uint8))
    area_um2 = np.bincount(pieces[dark], minlength=count) * UM_PER_PX**2
    away_um = np.bincount(pieces[dark], _FROM_MIDDLE_UM[dark], count) * UM_PER_PX**2 / (area_um2 + 1e-9)
    main = np.bincount(pieces[dark], np.exp(-((_FROM_MIDDLE_UM[dark] / 5) ** 2)), count).argmax()
    own = (area_um2 > 6) & (away_um < 7.5)
    own[main] = True
    return own[pieces], ((area_um2 > 10) & (away_um > 10) & ~own)[pieces]


def _colour_bins(absorbance: np.ndarray) -> np.ndarray:
    """Each pixel's place in a histogram of depth and hue, which is finest for pale colours."""
    red, green, blue = np.moveaxis(absorbance, 2, 0)
    depth = np.maximum(red + green + blue, 0) / 3
    per_depth = 0.7 / (depth + 0.2)
    axes = np.array([np.sqrt(depth) / 1.2, 0.3 + (green - blue) * per_depth, 0.7 + (red - green) * per_depth])
    return np.ravel_multi_index(tuple((axes * _BINS).astype(int)), (_BINS,) * 3, mode="clip")


def _evidence(colours: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """From 1 for a colour that is found only in the cell, or nowhere else, to -1 for those around it."""

    def shares(sample: np.ndarray) -> np.ndarray:
        counts = np.bincount(colours[sample], minlength=_BINS**3).astype(np.float32)
        return gaussian_filter(counts.reshape((_BINS,) * 3), 0.7).ravel() / max(int(sample.sum()), 1)

    own, around = shares(inside)[colours] + 4e-4, shares(outside)[colours] + 1e-4
    return (own - around) / (own + around)


def _edges(absorbance: np.ndarray) -> np.ndarray:
    """From 0 to 1, so that a faint edge against glass counts nearly as a nucleus's does."""
    across, down = (cv2.Sobel(absorbance, -1, *way, scale=1 / 8) for way in ((1, 0), (0, 1)))
    slope = np.sqrt((across**2 + down**2).sum(axis=2))
    return slope / (slope + 0.03)


def _best_ring(evidence: np.ndarray, edges: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The smooth ring about a row and column that holds most evidence and runs along edges."""
    angle = np.linspace(0, 2 * np.pi, _ANGLES, endpoint=False)
    ways = np.column_stack([np.cos(angle), np.sin(angle)])
    rays = (centre[::-1] + np.arange(_RADII)[:, None] * ways[:, None]).astype(np.float32)

    def unrolled(image: np.ndarray, beyond: float) -> np.ndarray:
        return cv2.remap(image.astype(np.float32), rays, None, cv2.INTER_LINEAR, borderValue=beyond)

    radius = _best_loop(unrolled(evidence, -1).cumsum(axis=1) + _EDGE_GAIN * unrolled(edges, 0))
    points = np.rint((centre[::-1] + radius[:, None] * ways) * 16).astype(np.int32)
    return cv2.fillPoly(np.zeros(evidence.shape, np.uint8), [points], 1, cv2.LINE_8, 4) > 0


def _best_loop(gain: np.ndarray) -> np.ndarray:
    """The radius at each angle that gains most without sharp turns, by dynamic programming over two laps."""
    angles, radii = gain.shape
    steps = np.arange(radii)
    turn_cost = (_TURN_COST * (steps[:, None] - steps) ** 2).astype(np.float32)
    total, came_from = np.zeros(radii, np.float32), []
    for angle in range(2 * angles):
        options = total - turn_cost
        came_from.append(options.argmax(axis=1))
        total = options[steps, came_from[-1]] + gain[angle % angles]
    path = [int(total.argmax())]
    for previous in came_from[:0:-1]:
        path.append(int(previous[path[-1]]))
    middle = np.array(path[::-1])[angles // 2 : angles // 2 + angles]
    loop = np.roll(middle, angles // 2).astype(float)
    return (np.roll(loop, 1) + loop + np.roll(loop, -1)) / 3
