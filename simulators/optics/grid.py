"""The camera's pixels laid over the slide."""

from typing import NamedTuple

import cv2
import numpy as np

from smearscan.simulators.slide.canvas import Box

_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Grid(NamedTuple):
    """Pixels over the camera's field, `shrink` times as large as the camera's."""

    shrink: int
    um_per_px: float
    width: int
    height: int
    axes: np.ndarray  # 2×2: the slide's µm for a step right, and for a step down
    origin_um: np.ndarray  # the slide point at the centre of the first pixel

    def to_slide(self, column: float, row: float) -> np.ndarray:
        return self.origin_um + self.axes @ (column, row)

    def box(self, margin_px: float) -> Box:
        columns, rows = (-margin_px, self.width + margin_px), (-margin_px, self.height + margin_px)
        corners = np.array([self.to_slide(column, row) for column in columns for row in rows])
        (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
        return left, top, right, bottom

    def around(self, centre_um: np.ndarray, half_um: float, margin_px: int) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of a square on the slide with a margin, as far as it can matter."""
        # A stage that keeps pace with a rolling shutter shows one line of the slide in every row.
        to_grid = np.linalg.inv(self.axes + 1e-9 * np.eye(2))
        centre = to_grid @ (centre_um - self.origin_um)
        reach = np.abs(to_grid).sum(axis=1) * half_um + margin_px
        limits = (self.width + margin_px, self.height + margin_px)
        corners = np.clip([np.floor(centre - reach), np.ceil(centre + reach)], -margin_px, limits)
        left, top, right, bottom = corners.astype(int).ravel().tolist()
        return left, top, right, bottom

    def sample(
        self,
        image: np.ndarray,
        corner_um: np.ndarray,
        um_per_px: float,
        window: tuple[int, int, int, int],
        fill: int,
    ) -> np.ndarray:
        """A window (column, row, width, height) on an image that lies square on the slide."""
        shift = (self.to_slide(*window[:2]) - corner_um) / um_per_px - 0.5
        matrix = np.column_stack([self.axes / um_per_px, shift])
        return cv2.warpAffine(image, matrix, window[2:], flags=_WARP, borderValue=(fill,) * 3)
