"""A field's red cells and platelets as packed rows, so that a log with a million of them opens at once."""

from base64 import b64decode, b64encode
from collections.abc import Sequence

import numpy as np

from smearscan.analysis.film.findings import Platelet, RedCell

# The order is part of the stored format. Add new names at the end.
STORED_SHAPES = (
    None,
    "normal",
    "macrocyte",
    "microcyte",
    "hypochromic",
    "spherocyte",
    "target",
    "stomatocyte",
    "ovalocyte",
    "elliptocyte",
    "teardrop",
    "burr",
    "schistocyte",
    "other",
)
_SPOT = [("x_px", "<f4"), ("y_px", "<f4"), ("diameter_um", "<f2"), ("counted", "?")]
RED_CELL_ROW = np.dtype(
    [
        *_SPOT,
        ("cut", "?"),
        ("inclusion", "?"),
        ("shape", "u1"),
        ("shape_percent", "u1"),
        ("pallor_percent", "u1"),
        ("inclusion_chance", "<f2"),
    ]
)
PLATELET_ROW = np.dtype([*_SPOT, ("clump", "?"), ("large", "?")])


def red_cell_rows(cells: Sequence[RedCell]) -> np.ndarray:
    rows = [
        (
            *(cell.x_px, cell.y_px, cell.diameter_um, True, cell.cut, cell.inclusion),
            STORED_SHAPES.index(cell.shape),
            *(round(100 * cell.shape_chance), round(100 * (cell.pallor or 0)), cell.inclusion_chance),
        )
        for cell in cells
    ]
    return np.array(rows, RED_CELL_ROW)


def platelet_rows(platelets: Sequence[Platelet]) -> np.ndarray:
    rows = [(each.x_px, each.y_px, each.diameter_um, True, each.clump, each.large) for each in platelets]
    return np.array(rows, PLATELET_ROW)


def centres_px(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows["x_px"], rows["y_px"]]).astype(float)


def packed(rows: np.ndarray) -> str:
    return b64encode(rows.tobytes()).decode("ascii")


def unpacked(text: str, row: np.dtype) -> np.ndarray:
    """Raises ValueError if it is damaged."""
    rows = np.frombuffer(bytearray(b64decode(text, validate=True)), row)
    if row == RED_CELL_ROW and rows["shape"].max(initial=0) >= len(STORED_SHAPES):
        raise ValueError("an unknown shape")
    return rows
