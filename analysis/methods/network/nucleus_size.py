"""Tells a doubtful monocyte from a lymphocyte by its nucleus's size beside the slide's others.

The network was taught to ignore size, since pixel sizes are rough. Within one slide, size can be trusted.
"""

import cv2
import numpy as np
from scipy.special import expit

from smearscan.analysis.images.pixels import Image, glass_colour
from smearscan.analysis.labels import FIVE_TYPES
from smearscan.analysis.methods.network.preparing import (
    INPUT_PX,
    INPUT_UM_PER_PX,
    absorbance,
    nucleus_density,
)

LYMPHOCYTE, MONOCYTE = FIVE_TYPES.index("lymphocyte"), FIVE_TYPES.index("monocyte")
NUCLEUS_FROM = 0.6  # of its densest part; at 0.8 a monocyte's loose chromatin falls apart
MIDDLE_UM, LEAST_AREA_UM2 = 4.0, 10.0
# From `raabin/train`, with a model that had not seen that lab. The gap is about 0.5 in three labs.
LOG_AREA_GAP = 0.5
LOG_ODDS_PER_LOG_AREA = 10.0
MOST_LOG_ODDS = 2.5  # so that a large lymphocyte of which the network is sure stays one
CELLS_TO_TRUST_HALFWAY = 5

_MIDDLE = np.hypot(*(np.indices((INPUT_PX, INPUT_PX)) - (INPUT_PX - 1) / 2)) < MIDDLE_UM / INPUT_UM_PER_PX


def nucleus_area_um2(window: Image) -> float:
    """Roughly: the dense patch that covers most of the window's middle. NaN if it runs on into red cells."""
    density = absorbance(window, glass_colour(window))
    red_and_green = cv2.blur(density[..., 0] + density[..., 1], (3, 3))
    dense = red_and_green > NUCLEUS_FROM * nucleus_density(density)[:2].sum()
    _, patches = cv2.connectedComponents(dense.astype(np.uint8))
    nucleus = dense & (patches == np.bincount(patches[_MIDDLE & dense], minlength=1).argmax())
    area_um2 = float(np.count_nonzero(nucleus)) * INPUT_UM_PER_PX**2
    reaches_the_rim = nucleus[[0, -1]].any() or nucleus[:, [0, -1]].any()
    return np.nan if reaches_the_rim or area_um2 < LEAST_AREA_UM2 else area_um2


def weighed_by_size(probabilities: np.ndarray, areas_um2: np.ndarray) -> np.ndarray:
    """Moves chance between lymphocyte and monocyte. A cell whose area is NaN takes no part."""
    lymphocyte, monocyte = probabilities[:, LYMPHOCYTE], probabilities[:, MONOCYTE]
    either, log_area, known = lymphocyte + monocyte, np.nan_to_num(np.log(areas_um2)), np.isfinite(areas_um2)
    # Each cell says where the line between the two types lies, but has no say in its own case.
    votes = known * (either * log_area + (lymphocyte - monocyte) * LOG_AREA_GAP / 2)
    others = (known * either).sum() - known * either
    above = (others * log_area - (votes.sum() - votes)) / (others + CELLS_TO_TRUST_HALFWAY)
    shift = known * np.clip(LOG_ODDS_PER_LOG_AREA * above, -MOST_LOG_ODDS, MOST_LOG_ODDS)
    share = expit(np.log(monocyte + 1e-12) - np.log(lymphocyte + 1e-12) + shift)
    weighed = probabilities.copy()
    weighed[:, LYMPHOCYTE], weighed[:, MONOCYTE] = either * (1 - share), either * share
    return weighed
