"""Red cells of each abnormal shape, and red cells that hold a malaria parasite."""

from collections.abc import Callable

import numpy as np

from smearscan.simulators.slide.red_cell_bank import FINEST_UM, GRID_UM, SPRITE_PX

_RING_CYTOPLASM = np.array([0.62, 0.50, 0.10], np.float32)  # absorbance: blue
_CHROMATIN = np.array([0.70, 1.55, 0.65], np.float32)  # purple red
_AXIS_UM = (np.arange(SPRITE_PX, dtype=np.float32) - (SPRITE_PX - 1) / 2) * FINEST_UM

type Rng = np.random.Generator
Plane = tuple[np.ndarray, np.ndarray]  # µm along and across a cell


def draw_shape(shape: str, rng: Rng) -> np.ndarray:
    """Its haemoglobin, shaped (SPRITE_PX, SPRITE_PX), where a normal cell's rim is 1."""
    return _PAINTERS[shape](_plane(rng), rng) * rng.normal(1.08, 0.06)


def draw_parasite(rng: Rng) -> np.ndarray:
    """The RGB absorbance of a ring form, to lay on a red cell: a blue ring with one or two dots."""
    along, across = _plane(rng, offset_um=1.3)
    radius_um = rng.uniform(0.8, 1.4)
    width_um = rng.uniform(0.16, 0.24) * (1 + 0.5 * np.tanh(-along / radius_um))  # thin at the dot
    ring = np.exp(-(((np.hypot(along, across) - radius_um) / width_um) ** 2))
    dots = sum(
        _body(
            rng.uniform(0.35, 0.5) - np.hypot(along - radius_um * np.cos(at), across - radius_um * np.sin(at))
        )
        for at in [0, rng.uniform(0.8, 2)][: 1 + (rng.random() < 0.2)]
    )
    return ring[..., None] * _RING_CYTOPLASM + np.minimum(dots, 1)[..., None] * _CHROMATIN


def _plane(rng: Rng, offset_um: float = GRID_UM / 2) -> Plane:
    x, y = np.meshgrid(*(_AXIS_UM - offset for offset in rng.uniform(-offset_um, offset_um, 2)))
    heading = rng.uniform(0, 2 * np.pi)
    return x * np.cos(heading) + y * np.sin(heading), y * np.cos(heading) - x * np.sin(heading)


def _body(depth_um: np.ndarray) -> np.ndarray:
    """From the depth inside the outline."""
    return np.clip(depth_um / 0.28 + 0.5, 0, 1) * (0.74 + 0.26 * np.clip(depth_um / 0.8, 0, 1))


def _depth_um(plane: Plane, rng: Rng, radius_um: float, axis_ratio: float = 1.0) -> np.ndarray:
    """Inside a slightly uneven ellipse that has the area of a disc of this radius."""
    along, across = plane[0] / axis_ratio**0.5, plane[1] * axis_ratio**0.5
    angle = np.arctan2(across, along)
    wobble = sum(
        rng.normal(0, size) * np.cos(n * angle + rng.uniform(0, 7)) for n, size in ((2, 0.02), (3, 0.012))
    )
    return (radius_um * (1 + wobble) - np.hypot(along, across)) / axis_ratio**0.25


def _pallor(plane: Plane, along_um: float, across_um: float, depth: float) -> np.ndarray:
    return 1 - depth * np.exp(-(np.hypot(plane[0] / along_um, plane[1] / across_um) ** 3))


def _disc(
    radius_um: tuple[float, float],
    pallor_radii: tuple[float, float],
    pallor_depth: tuple[float, float],
    axis_ratio: tuple[float, float] = (1, 1.08),
    stain: float = 1.0,
) -> Callable[[Plane, Rng], np.ndarray]:
    def paint(plane: Plane, rng: Rng) -> np.ndarray:
        radius, ratio = rng.uniform(*radius_um), rng.uniform(*axis_ratio)
        pale_um = radius * rng.uniform(*pallor_radii)
        pallor = _pallor(plane, pale_um * ratio**0.5, pale_um / ratio**0.5, rng.uniform(*pallor_depth))
        return stain * _body(_depth_um(plane, rng, radius, ratio)) * pallor

    return paint


