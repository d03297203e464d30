"""The carpet of red cells and platelets, drawn for any piece of the slide at any scale.

Cells sit at the sites of a warped honeycomb, so that those of one layer touch but seldom overlap. A hash of
the site says whether it is filled and by which picture. A thick film is several such layers.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from smearscan.simulators.seeds import stream
from smearscan.simulators.slide import red_cell_bank as bank
from smearscan.simulators.slide.canvas import CLEAR, Box, Canvas, grown
from smearscan.simulators.slide.film import Film
from smearscan.simulators.slide.noise import SmoothNoise, site_bytes
from smearscan.simulators.slide.population import Population
from smearscan.simulators.slide.stain import Stain

RED_CELLS_PER_MM2 = 6500
PLATELETS_PER_MM2 = 450

_PITCH_UM = 8.7
_ROW_UM = _PITCH_UM * math.sqrt(3) / 2
_FILLED_PER_MONOLAYER = RED_CELLS_PER_MM2 * _PITCH_UM * _ROW_UM / 1e6
_PER_LAYER = 1.3  # monolayers' worth of cells that one layer holds before the next begins
_LAYERS = 5
_WARP_UM = 2.1
_JITTER_UM = 1.15
_REACH_UM = 18.0  # how far from its site a cell can show
_SPRITE_UM = bank.SPRITE_PX * bank.FINEST_UM
_ORIGIN_SITES = 1000  # keeps the numbers of sites just off the slide positive


class RedCells:
    def __init__(self, seed: int, film: Film, stain: Stain, population: Population) -> None:
        rng = stream(seed, "red cells")
        self._film, self._population = film, population
        self._keys = [int(key) for key in rng.integers(0, 2**62, _LAYERS)]
        self._warps = [SmoothNoise(rng, 27, 27, fields=2) for _ in range(_LAYERS)]
        sprites = bank.draw_bank(seed, stain)
        self._sprites = {1: list(sprites)}
        for shrink in (2, 4):
            size = bank.SPRITE_PX // shrink
            strip = sprites.reshape(-1, bank.SPRITE_PX, 3)
            strip = cv2.resize(strip, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            self._sprites[shrink] = list(strip.reshape(-1, size, size, 3))
        shade_um2 = (1 - sprites.mean(axis=(1, 2)) / 255) * _SPRITE_UM**2
        self._shade_um2 = shade_um2[:, 1]  # the light that each picture stops, as an area
        self._hues = [part.sum(0) / part[:, 1].sum() for part in np.split(shade_um2, [bank.RED_CELLS])]
        self._footprint = (1 - sprites[: bank.RED_CELLS, ..., 1].mean(axis=0) / 255).astype(np.float32)

    def canvas(self, box: Box, um_per_px: float) -> Canvas:
        """Covers `box`, with pixels of about the size asked for."""
        shrink = 2 ** max(round(math.log2(um_per_px / bank.FINEST_UM)), 0)
        area_um2 = (box[2] - box[0]) * (box[3] - box[1])
        if shrink >= 32 or (shrink >= 8 and area_um2 > 0.2e6):
            return self._averaged(box, shrink * bank.FINEST_UM)
        return self._stamped(box, shrink)

    def cells(self, box: Box) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each layer, the X, Y and picture of every cell that may show in `box`."""
        left, top, right, bottom = grown(box, _REACH_UM)
        columns = np.arange(math.floor(left / _PITCH_UM) - 1, math.ceil(right / _PITCH_UM) + 1)
        rows = np.arange(math.floor(top / _ROW_UM), math.ceil(bottom / _ROW_UM) + 1)
        site_x = (columns + rows[:, None] % 2 / 2) * _PITCH_UM
        site_y = np.broadcast_to(rows[:, None] * _ROW_UM, site_x.shape)
        thickness = self._film.uneven_thickness(site_x, site_y)
        obstacles = self._population.within(*grown(box, _REACH_UM))
        for layer in range(min(math.ceil(thickness.max() / _PER_LAYER), _LAYERS)):
            dice = site_bytes(self._keys[layer], columns + _ORIGIN_SITES, rows + _ORIGIN_SITES)
            filled = np.clip(thickness - layer * _PER_LAYER, 0, _PER_LAYER) * _FILLED_PER_MONOLAYER
            chance = (dice[..., 0] + dice[..., 1] / 256) / 256
            present = chance < filled * (1 + PLATELETS_PER_MM2 / RED_CELLS_PER_MM2)
            is_platelet, dice = (chance >= filled)[present], dice[present]
            shift = _WARP_UM * self._warps[layer](site_x, site_y)[present]
            shift += (dice[:, 2:4] / 127.5 - 1) * np.where(is_platelet, 2.5, _JITTER_UM)[:, None]
            x_um = site_x[present] + shift[:, 0] + layer % 2 * _PITCH_UM / 2
            y_um = site_y[present] + shift[:, 1] + layer // 2 % 2 * _ROW_UM / 2
            picture = dice[:, 4].astype(np.intp)
            picture[is_platelet] = bank.RED_CELLS + picture[is_platelet] % bank.PLATELETS
            shown = self._make_room(x_um, y_um, obstacles, layer)
            yield x_um[shown], y_um[shown], picture[shown]

    def _make_room(self, x_um: np.ndarray, y_um: np.ndarray, obstacles: np.ndarray, layer: int) -> np.ndarray:
        """Pushes cells out from under the leukocytes, and tells which of them remain."""
        shown = np.ones(len(x_um), bool)
        others = self._population
        site_x, site_y = x_um.copy(), y_um.copy()
        for index in obstacles:
            # Upper layers lap over a leukocyte's rim.
            clear_um = others.radius_um[index] + (3.5 if layer == 0 else 2.5)
            near = np.flatnonzero(np.abs(site_x - others.x_um[index]) < clear_um)
            dx, dy = site_x[near] - others.x_um[index], site_y[near] - others.y_um[index]
            distance_um = np.maximum(np.hypot(dx, dy), 1e-3)
            shown[near[distance_um < clear_um - 2.2]] = False
            push = np.clip(clear_um - distance_um, 0, 2.2) / distance_um
            x_um[near] += dx * push
            y_um[near] += dy * push
        return shown

    def _stamped(self, box: Box, shrink: int) -> Canvas:
        stamp_shrink = min(shrink, 4)
        sprites, size = self._sprites[stamp_shrink], bank.SPRITE_PX // stamp_shrink
        px_um = stamp_shrink * bank.FINEST_UM
        # A whole sprite of margin, so that none needs clipping.
        left, top, width, height = _snapped(
            grown(box, _SPRITE_UM), max(shrink * bank.FINEST_UM, bank.GRID_UM)
        )
        image: np.ndarray = np.full((round(height / px_um), round(width / px_um), 3), CLEAR, np.uint8)
        per_step = round(bank.GRID_UM / px_um)
        for x_um, y_um, picture in self.cells(box):
            columns = (np.rint(x_um / bank.GRID_UM).astype(int) - round(left / bank.GRID_UM)) * per_step
            rows = (np.rint(y_um / bank.GRID_UM).astype(int) - round(top / bank.GRID_UM)) * per_step
            columns, rows = columns - size // 2, rows - size // 2
            fits = (columns >= 0) & (rows >= 0)
            fits &= (columns + size <= image.shape[1]) & (rows + size <= image.shape[0])
            for column, row, index in np.column_stack([columns, rows, picture])[fits].tolist():
                place = image[row : row + size, column : column + size]
                cv2.multiply(place, sprites[index], place, 1 / 255)
        if shrink > stamp_shrink:
            factor = stamp_shrink / shrink
            image = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        return Canvas(image, left, top, shrink * bank.FINEST_UM)

    def _averaged(self, box: Box, px_um: float) -> Canvas:
        """For pixels too coarse to show shapes: each cell is a point, spread by the mean footprint."""
        left, top, width, height = _snapped(grown(box, _SPRITE_UM), px_um)
        shape = (round(height / px_um), round(width / px_um))
        taps = 2 * round((_SPRITE_UM / px_um - 1) / 2) + 1
        footprint = cv2.resize(self._footprint, (taps, taps), interpolation=cv2.INTER_AREA)
        channels = [np.full(shape, CLEAR, np.float32) for _ in range(3)]
        platelets = np.zeros(shape, np.float32)

        def darken(shade: np.ndarray, hue: np.ndarray) -> None:
            for channel, share in zip(channels, hue.tolist(), strict=True):
                channel *= 1 - share * shade

        for x_um, y_um, picture in self.cells(box):
            x = (np.rint(x_um / bank.GRID_UM) * bank.GRID_UM - left) / px_um - 0.5
            y = (np.rint(y_um / bank.GRID_UM) * bank.GRID_UM - top) / px_um - 0.5
            weight, red = self._shade_um2[picture] / px_um**2, picture < bank.RED_CELLS
            shade = np.zeros(shape, np.float32)
            _splat(shade, x[red], y[red], weight[red])
            _splat(platelets, x[~red], y[~red], weight[~red])
            darken(cv2.filter2D(shade, -1, footprint / footprint.sum()), self._hues[0])
        darken(np.minimum(platelets, 0.7), self._hues[1])
        return Canvas(cv2.convertScaleAbs(cv2.merge(channels)), left, top, px_um)


def _snapped(box: Box, step_um: float) -> Box:
    """Left, top, width and height of the box, grown to whole steps."""
    left, top = math.floor(box[0] / step_um), math.floor(box[1] / step_um)
    right, bottom = math.ceil(box[2] / step_um), math.ceil(box[3] / step_um)
    return left * step_um, top * step_um, (right - left) * step_um, (bottom - top) * step_um


def _splat(image: np.ndarray, x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> None:
    """Shares each weight between the four pixels around its point."""
    height, width = image.shape
    inside = (x >= 0) & (x < width - 1) & (y >= 0) & (y < height - 1)
    (right, column), (down, row), weight = np.modf(x[inside]), np.modf(y[inside]), weight[inside]
    first = (row * width + column).astype(np.intp)
    for step_y, share_y in ((0, 1 - down), (width, down)):
        for step_x, share_x in ((0, 1 - right), (1, right)):
            np.add.at(
                image.reshape(-1), first + step_y + step_x, (weight * share_x * share_y).astype(np.float32)
            )
