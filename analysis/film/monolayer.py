"""Whether red cells can be judged in a field."""

from collections.abc import Sequence

import cv2
import numpy as np

from smearscan.analysis.film.findings import RedCell
from smearscan.analysis.film.patch import UM_PER_PX, Patch

LEAST_FREE_CELLS = 3
MOST_OVERLAPPED_SHARE = 0.45  # the simulator's monolayer gives 0.05, and its thick part 0.5
WIDEST_EDGE_UM = 2.5  # sharp fields give 1, and the simulator's 2.6 when 2 µm out of focus
PALE_CENTRE = 0.15
LEAST_PALE_SHARE = 0.05
FLAT_CELL_UM = 6.8  # smaller cells without pallor may be true spherocytes


def edge_width_um(patch: Patch) -> float:
    """Over which the steepest edges rise from glass to a red cell's depth."""
    steps = np.abs(patch.depth[::4, 2:] - patch.depth[::4, :-2])
    at_edges = steps[cv2.inRange(patch.depth[::4, 1:-1], 0.35, 0.65) > 0]
    return 2 * UM_PER_PX / max(float(np.percentile(at_edges, 75)), 1e-3) if at_edges.size else 0.0


def why_not_monolayer(red_cells: Sequence[RedCell], edge_um: float) -> str | None:
    whole = [cell for cell in red_cells if not cell.cut]
    free = [cell for cell in whole if cell.free]
    if len(whole) < LEAST_FREE_CELLS:
        return "too few red cells"
    if len(free) < max(LEAST_FREE_CELLS, (1 - MOST_OVERLAPPED_SHARE) * len(whole)):
        return "the red cells lie on each other"
    if edge_um > WIDEST_EDGE_UM:
        return "out of focus"
    pale_share = np.mean([(cell.pallor or 0) > PALE_CENTRE for cell in free])
    if pale_share < LEAST_PALE_SHARE and np.median([cell.diameter_um for cell in free]) > FLAT_CELL_UM:
        return "the red cells are flattened, as in the tail"
    return None
