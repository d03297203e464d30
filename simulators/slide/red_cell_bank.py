"""Small pictures of red cells and platelets, drawn once for a slide and stamped all over it."""

from typing import NamedTuple

import cv2
import numpy as np

from smearscan.simulators.seeds import stream
from smearscan.simulators.slide.stain import Stain

RED_CELLS = 256
PLATELETS = 32
SPRITE_PX = 56
FINEST_UM = 0.2
GRID_UM = 0.8  # sprites are stamped on this grid, and each is off its centre by up to half a step

_PLATELET_BODY = np.array([0.30, 0.42, 0.14], np.float32)
_PLATELET_GRANULES = np.array([0.55, 1.15, 0.42], np.float32)
_POLYCHROMATIC = np.array([0.36, 0.45, 0.29], np.float32)  # a young red cell's slate grey


class Kind(NamedTuple):
    """Red cells in a disease, against normal ones."""

    density: float = 1.0
    depth: float = 1.0  # of stain
    size: float = 1.0
    pallor_width: float = 1.0
    stacked: bool = False


KINDS = {
    "normal": Kind(),
    "sparse": Kind(density=0.45),
    "pale": Kind(density=0.9, depth=0.4, size=0.88, pallor_width=1.3),
    "dark_rings": Kind(density=0.6, depth=1.8, size=0.9, pallor_width=1.55),
    "rouleaux": Kind(stacked=True),
}


def draw_bank(seed: int, stain: Stain, kind: Kind) -> np.ndarray:
    """8-bit transmittance, shaped (red cells then platelets, SPRITE_PX, SPRITE_PX, 3)."""
    rng = stream(seed, "red cell bank")
    red_cells = _red_cells(rng, stain, kind)
    platelets = _platelets(rng, np.clip(rng.lognormal(0.12, 0.22, PLATELETS), 0.7, 1.9))
    return stain.transmittance(np.concatenate([red_cells, platelets]))


def large_platelets(seed: int) -> np.ndarray:
    """The absorbance of as many pictures as there are of usual ones."""
    rng = stream(seed, "large platelets")
    return _platelets(rng, rng.uniform(2.2, 3.2, PLATELETS))


def _each(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[:, None, None]


def grain(rng: np.random.Generator, count: int, sigma_px: float) -> np.ndarray:
    white = rng.standard_normal((count * SPRITE_PX, SPRITE_PX), dtype=np.float32)
    noise = cv2.GaussianBlur(white, (0, 0), sigma_px)
    return (noise / noise.std()).reshape(count, SPRITE_PX, SPRITE_PX)


def _outlines(
    rng: np.random.Generator, radius_um: np.ndarray, wobble: dict[int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X and Y from each centre, in radii, and the depth inside each outline, in µm."""
    count = len(radius_um)
    axis = (np.arange(SPRITE_PX, dtype=np.float32) - (SPRITE_PX - 1) / 2) * FINEST_UM
    x = axis[None, None, :] - _each(rng.uniform(-GRID_UM / 2, GRID_UM / 2, count))
    y = axis[None, :, None] - _each(rng.uniform(-GRID_UM / 2, GRID_UM / 2, count))
    angle = np.arctan2(y, x)
    outline = np.ones_like(angle)
    for order, size in wobble.items():
        outline += _each(size) * np.cos(order * angle + _each(rng.uniform(0, 2 * np.pi, count)))
    depth_um = np.minimum(_each(radius_um) * outline, 5.0) - np.hypot(x, y)
    return x / _each(radius_um), y / _each(radius_um), depth_um


def _red_cells(rng: np.random.Generator, stain: Stain, kind: Kind) -> np.ndarray:
    count = RED_CELLS
    radius_um = np.clip(rng.normal(3.7, 0.24, count), 3.0, 4.4) * kind.size
    wobble = {order: rng.normal(0, size, count) for order, size in ((2, 0.045), (3, 0.018), (5, 0.008))}
    wobble[13] = np.where(rng.random(count) < 0.03, 0.03, 0.0)  # a few are crenated
    x, y, depth_um = _outlines(rng, radius_um, wobble)
    body = np.clip(depth_um / 0.28 + 0.5, 0, 1) * (0.74 + 0.26 * np.clip(depth_um / 0.8, 0, 1))
    x, y = x - _each(rng.normal(0, 0.06, count)), y - _each(rng.normal(0, 0.06, count))
    stretch = _each(rng.normal(0, 0.25, count)) * (x * x - y * y) + _each(rng.normal(0, 0.4, count)) * x * y
    spread = (
        np.maximum(x * x + y * y + stretch, 0) / _each(kind.pallor_width * rng.uniform(0.3, 0.52, count)) ** 2
    )
    pallor = _each((0.85 * rng.beta(4, 1.8, count)) ** (kind.pallor_width**-3)) * np.exp(
        -spread * np.sqrt(spread)
    )
    thickness = (
        body * (1 - pallor) * (1 + 0.025 * grain(rng, count, 2.5)) * _each(rng.normal(1.08, 0.08, count))
    )
    youth = np.minimum(rng.exponential(0.09, count) + (rng.random(count) < 0.01), 1)
    colour = stain.red_cell + (_POLYCHROMATIC - stain.red_cell) * youth[:, None]
    return thickness[..., None] * (kind.depth * colour).astype(np.float32)[:, None, None, :]


def _platelets(rng: np.random.Generator, radius_um: np.ndarray) -> np.ndarray:
    count = len(radius_um)
    wobble = {order: rng.normal(0, size, count) for order, size in ((2, 0.12), (3, 0.06), (7, 0.05))}
    _, _, depth_um = _outlines(rng, radius_um, wobble)
    body = np.clip(depth_um / 0.3 + 0.5, 0, 1)
    granules = np.clip(depth_um / 0.5 - 0.2, 0, 1) * np.clip(0.6 + 0.5 * grain(rng, count, 0.8), 0, 1.5)
    granules *= _each(rng.uniform(0.5, 1.1, count))
    return body[..., None] * _PLATELET_BODY + granules[..., None] * _PLATELET_GRANULES
