"""Where drawn red cells and platelets lie.

Cells sit at the sites of a warped honeycomb, so that those of one layer touch but seldom overlap. A hash of
the site says whether it is filled and by which picture. A thick film is several such layers.
"""

import math
from collections.abc import Iterator

import numpy as np

from smearscan.simulators.seeds import stream
from smearscan.simulators.slide import red_cell_bank as bank
from smearscan.simulators.slide.assortment import Assortment
from smearscan.simulators.slide.canvas import Box, grown
from smearscan.simulators.slide.film import Film
from smearscan.simulators.slide.noise import ORIGIN_SITES, SmoothNoise, site_bytes
from smearscan.simulators.slide.stain import Stain
from smearscan.simulators.spec import SlideSpec

RED_CELLS_PER_MM2 = 6500
PLATELETS_PER_MM2 = 450

Layer = tuple[np.ndarray, np.ndarray, np.ndarray]  # each cell's X, Y and picture

_PITCH_UM = 8.7
_ROW_UM = _PITCH_UM * math.sqrt(3) / 2
_FILLED_PER_MONOLAYER = RED_CELLS_PER_MM2 * _PITCH_UM * _ROW_UM / 1e6
_PER_LAYER = 1.3  # monolayers' worth of cells that one layer holds before the next begins
_LAYERS = 5
_WARP_UM = 2.1
_JITTER_UM = 1.15
_REACH_UM = 18.0  # how far from its site a cell can show
_STACK = 4  # red cells in a rouleau
_STACK_STEP_UM = 3.6


class Honeycomb:
    def __init__(self, spec: SlideSpec, film: Film, stain: Stain) -> None:
        rng = stream(spec.seed, "red cells")
        self._film, self._kind = film, bank.KINDS[spec.red_cells]
        self._keys = [int(key) for key in rng.integers(0, 2**62, _LAYERS)]
        self._warps = [SmoothNoise(rng, 27, 27, fields=2) for _ in range(_LAYERS)]
        per_1000 = spec.platelets_per_1000_red_cells
        self._platelets_per_cell = (
            PLATELETS_PER_MM2 / RED_CELLS_PER_MM2 if per_1000 is None else per_1000 / 1000
        )
        self.assortment = Assortment(spec, stain, self._kind)
        self.pictures = self.assortment.pictures
        self.red_cells = self.assortment.red_cells  # the pictures after these are platelets

    def layers(self, box: Box) -> Iterator[Layer]:
        """Every cell that may show in `box`."""
        left, top, right, bottom = grown(box, _REACH_UM + self._kind.stacked * _STACK * _PITCH_UM / 2)
        columns = np.arange(math.floor(left / _PITCH_UM) - 1, math.ceil(right / _PITCH_UM) + 1)
        rows = np.arange(math.floor(top / _ROW_UM), math.ceil(bottom / _ROW_UM) + 1)
        site_x = (columns + rows[:, None] % 2 / 2) * _PITCH_UM
        site_y = np.broadcast_to(rows[:, None] * _ROW_UM, site_x.shape)
        thickness = self._film.uneven_thickness(site_x, site_y)
        for layer in range(min(math.ceil(thickness.max() / _PER_LAYER), _LAYERS)):
            dice = site_bytes(self._keys[layer], columns + ORIGIN_SITES, rows + ORIGIN_SITES)
            filled = np.clip(thickness - layer * _PER_LAYER, 0, _PER_LAYER) * _FILLED_PER_MONOLAYER
            filled *= self._kind.density
            chance = (dice[..., 0] + dice[..., 1] / 256) / 256
            shift = _WARP_UM * self._warps[layer](site_x, site_y)
            if self._kind.stacked:
                chance, shift = _stacked(self._keys[layer] + 1, columns, rows)
            present = chance < filled * (1 + self._platelets_per_cell)
            is_platelet, dice, shift = (chance >= filled)[present], dice[present], shift[present]
            shift += (dice[:, 2:4] / 127.5 - 1) * np.where(is_platelet, 2.5, _JITTER_UM)[:, None]
            x_um = site_x[present] + shift[:, 0] + layer % 2 * _PITCH_UM / 2
            y_um = site_y[present] + shift[:, 1] + layer // 2 % 2 * _ROW_UM / 2
            yield x_um, y_um, self.assortment.choose(dice[:, 4:], is_platelet)


def _stacked(key: int, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring sites share one chance of being filled, and close up into a chain that lies any way."""
    dice = site_bytes(key, columns // _STACK + ORIGIN_SITES, rows + ORIGIN_SITES) / 256
    rank, angle = columns % _STACK - (_STACK - 1) / 2, np.pi * dice[..., 2]
    x_um = rank * (_STACK_STEP_UM * np.cos(angle) - _PITCH_UM) + 3 * _PITCH_UM * (dice[..., 3] - 0.5)
    return dice[..., 0] + dice[..., 1] / 256, np.dstack([x_um, rank * _STACK_STEP_UM * np.sin(angle)])
