"""Common practice, on our own devices, locator, start-up and track, so that only the focusing differs.

Neither baseline keeps a focus surface or focuses on a cell: it saves the tile as it comes, and re-centres a
cell that the tile cuts.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize_scalar

from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.focus.autofocus import Autofocus
from smearscan.instrument.focus.cell_focus import CellFocus, CellFocuser
from smearscan.instrument.scan import scan, visitor
from smearscan.instrument.scan.plan import SEARCHES
from smearscan.instrument.search.tile import Tile

BRENT_RANGE_UM = 10
BRENT_TOLERANCE_UM = 0.1
PLANES = 10
PLANE_STEP_UM = 0.5
STOP_BELOW_BEST = 0.85


class TileAutofocus(Autofocus):
    """Ours until the search begins."""

    every_tiles = 1
    tiles: int | None = None

    def begin_search(self) -> None:
        self.tiles = self.tiles or 0

    def start_toward(self, x_um: float, y_um: float) -> None:
        if self.tiles is None:
            super().start_toward(x_um, y_um)
        else:
            self._rig.motion.start_move(x_um, y_um)

    def look_at(self, x_um: float, y_um: float) -> Shot:
        if self.tiles is None:
            return super().look_at(x_um, y_um)
        if self.tiles == 0:
            self.z_um = super().predict_um(x_um, y_um)
        if self.tiles % self.every_tiles == 0:
            self.z_um = self.find_best_um(x_um, y_um, self.z_um)
            self.record(x_um, y_um, self.z_um, 0.2)  # for the safety ceiling
        self.tiles += 1
        return self._rig.look(x_um, y_um, self.z_um)

    def find_best_um(self, x_um: float, y_um: float, near_um: float) -> float:
        raise NotImplementedError

    def score(self, x_um: float, y_um: float, z_um: float) -> float:
        return self._rig.look(x_um, y_um, z_um).middle_sharpness


class AsTheTileComes(CellFocuser):
    def first_height_um(self, x_um: float, y_um: float) -> float:
        return self._autofocus.z_um

    def focus(self, stack: list[Shot], x_px: float, y_px: float, doubtful: bool) -> CellFocus:
        return CellFocus(stack[0], sharp=True)


class Brent(TileAutofocus):
    def find_best_um(self, x_um: float, y_um: float, near_um: float) -> float:
        # SciPy stops at a third of `xatol`, where Micro-Manager's optimiser stops at the whole tolerance.
        found = minimize_scalar(
            lambda offset_um: -self.score(x_um, y_um, near_um + offset_um),
            bounds=(-BRENT_RANGE_UM / 2, BRENT_RANGE_UM / 2),
            options={"xatol": 3 * BRENT_TOLERANCE_UM},
        )
        return near_um + float(found.x)


class Planes(TileAutofocus):
    every_tiles = 3

    def find_best_um(self, x_um: float, y_um: float, near_um: float) -> float:
        scores: dict[float, float] = {}
        for z_um in (near_um + PLANE_STEP_UM * (np.arange(PLANES) - PLANES // 2 + 1)).tolist():
            scores[z_um] = self.score(x_um, y_um, z_um)
            if scores[z_um] < max(scores.values()) + np.log(STOP_BELOW_BEST):
                break
        return max(scores, key=scores.__getitem__)


class TileWithItsOwnFocus(Tile):
    def begin(self, needed=0):
        self._autofocus.begin_search()
        return super().begin()


BASELINES = {"brent": Brent, "planes": Planes}


@contextmanager
def focusing_as(name: str) -> Iterator[None]:
    """Within the block, a `tile` scan focuses as that baseline does. Any other name changes nothing."""
    with ExitStack() as stack:
        if name in BASELINES:
            stack.enter_context(patch.object(scan, "Autofocus", BASELINES[name]))
            stack.enter_context(patch.object(visitor, "CellFocuser", AsTheTileComes))
            stack.enter_context(patch.dict(SEARCHES, tile=(TileWithItsOwnFocus, SEARCHES["tile"][1])))
        yield
