"""Telling a second cell from a second part of one.

A burst eosinophil's lobes can lie so far apart that they are located like two small cells that touch.
"""

import math
from collections import deque

# Two cells of these types are too large to lie this close, or to look this small.
LARGE_LABELS = ("neutrophil", "eosinophil", "monocyte")
WITHIN_UM = 11.5
PART_RADIUS_UM = 5.5
WHOLE_WITHIN_UM = 9.0  # each is 10 µm or more across, however large its lobes look
RECENT_CELLS = 30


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
