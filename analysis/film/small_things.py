"""Tells platelets from fragments of red cells, and both from dust, stain deposit and drying marks."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import logit, softmax

from smearscan.analysis.film.networks import PLATELET, RED_CELL, SMALL_THINGS_NETWORK
from smearscan.analysis.film.patch import UM_PER_PX, Patch
from smearscan.analysis.film.sightings import RADIUS, SCORE, Sightings, leftovers
from smearscan.analysis.locating.circles import on_circles
from smearscan.analysis.locating.tiles import near_pairs

# A located red cell that is smaller or less sure than this may be something else.
SURE_RADIUS_PX, SURE_SCORE = 2.9 / UM_PER_PX, 0.6
LEAST_CLUMP_CHANCE = 0.85  # drawn stain deposits gave up to 0.8, and nearly all drawn clumps over 0.9
# The two networks err apart, so a platelet is judged by the sum of their log odds.
LEAST_PLATELET_LOG_ODDS = 2.0
# In a stain where platelets have the red cells' hue, they are still darker than those.
DARK_DEPTH, GLASS_DEPTH, DARK_LOG_ODDS = 1.0, 0.45, 2.0
CORE_UM, AROUND_UM = 0.6, 2.2
SCORE_LIMITS = (0.27, 0.85)
LEAST_FRAGMENT_CHANCE = 0.7
LEAST_RED_CELL_CHANCE = 0.1  # for what the locator took for one
SAME_THING_PX = 1.8 / UM_PER_PX
FRAGMENT_CLEAR_PX = 3.4 / UM_PER_PX  # from another red cell's centre
EDGE_PX = 3.2 / UM_PER_PX  # nearer the edge, a scrap of red is part of a cell outside


def distance_px(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each to the nearest of the others."""
    return KDTree(others[:, :2]).query(rows[:, :2])[0]


def _chances(patch: Patch, rows: np.ndarray) -> np.ndarray:
    logits = SMALL_THINGS_NETWORK.answers(patch, rows)
    doubtful = softmax(logits, axis=1).max(axis=1, initial=0) < 0.9
    logits[doubtful] = SMALL_THINGS_NETWORK.steadied(patch, rows[doubtful], logits[doubtful])
    return softmax(logits, axis=1)


def _is_dark_on_glass(patch: Patch, rows: np.ndarray) -> np.ndarray:
    core, around = (
        np.median(
            on_circles(patch.depth, rows[:, 0], rows[:, 1], np.full(len(rows), radius_um / UM_PER_PX)), axis=1
        )
        for radius_um in (CORE_UM, AROUND_UM)
    )
    return (core > DARK_DEPTH) & (around < GLASS_DEPTH)


def _without_repeats(rows: np.ndarray, apart_px: float) -> np.ndarray:
    """The earlier of two rows stays."""
    return np.delete(rows, near_pairs(rows[:, :2], np.full(len(rows), apart_px / 2), 1)[:, 1], axis=0)


def sorted_out(patch: Patch, seen: Sightings) -> Sightings:
    """What is left of the sightings after a close look at the small ones, with the fragments added."""
    clumps = seen.clumps[_chances(patch, seen.clumps)[:, PLATELET] > LEAST_CLUMP_CHANCE]
    left = leftovers(patch, replace(seen, clumps=clumps))
    left = left[(patch.to_edge_px(left) > EDGE_PX) & (distance_px(left, seen.platelets) > SAME_THING_PX)]
    unsure = (seen.red_cells[:, RADIUS] < SURE_RADIUS_PX) | (seen.red_cells[:, SCORE] < SURE_SCORE)
    small = np.vstack([seen.platelets, np.c_[left, np.zeros(len(left))]])
    doubted = seen.red_cells[unsure]
    of_small, of_doubted = _chances(patch, small), _chances(patch, doubted)
    red_cells = np.vstack([seen.red_cells[~unsure], doubted[of_doubted[:, RED_CELL] > LEAST_RED_CELL_CHANCE]])
    fragments = small[(of_small[:, RED_CELL] > LEAST_FRAGMENT_CHANCE) & (patch.to_edge_px(small) > EDGE_PX)]
    fragments = _without_repeats(fragments[distance_px(fragments, red_cells) > FRAGMENT_CLEAR_PX], EDGE_PX)
    large = doubted[of_doubted[:, PLATELET] > 1 - LEAST_RED_CELL_CHANCE, : SCORE + 1]
    log_odds = logit(of_small[:, PLATELET]) + logit(small[:, SCORE].clip(*SCORE_LIMITS))
    log_odds += DARK_LOG_ODDS * _is_dark_on_glass(patch, small)
    platelets = np.vstack([small[log_odds > LEAST_PLATELET_LOG_ODDS], large])
    return Sightings(
        np.vstack([red_cells, np.c_[fragments, np.zeros((len(fragments), 2))]]),
        _without_repeats(platelets, SAME_THING_PX),
        clumps,
        seen.nucleated,
    )
