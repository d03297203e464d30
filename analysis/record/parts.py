"""Telling a second cell from a second part of one.

A burst eosinophil's lobes can lie so far apart that they are located like two small cells that touch.
"""

import math
from collections import deque

from smearscan.analysis.locating.nuclei import BEYOND_DOUBT_SCORE, SURE_SCORE, Detection

# Two cells of these types are too large to lie this close, or to look this small.
LARGE_LABELS = ("neutrophil", "eosinophil", "monocyte")
WITHIN_UM = 11.5
PART_RADIUS_UM = 5.5
WHOLE_WITHIN_UM = 9.0  # each is 10 µm or more across, however large its lobes look
RECENT_CELLS = 30
IN_PICTURE_UM = 14.0  # a cell this near shows half of itself in another's picture


def is_outshone(find: Detection, others: list[Detection], um_per_px: float) -> bool:
    """A small, doubtful find beside a sure cell, such as a dark red cell, would be taken for that cell."""
    if find.score >= SURE_SCORE or find.radius_um >= PART_RADIUS_UM:
        return False
    return any(
        other.score > BEYOND_DOUBT_SCORE
        and math.dist((find.x_px, find.y_px), (other.x_px, other.y_px)) * um_per_px < IN_PICTURE_UM
        for other in others
    )


class RecentCells:
    def __init__(self) -> None:
        self._cells: deque[tuple[str, str, tuple[float, float], float]] = deque(maxlen=RECENT_CELLS)

    def claim(self, source: str, label: str, place_um: tuple[float, float], radius_um: float) -> bool:
        """Notes a cell. False if it is a part of one already noted."""
        for other_source, other_label, other_um, other_radius_um in self._cells:
            within_um = WITHIN_UM if min(radius_um, other_radius_um) < PART_RADIUS_UM else WHOLE_WITHIN_UM
            if (
                (other_source, other_label) == (source, label)
                and label in LARGE_LABELS
                and math.dist(place_um, other_um) < within_um
            ):
                return False
        self._cells.append((source, label, place_um, radius_um))
        return True
