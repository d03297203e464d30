"""The carpet of red cells and platelets, drawn for any piece of the slide at any scale."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import cv2
import numpy as np

from smearscan.simulators.slide import red_cell_bank as bank
from smearscan.simulators.slide.canvas import CLEAR, Box, Canvas, grown
from smearscan.simulators.slide.honeycomb import Honeycomb, Layer
from smearscan.simulators.slide.patchwork import Patchwork
from smearscan.simulators.slide.population import Population

_ROOM_UM = 22.0  # how far from its middle the largest leukocyte moves any part of a red cell
_SPRITE_UM = bank.SPRITE_PX * bank.FINEST_UM
_MAP_PX_UM = 64 * bank.FINEST_UM
_TILE_PX = 40


class RedCells:
    def __init__(
        self,
        layout: Honeycomb | Patchwork,
        population: Population,
        edge_um: Callable[[int], np.ndarray | None],
    ) -> None:
        """`edge_um` gives a member's outline, as X and Y from its centre, or None if its radius says all."""
        self.layout, self._population, self._edge_um = layout, population, edge_um
        self._tile = lru_cache(4096)(self._draw_tile)
        sprites = layout.pictures
        self._sprites = {1: list(sprites)}
        for shrink in (2, 4):
            size = bank.SPRITE_PX // shrink
            strip = sprites.reshape(-1, bank.SPRITE_PX, 3)
            strip = cv2.resize(strip, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            self._sprites[shrink] = list(strip.reshape(-1, size, size, 3))
        shade_um2 = (1 - np.array([cv2.mean(sprite)[:3] for sprite in sprites]) / 255) * _SPRITE_UM**2
        self._shade_um2 = shade_um2[:, 1]  # the light that each picture stops, as an area
        parts = np.split(shade_um2, [layout.red_cells])
        self._hues = [part.sum(0) / max(part[:, 1].sum(), 1e-9) for part in parts]
        self._footprint = (1 - sprites[: layout.red_cells, ..., 1].mean(axis=0) / 255).astype(np.float32)

    def canvas(self, box: Box, um_per_px: float) -> Canvas:
        """Covers `box`, with pixels of about the size asked for."""
        shrink = 2 ** max(round(math.log2(um_per_px / bank.FINEST_UM)), 0)
        area_um2 = (box[2] - box[0]) * (box[3] - box[1])
        if shrink >= 32 or (shrink >= 8 and area_um2 > 0.2e6):
            return self._averaged(box, shrink * bank.FINEST_UM, self.cells(box))
        return self._stamped(box, shrink)

    def coarse_map(self, box: Box) -> Canvas:
        """For a blur that takes in square millimetres. Tiles are kept for the frames that follow."""
        tile_um = _TILE_PX * _MAP_PX_UM
        left, top, right, bottom = (math.floor(um / tile_um) for um in box)
        strips = [
            cv2.hconcat([self._tile(column, row) for column in range(left, right + 1)])
            for row in range(top, bottom + 1)
        ]
        return Canvas(cv2.vconcat(strips), left * tile_um, top * tile_um, _MAP_PX_UM)

    def _draw_tile(self, column: int, row: int) -> np.ndarray:
        """Red cells stand in for the leukocytes, which are not drawn from so far."""
        tile_um = _TILE_PX * _MAP_PX_UM
        box = (column * tile_um, row * tile_um, (column + 1) * tile_um, (row + 1) * tile_um)
        canvas = self._averaged(box, _MAP_PX_UM, self.layout.layers(box))
        left, top = (
            round((box[0] - canvas.left_um) / _MAP_PX_UM),
            round((box[1] - canvas.top_um) / _MAP_PX_UM),
        )
        return canvas.image[top : top + _TILE_PX, left : left + _TILE_PX]

    def cells(self, box: Box) -> Iterator[Layer]:
        """For each layer, every cell that may show in `box`."""
        obstacles = self._population.within(*grown(box, _ROOM_UM))
        for layer, (x_um, y_um, picture) in enumerate(self.layout.layers(box)):
            shown = self._make_room(x_um, y_um, obstacles, layer)
            yield x_um[shown], y_um[shown], picture[shown]

    def _make_room(self, x_um: np.ndarray, y_um: np.ndarray, obstacles: np.ndarray, layer: int) -> np.ndarray:
        """Pushes cells out from under the leukocytes, and tells which of them remain."""
        shown = np.ones(len(x_um), bool)
        others = self._population
        site_x, site_y = x_um.copy(), y_um.copy()
        for index in obstacles:
            # Upper layers lap over a leukocyte's rim.
            gap_um = 3.5 if layer == 0 else 2.5
            edge_um = self._edge_um(int(index))
            radius_um = others.radius_um[index] if edge_um is None else np.hypot(*edge_um.T).max()
            clear_um = radius_um + gap_um
            near = np.flatnonzero(np.abs(site_x - others.x_um[index]) < clear_um)
            dx, dy = site_x[near] - others.x_um[index], site_y[near] - others.y_um[index]
            distance_um = np.maximum(np.hypot(dx, dy), 1e-3)
            if edge_um is not None:
                clear_um = (np.column_stack([dx, dy]) @ edge_um.T).max(axis=1) / distance_um + gap_um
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

    def _averaged(self, box: Box, px_um: float, layers: Iterator[Layer]) -> Canvas:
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

        for x_um, y_um, picture in layers:
            x = (np.rint(x_um / bank.GRID_UM) * bank.GRID_UM - left) / px_um - 0.5
            y = (np.rint(y_um / bank.GRID_UM) * bank.GRID_UM - top) / px_um - 0.5
            weight, red = self._shade_um2[picture] / px_um**2, picture < self.layout.red_cells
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