def _target(plane: Plane, rng: Rng) -> np.ndarray:
    radius_um = rng.uniform(3.7, 4.4)
    from_ring = (np.hypot(*plane) / radius_um - rng.uniform(0.48, 0.56)) / rng.uniform(0.14, 0.19)
    return _body(_depth_um(plane, rng, radius_um)) * (1 - rng.uniform(0.55, 0.8) * np.exp(-(from_ring**2)))


def _stomatocyte(plane: Plane, rng: Rng) -> np.ndarray:
    bent = plane[0], plane[1] - rng.uniform(0, 0.1) * plane[0] ** 2
    slit = _pallor(bent, rng.uniform(1.9, 2.5), rng.uniform(0.45, 0.7), rng.uniform(0.7, 0.9))
    return 1.05 * _body(_depth_um(plane, rng, rng.uniform(3.4, 3.9))) * slit


def _teardrop(plane: Plane, rng: Rng) -> np.ndarray:
    radius_um = rng.uniform(2.7, 3.1)
    along, across = head = plane[0] + 4.8 - radius_um, plane[1]
    tip_um = 9.6 - radius_um - rng.uniform(0, 0.8)
    width_um = 0.45 + (radius_um - 0.6) * np.clip(1 - along / tip_um, 0, 1) ** rng.uniform(1.1, 1.5)
    tail_um = np.minimum(np.minimum(width_um - np.abs(across), tip_um - along), along + 1)
    depth_um = np.maximum(_depth_um(head, rng, radius_um), tail_um)
    return _body(depth_um) * _pallor(head, 1.5, 1.2, rng.uniform(0.2, 0.6))


def _burr(plane: Plane, rng: Rng) -> np.ndarray:
    angle = np.arctan2(plane[1], plane[0])
    angle += 0.06 * np.sin(3 * angle + rng.uniform(0, 7))
    spikes_um = rng.uniform(0.55, 0.85) * (0.5 + 0.5 * np.cos(rng.integers(10, 17) * angle)) ** 1.5
    depth_um = _depth_um(plane, rng, rng.uniform(3.0, 3.5)) + spikes_um
    return 1.08 * _body(depth_um) * _pallor(plane, 1.3, 1.3, rng.uniform(0.1, 0.5))


def _schistocyte(plane: Plane, rng: Rng) -> np.ndarray:
    """What is left of a cell that was cut once (a helmet) or twice (a triangle)."""
    whole = plane[0] + 1.5, plane[1]
    depth_um = _depth_um(whole, rng, rng.uniform(3.1, 3.7))
    if rng.random() < 0.5:
        cut_um = whole[0] - rng.uniform(-0.2, 0.8) + rng.uniform(0, 0.12) * whole[1] ** 2
    else:
        cut_um = (whole[0] + rng.uniform(0.2, 1.2)) * rng.uniform(0.55, 0.75) - 0.75 * np.abs(whole[1])
    return 1.1 * _body(np.minimum(depth_um, cut_um))


_PAINTERS: dict[str, Callable[[Plane, Rng], np.ndarray]] = {
    "macrocyte": _disc((4.55, 4.85), (0.25, 0.4), (0.2, 0.6), (1, 1.06)),
    "microcyte": _disc((2.5, 2.95), (0.35, 0.55), (0.4, 0.75)),
    "hypochromic": _disc((3.3, 3.9), (0.66, 0.76), (0.85, 0.95), stain=0.95),
    "spherocyte": _disc((2.6, 3.1), (0.5, 0.7), (-0.2, -0.05), (1, 1.03), stain=1.35),
    "ovalocyte": _disc((3.4, 3.75), (0.3, 0.5), (0.3, 0.7), (1.4, 1.7)),
    "elliptocyte": _disc((2.85, 3.05), (0.3, 0.5), (0.1, 0.5), (2.15, 2.6)),
    "target": _target,
    "stomatocyte": _stomatocyte,
    "teardrop": _teardrop,
    "burr": _burr,
    "schistocyte": _schistocyte,
}
